// Shares one gateway out among subjects, so that none takes its memory, its processes or its event loop from the others.
import { AsyncLocalStorage } from 'node:async_hooks';
import { setTimeout as sleep, setImmediate as yieldToOthers } from 'node:timers/promises';
import { SECOND } from '../../protocol/duration';
import { MAX_INPUT_BYTES } from '../../protocol/json';
import { SubjectSemaphore } from '../../protocol/subject-semaphore';
import { MAX_UPLOAD_BYTES } from '../../protocol/upload';

/** For each subject: how many go on `atOnce`, and how many more may be `waiting` before the next is refused. */
export const LIMITS = {
  /** Each may hold a body of 1 MiB. Those that wait have not been read. */
  requests: { atOnce: 256, waiting: 1024, retryAfterSeconds: 1 },
  uploads: { atOnce: 8, waiting: 1024, retryAfterSeconds: 1 },
  /** One may take a core, and must not queue up behind a typist. */
  previews: { atOnce: 4, waiting: 0, retryAfterSeconds: 1 },
  exports: { atOnce: 3, waiting: 0, retryAfterSeconds: 10 },
  /** Each holds its upload in memory while it waits for a process. */
  sheets: { atOnce: 4, waiting: 0, retryAfterSeconds: 5 },
  /** So that a subject's slowest sheet leaves processes to the others. */
  'sheet processes': { atOnce: 1, waiting: Infinity, retryAfterSeconds: 5 },
  /** Planning one holds each failed command of a batch in memory. */
  retries: { atOnce: 1, waiting: 16, retryAfterSeconds: 5 },
  /** All subjects share the thread that checks them. */
  'large documents': { atOnce: 1, waiting: Infinity, retryAfterSeconds: 1 },
  /** Fewer than the index has connections, so that one subject's slow queries leave one for the others. */
  queries: { atOnce: 2, waiting: Infinity, retryAfterSeconds: 1 },
} as const;
export type Load = keyof typeof LIMITS;

export class RateLimitedError extends Error {
  override readonly name = 'RateLimitedError';

  constructor(
    message: string,
    readonly retryAfterSeconds: number,
  ) {
    super(message);
  }
}

/** Bytes that a request brings or reads. JSON is parsed and checked, while a file is only copied and hashed. */
export interface Size {
  bytes: number;
  isJson: boolean;
}

/** The largest JSON or file takes all the parts of its subject's turn. What takes less than one part is small. */
const TURN_PARTS = 64;
export const SMALL_REQUESTS_AT_ONCE = 32;
/** A request that takes longer is waiting for something else, such as a worker, and gives its turn up. */
const MAX_TURN_MS = SECOND;
/** Many times what an ordinary request takes. */
const GIVE_WAY_MS = 250;
/** A directory store answers at once, so a request that reads many records would never let go by itself. */
const SLICE_MS = 10;

const countParts = ({ bytes, isJson }: Size): number =>
  Math.floor(Math.min(bytes / (isJson ? MAX_INPUT_BYTES : MAX_UPLOAD_BYTES), 1) * TURN_PARTS);

interface RunningRequest {
  subject: string;
  ended: Promise<unknown>;
  /** How many of its calls stand behind its own subject's large work. */
  queued: number;
  yieldedAt: number;
  /** Set when another subject first gives way to it, so that all of them together wait only once. */
  passed?: Promise<unknown>;
}

export class Limiter {
  private readonly places = new Map<Load, SubjectSemaphore>();
  private readonly smallRequests = new SubjectSemaphore(SMALL_REQUESTS_AT_ONCE);
  private readonly largeBodies = new SubjectSemaphore(TURN_PARTS);
  private readonly largeReads = new SubjectSemaphore(TURN_PARTS);
  private readonly running = new Set<RunningRequest>();
  private readonly current = new AsyncLocalStorage<RunningRequest>();

  constructor(
    private readonly delay = (ms: number): Promise<unknown> => sleep(ms, undefined, { ref: false }),
  ) {}

  /** Waits for one of the subject's places, and returns how to leave it. Throws if too many wait already. */
  async admit(subject: string, load: Load): Promise<() => void> {
    const { atOnce, waiting, retryAfterSeconds } = LIMITS[load];
    const places = this.places.get(load) ?? new SubjectSemaphore(atOnce);
    this.places.set(load, places);
    if (places.countJobs(subject) < atOnce + waiting) return places.acquire(subject);
    const detail = `A subject can have ${atOnce + waiting} ${load} under way. Nothing was done; try again when one has ended.`;
    throw new RateLimitedError(detail, retryAfterSeconds);
  }

  async withPlace<Result>(subject: string, load: Load, work: () => Promise<Result>): Promise<Result> {
    const leave = await this.admit(subject, load);
    return work().finally(leave);
  }

  /**
   * Runs a request in its subject's turn. Another subject's request needs the event loop many times, and would meet a
   * new piece of a flood at each. So a turn passes on only when what other subjects have under way has ended.
   */
  async inTurn<Result>(subject: string, body: Size, work: () => Promise<Result>): Promise<Result> {
    const parts = countParts(body);
    const release = await (parts
      ? this.largeBodies.acquire(subject, parts)
      : this.smallRequests.acquire(subject));
    const request: RunningRequest = {
      subject,
      ended: Promise.resolve(),
      queued: 0,
      yieldedAt: performance.now(),
    };
    const result = this.current.run(request, async () => work());
    request.ended = result.catch(() => {}).then(() => this.running.delete(request));
    this.running.add(request);
    void this.awaitEndOfTurn(request)
      .then(() => this.giveWay(subject))
      .then(release);
    return result;
  }

  /** A small request can name something large. Call this before working on it. Outside a request, it does nothing. */
  async pace(size: Size): Promise<void> {
    const request = this.current.getStore();
    if (!request) return;
    const parts = countParts(size);
    if (parts) {
      const release = await this.keepingTurn(this.largeReads.acquire(request.subject, parts));
      void this.giveWay(request.subject).then(release);
    } else if (performance.now() - request.yieldedAt > SLICE_MS) await yieldToOthers();
    else return;
    request.yieldedAt = performance.now();
  }

  /** If the request gave its turn up during this wait, more would join it, each with its data in memory. */
  async keepingTurn<Result>(wait: Promise<Result>): Promise<Result> {
    const request = this.current.getStore() ?? { queued: 0 };
    request.queued++;
    return wait.finally(() => request.queued--);
  }

  private async awaitEndOfTurn(request: RunningRequest): Promise<void> {
    do await Promise.race([request.ended, this.delay(MAX_TURN_MS)]);
    while (request.queued && this.running.has(request));
  }

  private async giveWay(subject: string): Promise<void> {
    // Requests that came meanwhile are still in their sockets. A new connection takes one round, and its request another.
    for (let round = 0; round < 3; round++) await yieldToOthers();
    const others = [...this.running].filter((other) => other.subject !== subject && !other.queued);
    for (const other of others) other.passed ??= Promise.race([other.ended, this.delay(GIVE_WAY_MS)]);
    await Promise.all(others.map(({ passed }) => passed));
  }
}
