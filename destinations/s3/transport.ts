// The SDK signs and parses; our own exchange carries the request, so the claim waits for a connection.
import type { S3ClientConfig } from '@aws-sdk/client-s3';
import { SECOND } from '../../protocol/duration';
import type { Call, EffectCall } from '../adapter';
import { exchange } from '../http/exchange';

/** For the SDK's own requests, such as for a role's credentials. */
const SDK_TIMEOUT_MS = 30 * SECOND;

interface SignedRequest {
  method: string;
  protocol: string;
  hostname: string;
  port?: number;
  path: string;
  query?: Record<string, string>;
  headers: Record<string, string>;
  body?: Uint8Array;
}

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
    const { method, protocol, hostname, port, path, query, headers, body } = request;
    const url = new URL(`${protocol}//${hostname}${port ? `:${port}` : ''}${path}`);
    url.search = String(new URLSearchParams(query));
    const call = (abortSignal && calls.get(abortSignal)) ?? { signal: AbortSignal.timeout(SDK_TIMEOUT_MS) };
    const reply = await exchange({ method, url, headers, body }, call);
    const replyHeaders = Object.fromEntries(
      Object.entries(reply.headers).map(([name, value]) => [name, String(value)]),
    );
    return { response: { statusCode: reply.status, headers: replyHeaders, body: Buffer.from(reply.text) } };
  },
};
