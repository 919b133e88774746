import { Semaphore } from 'async-mutex';

/** Gives each subject a semaphore of its own, which is served in order of arrival. */
export class SubjectSemaphore {
  private readonly shares = new Map<string, { semaphore: Semaphore; jobs: number }>();

  constructor(private readonly capacity: number) {}

  /** Those that hold a place, and those that wait for one. */
  countJobs(subject: string): number {
    return this.shares.get(subject)?.jobs ?? 0;
  }

  /** Returns how to release, which must be done once. `weight` must not be above the capacity. */
  async acquire(subject: string, weight = 1): Promise<() => void> {
    const share = this.shares.get(subject) ?? { semaphore: new Semaphore(this.capacity), jobs: 0 };
    this.shares.set(subject, share);
    share.jobs++;
    const [, release] = await share.semaphore.acquire(weight);
    return () => {
      release();
      if (!--share.jobs) this.shares.delete(subject);
    };
  }

  async run<Result>(subject: string, work: () => Promise<Result>): Promise<Result> {
    const release = await this.acquire(subject);
    try {
      return await work();
    } finally {
      release();
    }
  }
}
