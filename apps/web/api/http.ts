import type { z } from 'zod';
import { type ProblemDetails, problemSchema } from '../../../protocol/api';
import { SECOND } from '../../../protocol/duration';

/** Longer than the gateway waits for a verdict. Giving up is safe, since every request can be repeated. */
export const REPLY_TIMEOUT_MS = 25 * SECOND;

export interface Call {
  method?: 'GET' | 'HEAD' | 'POST' | 'PUT' | 'DELETE';
  /** Whose request this is. The gateway refuses it if the browser has since signed in as someone else. */
  caller?: string;
  token?: string;
  key?: string;
  body?: object;
  signal?: AbortSignal;
  timeoutMs?: number;
}

/** The gateway's own answer. Any other error, a proxy's included, says nothing of what happened. */
export class GatewayProblem extends Error {
  override readonly name = 'GatewayProblem';

  constructor(
    readonly problem: ProblemDetails,
    readonly retryAfterMs: number,
  ) {
    super(problem.detail);
  }
}

/** The gateway's problem, if the error is one and has one of these codes. */
export const problemIn = (error: unknown, ...codes: string[]): ProblemDetails | undefined =>
  error instanceof GatewayProblem && codes.includes(error.problem.code) ? error.problem : undefined;

export const describeError = (error: unknown): string =>
  error instanceof GatewayProblem ? `${error.problem.title}.` : 'No clear answer came from the gateway.';

async function exchange(path: string, call: Call): Promise<Response> {
  const { method, caller, token, key, body, signal, timeoutMs = REPLY_TIMEOUT_MS } = call;
  const isFile = body instanceof Blob;
  // The browser names a form's type itself, with its boundary.
  const isForm = body instanceof FormData;
  const timeout = AbortSignal.timeout(timeoutMs);
  const response = await fetch(`/v1/${path}`, {
    method,
    headers: {
      ...(caller && { 'z29c-caller': caller }),
      ...(token && { authorization: `Bearer ${token}` }),
      ...(key && { 'idempotency-key': key }),
      ...(body &&
        !isForm && { 'content-type': isFile ? body.type || 'application/octet-stream' : 'application/json' }),
    },
    body: isFile || isForm ? body : JSON.stringify(body),
    signal: signal ? AbortSignal.any([signal, timeout]) : timeout,
  });
  if (!response.headers.get('content-type')?.startsWith('application/problem+json')) return response;
  const retryAfterMs = Number(response.headers.get('retry-after')) * SECOND || 0;
  throw new GatewayProblem(problemSchema.parse(await response.json()), retryAfterMs);
}

/** Goes by the body and not the status, since a verdict comes with 409 and a captive portal with 200. */
export async function fetchJson<Schema extends z.ZodType>(
  schema: Schema,
  path: string,
  call: Call = {},
): Promise<z.output<Schema>> {
  return schema.parse(await (await exchange(path, call)).json());
}

/** Throws what a link to `path` would meet, since a browser shows nobody the words of a refused download. */
export async function checkDownload(path: string, call: Call): Promise<Headers> {
  // HEAD makes no file, but neither does it say why it is refused.
  const head = await exchange(path, { ...call, method: 'HEAD' }).catch(() => undefined);
  if (head?.ok) return head.headers;
  const response = await exchange(path, call);
  await response.body?.cancel();
  if (!response.ok) throw new Error(`HTTP status ${response.status}`);
  return response.headers;
}

export async function fetchBlob(path: string, call: Call): Promise<Blob> {
  const response = await exchange(path, call);
  if (!response.ok) throw new Error(`HTTP status ${response.status}`);
  return response.blob();
}
