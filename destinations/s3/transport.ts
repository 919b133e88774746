// Our own exchange carries the SDK's requests, so the claim waits for a connection.
import { createRequestHandler } from '../../config/s3-bucket';
import { SECOND } from '../../protocol/duration';
import type { Call, EffectCall } from '../adapter';
import { exchange } from '../http/exchange';

/** For the SDK's own requests, such as for a role's credentials. */
const SDK_TIMEOUT_MS = 30 * SECOND;

/** The signal is all that the SDK hands from a call down to its transport. */
const calls = new WeakMap<AbortSignal, Call | EffectCall>();

/** The options for one `client.send`. If `call` has a claim, it is made once the connection stands. */
export function sendOptions(call: Call | EffectCall): { abortSignal: AbortSignal } {
  const abortSignal = new AbortController().signal;
  calls.set(abortSignal, call);
  return { abortSignal };
}

export const transport = createRequestHandler(async (request, abortSignal) => {
  const call = (abortSignal && calls.get(abortSignal)) ?? { signal: AbortSignal.timeout(SDK_TIMEOUT_MS) };
  const { status, headers, text } = await exchange(request, call);
  return { statusCode: status, headers, body: Buffer.from(text) };
});
