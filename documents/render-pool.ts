import { availableParallelism, tmpdir } from 'node:os';
import { isDeepStrictEqual } from 'node:util';
import { LRUCache } from 'lru-cache';
import { formatDuration } from '../protocol/duration';
import { FairSemaphore } from '../protocol/fair-semaphore';
import { SubjectSemaphore } from '../protocol/subject-semaphore';
import { type DocumentSettings, noBrowser, type Stopped, templateError } from './documents';
import type { RenderJob, RenderReply, Runtime } from './renderer/messages';
import { type Ended, RendererProcess } from './renderer-process';

/** One renderer makes more invoices a second than a worker can deliver, so more would only take memory. */
const QUICK_RENDERS = Math.min(Math.max(availableParallelism(), 2), 4);
/** Each may take a core and the whole memory limit. */
const SLOW_RENDERS = 2;
/** So that one subject's backlog leaves a core to everything else. */
const SLOW_RENDERS_PER_SUBJECT = availableParallelism() > SLOW_RENDERS ? SLOW_RENDERS : 1;
/** A render still running after this long gives up its place among the quick ones. */
const SLOW_AFTER_MS = 1000;
/** Data of this many characters, some 1,500 invoice lines, is slow from the start. */
const SLOW_DATA_LENGTH = 100_000;
/** After a slow render, its subject's data for the same template is taken for slow from this share of its length. */
const SIMILAR_SHARE = 0.5;
/** Templates of subjects of which the pool remembers that they were slow. */
const REMEMBERED = 1000;
/** A renderer that has been idle for this long ends, unless it is the last for its kind of template. */
const IDLE_MS = 30_000;
/** Of all kinds together. Each version of each main.js has processes of its own. */
const MAX_IDLE = 3 * QUICK_RENDERS;

type Lane = 'quick' | 'slow';
type Release = () => void;

interface Place {
  lane: Lane;
  leave: Release;
}

interface Idle {
  renderer: RendererProcess;
  runtime: Runtime;
  timer: NodeJS.Timeout;
}

const kindOf = (subject: string, job: RenderJob): string => `${job.identity} ${subject}`;

/** Renders in child processes, in two lanes, so that ordinary documents never queue behind huge ones. Subjects take turns in each. */
export class RenderPool {
  private readonly quick = new FairSemaphore(QUICK_RENDERS);
  private readonly slow = new FairSemaphore(SLOW_RENDERS);
  private readonly slowShares = new SubjectSemaphore(SLOW_RENDERS_PER_SUBJECT);
  /** For a subject's template whose last large render was slow, the length of data from which the next counts as slow. */
  private readonly slowFrom = new LRUCache<string, number>({ max: REMEMBERED });
  private readonly processes = new Set<RendererProcess>();
  /** The one that has waited longest comes first. */
  private readonly idle = new Set<Idle>();
  private closed = false;

  constructor(private readonly limits: DocumentSettings['render']) {}

  async render(subject: string, job: RenderJob): Promise<RenderReply> {
    let result = await this.attempt(subject, job, await this.enter(subject, job));
    // It was put back to wait for the slow lane, or something else killed its process.
    if (result.status === 'ended' && !result.limit)
      result = await this.attempt(
        subject,
        job,
        await this.enterSlow(subject, await this.slowShares.acquire(subject)),
      );
    if (result.status !== 'ended') return result;
    this.refuseIfClosed();
    return this.explain(job, result);
  }

  /** Renders that are still under way reject. */
  async close(): Promise<void> {
    this.closed = true;
    for (const entry of this.idle) this.remove(entry);
    await Promise.all([...this.processes].map((renderer) => renderer.kill()));
  }

  private looksSlow(subject: string, job: RenderJob): boolean {
    return job.data.length >= Math.min(this.slowFrom.get(kindOf(subject, job)) ?? Infinity, SLOW_DATA_LENGTH);
  }

  /**
   * To find each of a backlog slow would cost a second of a quick place, and a process. So a render is judged by those
   * like it, and again after its wait, in which one of them may have ended.
   */
  private async enter(subject: string, job: RenderJob): Promise<Place> {
    for (;;) {
      const slow = this.looksSlow(subject, job);
      const leave = await (slow ? this.slowShares.acquire(subject) : this.quick.acquire(subject));
      if (slow === this.looksSlow(subject, job))
        return slow ? this.enterSlow(subject, leave) : { lane: 'quick', leave };
      leave();
    }
  }

  private async enterSlow(subject: string, leaveShare: Release): Promise<Place> {
    const leaveLane = await this.slow.acquire(subject);
    return {
      lane: 'slow',
      leave(): void {
        leaveLane();
        leaveShare();
      },
    };
  }

  private async attempt(
    subject: string,
    job: RenderJob,
    { lane, leave }: Place,
  ): Promise<RenderReply | Ended> {
    const kind = kindOf(subject, job);
    let timer: NodeJS.Timeout | undefined;
    let wasSlow = false;
    let slowPlace: Promise<Release> | undefined;
    try {
      const renderer = this.take(lane, job.runtime);
      const turnSlow = (): void => {
        wasSlow = true;
        this.slowFrom.set(kind, job.data.length * SIMILAR_SHARE);
        if (lane === 'slow') return;
        if (this.slow.isFull) return void renderer.kill();
        slowPlace = this.slow.acquire(subject);
        leave();
      };
      const result = await renderer.render(job, () => {
        timer = setTimeout(turnSlow, SLOW_AFTER_MS);
      });
      if (result.status === 'rendered' && !wasSlow && this.looksSlow(subject, job))
        this.slowFrom.delete(kind);
      this.putBack(renderer, job.runtime);
      return result;
    } finally {
      clearTimeout(timer);
      ((await slowPlace) ?? leave)();
    }
  }

  private idleFor(wanted: Runtime): Idle[] {
    return [...this.idle].filter(
      ({ renderer, runtime }) => renderer.usable && isDeepStrictEqual(runtime, wanted),
    );
  }

  private putBack(renderer: RendererProcess, runtime: Runtime): void {
    if (!renderer.usable || this.idleFor(runtime).length >= QUICK_RENDERS) return void renderer.kill();
    const timer = setTimeout(() => {
      const others = [...this.idle].filter((other) => other !== entry && other.renderer.usable);
      if (others.some((other) => other.runtime.main === runtime.main)) void this.remove(entry).kill();
      else timer.refresh();
    }, IDLE_MS).unref();
    const entry: Idle = { renderer, runtime, timer };
    const [oldest] = this.idle.add(entry);
    if (oldest && this.idle.size > MAX_IDLE) void this.remove(oldest).kill();
  }

  private remove(entry: Idle): RendererProcess {
    clearTimeout(entry.timer);
    this.idle.delete(entry);
    return entry.renderer;
  }

  /** The last idle renderer is kept for quick renders, which would take many times as long if they had to start one. */
  private take(lane: Lane, runtime: Runtime): RendererProcess {
    this.refuseIfClosed();
    const waiting = this.idleFor(runtime)
      .slice(lane === 'slow' ? 1 : 0)
      .pop();
    if (waiting) return this.remove(waiting);
    const renderer = new RendererProcess(this.limits, runtime);
    this.processes.add(renderer);
    void renderer.ended.then(() => this.processes.delete(renderer));
    return renderer;
  }

  private refuseIfClosed(): void {
    if (this.closed) throw new Error('The renderer has been closed.');
  }

  private explain({ name, runtime }: RenderJob, ended: Ended): Stopped {
    if (!ended.limit && runtime.main === 'main.html')
      return noBrowser(
        `Chromium crashed twice on this document; give the host more memory and room in ${tmpdir()}, and try it with "z29c doctor"`,
      );
    if (ended.how.startsWith('exit code') && runtime.main === 'main.js')
      return templateError(`${name}/main.js ended its process (${ended.how}); it must return its file`);
    return { status: 'stopped', cause: 'render-limit', message: this.explainLimit(ended) };
  }

  private explainLimit({ limit, how }: Ended): string {
    const remedy = 'make the document smaller, or look for an endless loop in the template';
    switch (limit) {
      case 'time':
        return `the render was killed at its time limit of ${formatDuration(this.limits.timeoutMs)}; raise render.timeout in the config, ${remedy}`;
      case 'memory':
        return `the render was killed at its memory limit of ${this.limits.memoryMb} MB; raise render.memoryMb in the config, ${remedy}`;
      case undefined:
        return `the renderer died (${how}), most likely for lack of memory; give the host more, ${remedy}`;
    }
  }
}
