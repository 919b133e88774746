// `z29c/destination`: write your own destination. It loads nothing of the worker.
import type { z } from 'zod';
import type { Finding, Outcome, Sending, Shipment, Withdrawing } from './adapter';

export { z } from 'zod';
export { blocked, refused, tryLater } from './outcomes';
export type { Finding, Outcome, Sending, Shipment, Withdrawing };

/** It arrived. `{}` says so with no reference. */
export interface Receipt {
  /** The destination's name for the document. */
  reference?: string;
  details?: Record<string, unknown>;
  /** It reached only some of its recipients. */
  partial?: boolean;
}

export interface Context<Options, Session = undefined> {
  /** The config's `options`, with today's secrets. */
  options: Options;
  /** Aborts at the destination's timeout. Pass it to whatever waits. */
  signal: AbortSignal;
  /** What `connect` returned. */
  session: Session;
}

type Eventually<Value> = Value | Promise<Value>;

/**
 * Only `send` is needed. It is called once for each attempt, and again only when that is safe. If it
 * throws, hangs or returns something unexpected, the outcome is unknown. It must not retry by itself.
 */
export interface DestinationDefinition<Options = unknown, Params = unknown, Session = undefined> {
  /** Checks the config's `options` when a worker starts. */
  options?: z.ZodType<Options>;
  /** Checks a delivery's `params` before it is recorded. By default, any are taken. */
  params?: z.ZodType<Params>;
  /** `send` takes `attachments` with the document, as one effect. Otherwise a step with several files is refused. */
  attachments?: boolean;
  /** Where documents go, for reviewers to read. By default, the module's path. */
  endpoint?(options: Options): string;
  /** Runs before each call, and must have no effect: a failure here is tried again without a review. */
  connect?(context: Context<Options>): Eventually<Session>;
  disconnect?(session: Session): Eventually<unknown>;
  send(sending: Sending<Params>, context: Context<Options, Session>): Eventually<Receipt | Outcome>;
  /** Used once the config's contract states `lookup`. */
  lookup?(shipment: Shipment<Params>, context: Context<Options, Session>): Eventually<Finding>;
  /** Used once the config's contract states `withdraw`. */
  withdraw?(
    withdrawing: Withdrawing<Params>,
    context: Context<Options, Session>,
  ): Eventually<Receipt | Outcome>;
}

export function defineDestination<
  Options = Record<string, unknown>,
  Params = Record<string, unknown>,
  Session = undefined,
>(
  definition: DestinationDefinition<Options, Params, Session>,
): DestinationDefinition<Options, Params, Session> {
  return definition;
}
