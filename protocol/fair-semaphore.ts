import { Semaphore } from 'async-mutex';

/** A semaphore at which subjects take turns, so that one's backlog does not stand before another's first job. */
export class FairSemaphore {
  private readonly semaphore: Semaphore;
  /** The round that is being served, and for each waiting subject the round of its last job. */
  private round = 0;
  private readonly lastRounds = new Map<string, number>();

  constructor(capacity: number) {
    this.semaphore = new Semaphore(capacity);
  }

  get isFull(): boolean {
    return this.semaphore.isLocked();
  }

  /** Returns how to release. `weight` must not be above the capacity. */
  async acquire(subject: string, weight = 1): Promise<() => void> {
    const round = (this.lastRounds.get(subject) ?? this.round - 1) + 1;
    this.lastRounds.set(subject, round);
    const [, release] = await this.semaphore.acquire(weight, -round);
    this.round = Math.max(this.round, round);
    if (this.lastRounds.get(subject) === round) this.lastRounds.delete(subject);
    return release;
  }

  async run<Result>(subject: string, work: () => Promise<Result>, weight = 1): Promise<Result> {
    const release = await this.acquire(subject, weight);
    return work().finally(release);
  }
}
