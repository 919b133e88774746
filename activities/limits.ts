import type { Destination } from '../destinations/destinations';
import { FairSemaphore } from '../protocol/fair-semaphore';
import { SubjectSemaphore } from '../protocol/subject-semaphore';

/** Calls to one destination that may hold slots of the shared queue. More go to the destination's own. */
export const SHARED_SLOTS_PER_DESTINATION = 16;
/** Renders that may hold such slots, in all and for one subject. More go to the render queue. */
export const SHARED_RENDER_SLOTS = 64;
const SHARED_RENDER_SLOTS_PER_SUBJECT = 16;

const MEGABYTE = 1024 * 1024;
/** Of documents being sent at once: two of the largest. Encoding one for its destination takes up to six times its size. */
const BUDGET_MEGABYTES = 50;
/** The slots bound what these take, and they must not wait behind large ones. */
const SMALL_DOCUMENT_BYTES = 256 * 1024;
/** An upload's size is known only once it is read. */
const UPLOADS_AT_ONCE = 3;

/** Of one subject's express rows. Enough to keep the renderers and the disk busy, and a crash puts no more in doubt. */
export const EXPRESS_ROWS = 32;

type Release = () => void;

/** Counts holders by name. It never waits, since whoever asks is holding a slot of the shared queue. */
class Slots {
  total = 0;
  private readonly held = new Map<string, number>();

  tryTake(name: string, limit: number): Release | undefined {
    if ((this.held.get(name) ?? 0) >= limit) return undefined;
    this.add(name, 1);
    return () => this.add(name, -1);
  }

  private add(name: string, change: number): void {
    const count = (this.held.get(name) ?? 0) + change;
    this.total += change;
    if (count) this.held.set(name, count);
    else this.held.delete(name);
  }
}

/**
 * Shares out one worker's slots and memory, so that no destination or subject takes them all. Work on the shared
 * queue is handed to the worker that scheduled it, which saves a round trip; what is refused here queues elsewhere.
 */
export class Limits {
  private readonly calls = new Slots();
  private readonly renders = new Slots();
  private readonly megabytes = new FairSemaphore(BUDGET_MEGABYTES);
  private readonly uploads = new FairSemaphore(UPLOADS_AT_ONCE);
  private readonly queuedCalls = new Map<string, FairSemaphore>();
  private readonly expressRows = new SubjectSemaphore(EXPRESS_ROWS);

  /** A destination's queue keeps its `concurrency` by itself, but the express lane calls from beside that queue. */
  async admitQueuedCall({ name, concurrency }: Destination, subject: string): Promise<Release> {
    if (!concurrency) return () => {};
    const calls = this.queuedCalls.get(name) ?? new FairSemaphore(concurrency);
    this.queuedCalls.set(name, calls);
    return calls.acquire(subject);
  }

  withExpressRow<Result>(subject: string, work: () => Promise<Result>): Promise<Result> {
    return this.expressRows.run(subject, work);
  }

  admitCall({ name, concurrency, ratePerSecond }: Destination): Release | undefined {
    return concurrency || ratePerSecond ? undefined : this.calls.tryTake(name, SHARED_SLOTS_PER_DESTINATION);
  }

  admitRender(subject: string): Release | undefined {
    if (this.renders.total >= SHARED_RENDER_SLOTS) return undefined;
    // The second half is kept for subjects that have none, so that a few busy ones cannot fill it.
    const isBusy = this.renders.total >= SHARED_RENDER_SLOTS / 2;
    return this.renders.tryTake(subject, isBusy ? 1 : SHARED_RENDER_SLOTS_PER_SUBJECT);
  }

  withDocument<Result>(subject: string, bytes: number, work: () => Promise<Result>): Promise<Result> {
    if (bytes <= SMALL_DOCUMENT_BYTES) return work();
    return this.megabytes.run(subject, work, Math.min(BUDGET_MEGABYTES, Math.ceil(bytes / MEGABYTE)));
  }

  withUpload<Result>(subject: string, work: () => Promise<Result>): Promise<Result> {
    return this.uploads.run(subject, work);
  }
}
