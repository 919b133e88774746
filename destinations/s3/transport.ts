// The SDK signs and parses; our own exchange carries the request, so the claim waits for a connection.
import type { S3ClientConfig } from '@aws-sdk/client-s3';
import { headersOf, type SignedRequest, urlOf } from '../../config/s3-bucket';
import { SECOND } from '../../protocol/duration';
import type { Call, EffectCall } from '../adapter';
import { exchange } from '../http/exchange';

/** For the SDK's own requests, such as for a role's credentials. */
const SDK_TIMEOUT_MS = 30 * SECOND;

/** The signal is all that the SDK hands from a call down to its transport. */
const calls = new WeakMap<AbortSignal, Call | EffectCall>();

/** The options for one `client.send`. If `call` has a claim, it is made once the connection stands. */
export function through(call: Call | EffectCall): { abortSignal: AbortSignal } {
  const abortSignal = new AbortController().signal;
  calls.set(abortSignal, call);
  return { abortSignal };
}

export const transport: S3ClientConfig['requestHandler'] = {
  async handle(request: SignedRequest, { abortSignal }: { abortSignal?: AbortSignal } = {}) {
    const { method, headers, body } = request;
    const call = (abortSignal && calls.get(abortSignal)) ?? { signal: AbortSignal.timeout(SDK_TIMEOUT_MS) };
    const reply = await exchange({ method, url: urlOf(request), headers, body }, call);
    return {
      response: { statusCode: reply.status, headers: headersOf(reply), body: Buffer.from(reply.text) },
    };
  },
};
