/**
 * Keeps a burst of sends from locking an account. Until a sign-in has worked, the calls that come while one
 * is under way wait for it, and take its refusal as their own.
 */
export class SignInGate {
  private isProven = false;
  private trial?: Promise<unknown>;

  constructor(private readonly isRefusal: (error: unknown) => boolean) {}

  /** `signIn` must end when its call is aborted, since others may be waiting for it. */
  async pass<Result>(signIn: () => Promise<Result>): Promise<Result> {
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
    try {
      const result = await signIn();
      this.isProven = true;
      return result;
    } catch (error) {
      if (this.isRefusal(error)) this.isProven = false;
      throw error;
    }
  }
}
