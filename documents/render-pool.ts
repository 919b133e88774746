import { availableParallelism } from 'node:os';
import { LRUCache } from 'lru-cache';
import { formatDuration } from '../protocol/duration';
import { FairSemaphore } from '../protocol/fair-semaphore';
import { SubjectSemaphore } from '../protocol/subject-semaphore';
import type { DocumentSettings } from './documents';
import type { RenderJob, RenderReply } from './renderer/messages';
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

type Lane = 'quick' | 'slow';
type Release = () => void;

interface Place {
  lane: Lane;
  leave: Release;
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
  private readonly idle: RendererProcess[] = [];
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
    return { status: 'stopped', cause: 'render-limit', message: this.explain(result) };
  }

  /** Renders that are still under way reject. */
  async close(): Promise<void> {
    this.closed = true;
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
      const renderer = this.take(lane);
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
      if (renderer.usable && this.idle.length < QUICK_RENDERS) this.idle.push(renderer);
      else void renderer.kill();
      return result;
    } finally {
      clearTimeout(timer);
      ((await slowPlace) ?? leave)();
    }
  }

  /** The last idle renderer is kept for quick renders, which would take many times as long if they had to start one. */
  private take(lane: Lane): RendererProcess {
    this.refuseIfClosed();
    while (this.idle.length > (lane === 'slow' ? 1 : 0)) {
      const waiting = this.idle.pop();
      if (waiting?.usable) return waiting;
    }
    const renderer = new RendererProcess(this.limits);
    this.processes.add(renderer);
    void renderer.ended.then(() => this.processes.delete(renderer));
    return renderer;
  }

  private refuseIfClosed(): void {
    if (this.closed) throw new Error('The renderer has been closed.');
  }

  private explain({ limit, how }: Ended): string {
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
