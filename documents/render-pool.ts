import { availableParallelism } from 'node:os';
import { formatDuration } from '../protocol/duration';
import { FairSemaphore } from '../protocol/fair-semaphore';
import type { DocumentSettings } from './documents';
import type { RenderJob, RenderReply } from './renderer/messages';
import { type Ended, RendererProcess } from './renderer-process';

/** One renderer makes more invoices a second than a worker can deliver, so more would only take memory. */
const QUICK_RENDERS = Math.min(Math.max(availableParallelism(), 2), 4);
/** Each may take a core and the whole memory limit. */
const SLOW_RENDERS = 2;
/** A render still running after this long gives up its place among the quick ones. */
const SLOW_AFTER_MS = 1000;
/** Data of this many characters, some 1,500 invoice lines, is slow from the start. */
const SLOW_DATA_LENGTH = 100_000;

/** Renders in child processes, in two lanes, so that ordinary documents never queue behind huge ones. Subjects take turns in each. */
export class RenderPool {
  private readonly quick = new FairSemaphore(QUICK_RENDERS);
  private readonly slow = new FairSemaphore(SLOW_RENDERS);
  private readonly processes = new Set<RendererProcess>();
  private readonly idle: RendererProcess[] = [];
  private closed = false;

  constructor(private readonly limits: DocumentSettings['render']) {}

  async render(subject: string, job: RenderJob): Promise<RenderReply> {
    let result = await this.attempt(
      subject,
      job,
      job.data.length > SLOW_DATA_LENGTH ? this.slow : this.quick,
    );
    // It was put back to wait for the slow lane, or something else killed its process.
    if (result.status === 'ended' && !result.limit) result = await this.attempt(subject, job, this.slow);
    if (result.status !== 'ended') return result;
    this.refuseIfClosed();
    return { status: 'stopped', cause: 'render-limit', message: this.explain(result) };
  }

  /** Renders that are still under way reject. */
  async close(): Promise<void> {
    this.closed = true;
    await Promise.all([...this.processes].map((renderer) => renderer.kill()));
  }

  private async attempt(subject: string, job: RenderJob, lane: FairSemaphore): Promise<RenderReply | Ended> {
    let timer: NodeJS.Timeout | undefined;
    const place = await lane.acquire(subject);
    let slowPlace: Promise<() => void> | undefined;
    try {
      const renderer = this.take();
      const changeLane = (): void => {
        if (this.slow.isFull) return void renderer.kill();
        slowPlace = this.slow.acquire(subject);
        place();
      };
      const result = await renderer.render(job, () => {
        if (lane === this.quick) timer = setTimeout(changeLane, SLOW_AFTER_MS);
      });
      if (renderer.usable && this.idle.length < QUICK_RENDERS) this.idle.push(renderer);
      else void renderer.kill();
      return result;
    } finally {
      clearTimeout(timer);
      ((await slowPlace) ?? place)();
    }
  }

  private take(): RendererProcess {
    this.refuseIfClosed();
    for (let waiting = this.idle.pop(); waiting; waiting = this.idle.pop()) {
      if (waiting.usable) return waiting;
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
