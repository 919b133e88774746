// Calls to an adapter with no journal behind them, for trying a destination out. No delivery goes this way.
import { randomBytes } from 'node:crypto';
import { iso, systemClock } from '../protocol/clock';
import { digestOfBytes, effectKeyOf } from '../protocol/identity';
import { messageOf } from '../protocol/problems';
import type { EffectCall, Finding, Outcome, Sending } from './adapter';
import { cleanFinding, cleanOutcome } from './answers';
import type { Destination } from './destinations';
import { cannotTell, tryLater, unknown } from './outcomes';
import { TimedCall } from './timed-call';

const STEP_ID = 'trial';
const newKey = (): string => randomBytes(16).toString('hex');

/** The same request, with other bytes. */
export const withBytes = (sending: Sending<unknown>, bytes: Uint8Array): Sending<unknown> => ({
  ...sending,
  document: { ...sending.document, bytes, digest: digestOfBytes(bytes), size: bytes.length },
});

export class Trial {
  private readonly params: unknown;

  constructor(
    readonly destination: Destination,
    params: unknown = {},
  ) {
    this.params = destination.parseParams(params);
  }

  /** A request under a key that was never used. */
  request(bytes: Uint8Array, filename?: string): Sending<unknown> {
    const workflowId = `delivery-${newKey()}`;
    const effectKey = effectKeyOf(workflowId, STEP_ID, 1);
    const document = {
      filename: filename ?? `z29c-test-${effectKey.slice(0, 8)}.pdf`,
      bytes,
      digest: digestOfBytes(bytes),
      size: bytes.length,
    };
    return {
      effectKey,
      workflowId,
      stepId: STEP_ID,
      recordedAt: iso(Date.now()),
      params: this.params,
      document,
    };
  }

  send(sending: Sending<unknown>, atClaim?: () => Promise<void>): Promise<Outcome> {
    return this.effect((call) => this.destination.adapter.send(sending, call), atClaim);
  }

  /** Holds each at its claim until all have come that far, so that they reach the destination together. */
  sendTogether(sendings: Sending<unknown>[]): Promise<Outcome[]> {
    const arrivals = sendings.map((sending) => {
      let arrive = (): void => {};
      const arrived = new Promise<void>((resolve) => {
        arrive = resolve;
      });
      return { sending, arrive, arrived };
    });
    const everyone = Promise.all(arrivals.map(({ arrived }) => arrived));
    return Promise.all(
      arrivals.map(({ sending, arrive }) =>
        this.send(sending, async () => {
          arrive();
          await everyone;
        }).finally(arrive),
      ),
    );
  }

  async lookup(sending: Sending<unknown>): Promise<Finding> {
    const { destination } = this;
    const answer = await this.timed(async (signal) =>
      destination.adapter.lookup?.(sending, { signal }),
    ).catch((error: unknown) => cannotTell(messageOf(error)));
    return cleanFinding(answer, destination);
  }

  /** A second call for one request repeats the first, under the same key. */
  withdraw(sending: Sending<unknown>, reference: string | undefined): Promise<Outcome> {
    const effectKey = effectKeyOf(sending.workflowId, 'withdrawal', 1);
    const request = { ...sending, effectKey, deliveredKey: sending.effectKey, reference };
    return this.effect(async (call) => this.destination.adapter.withdraw?.(request, call));
  }

  private async effect(
    perform: (call: EffectCall) => Promise<unknown>,
    atClaim?: () => Promise<void>,
  ): Promise<Outcome> {
    let claimed = false;
    const answer = await this.timed(async (signal) => {
      const claim = async (): Promise<void> => {
        await atClaim?.();
        signal.throwIfAborted();
        claimed = true;
      };
      if (!this.destination.adapter.claimsItself) await claim();
      return perform({ signal, claim });
    }).catch((error: unknown) => unknown(messageOf(error)));
    const outcome = cleanOutcome(answer, this.destination);
    return outcome.status === 'unknown' && !claimed ? tryLater(outcome.message) : outcome;
  }

  private async timed(call: (signal: AbortSignal) => Promise<unknown>): Promise<unknown> {
    const timer = new TimedCall(systemClock, this.destination.timeoutMs);
    const overdue = timer.overdue.then(() => Promise.reject(new Error(timer.timeoutMessage)));
    return Promise.race([call(timer.signal), overdue]).finally(() => timer.stop());
  }
}
