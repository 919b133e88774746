import { HOUR } from '../protocol/duration';

const MAX_REST_MS = HOUR;

/**
 * Keeps a burst of sends from locking an account. Until a sign-in has worked, the calls that come while one
 * is under way wait for it, and take its refusal as their own.
 */
export class SignInGate {
  private isProven = false;
  private trial?: Promise<unknown>;
  private refusal?: { error: unknown; at: number; restMs: number };

  /** `firstRestMs` is for callers that no retry policy slows down: a refusal stands for that long, and each next one for twice that. */
  constructor(
    private readonly isRefusal: (error: unknown) => boolean,
    private readonly firstRestMs = 0,
  ) {}

  /** `signIn` must end when its call is aborted, since others may be waiting for it. */
  async pass<Result>(signIn: () => Promise<Result>): Promise<Result> {
    const { refusal } = this;
    if (refusal?.restMs && Date.now() < refusal.at + refusal.restMs) throw refusal.error;
    if (this.trial) {
      await this.trial.catch((error: unknown) => {
        if (this.isRefusal(error)) throw error;
      });
    } else if (!this.isProven) {
      const trial = this.watch(signIn).finally(() => {
        this.trial = undefined;
      });
      this.trial = trial;
      return trial;
    }
    return this.watch(signIn);
  }

  private async watch<Result>(signIn: () => Promise<Result>): Promise<Result> {
    const restMs = this.refusal ? Math.min(2 * this.refusal.restMs, MAX_REST_MS) : this.firstRestMs;
    try {
      const result = await signIn();
      this.isProven = true;
      this.refusal = undefined;
      return result;
    } catch (error) {
      if (this.isRefusal(error)) {
        this.isProven = false;
        this.refusal = { error, at: Date.now(), restMs };
      }
      throw error;
    }
  }
}
