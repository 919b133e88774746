// What each destination does with a request, faults aside.
import type { IncomingHttpHeaders } from 'node:http';
import contentDisposition from 'content-disposition';
import { digestOfBytes } from '../../../protocol/identity';
import type { DestinationName, Effect, Effects } from './effects';
import type { Answer } from './faults';

export interface SandboxRequest {
  destination: DestinationName;
  method: string;
  url: URL;
  /** What follows `/documents/`: the key of a look-up, or the reference of a withdrawal. */
  name?: string;
  /** The `Idempotency-Key`, or the key that a look-up asks for. */
  key: string;
  /** 1 for the first request with this destination, method and key since the sandbox started. */
  nth: number;
  headers: IncomingHttpHeaders;
  body: Buffer;
  at: number;
}

export const json = (status: number, value: unknown): Answer => ({
  status,
  headers: { 'content-type': 'application/json' },
  body: JSON.stringify(value),
});

const receipt = (status: number, { reference }: Effect): Answer => json(status, { id: reference });

function readFilename({ headers }: SandboxRequest): string | undefined {
  const header = headers['content-disposition'];
  return header && contentDisposition.parse(header).parameters.filename;
}

export function serve(request: SandboxRequest, effects: Effects, keyWindowMs: number): Answer {
  const { destination, method, url, name, key, headers, body } = request;
  const known = effects.latest(destination, key);
  if (method === 'GET' && name && destination !== 'opaque') {
    return known ? receipt(200, known) : json(404, { error: 'no document has this key' });
  }
  const withdraws = method === 'DELETE' && destination !== 'opaque' ? name : undefined;
  if (!withdraws && (method !== 'POST' || name))
    return json(405, { error: 'this destination does not do that' });

  const documentDigest = digestOfBytes(body);
  const facts = [method, url.pathname, url.search, headers['content-disposition'], documentDigest];
  const requestDigest = digestOfBytes(Buffer.from(JSON.stringify(facts)));
  if (destination === 'keyed') {
    if (!key) return json(400, { error: 'an Idempotency-Key is required' });
    if (known && Date.now() < Date.parse(known.at) + keyWindowMs) {
      return known.requestDigest === requestDigest
        ? receipt(200, known)
        : json(422, { error: 'this key was used for another request' });
    }
  }
  const common = { destination, key, requestDigest };
  if (!withdraws) {
    return receipt(
      201,
      effects.commit({ ...common, kind: 'document', documentDigest, filename: readFilename(request) }, body),
    );
  }
  const held = effects.all.some(
    (effect) => effect.reference === withdraws && effect.destination === destination,
  );
  return held
    ? receipt(200, effects.commit({ ...common, kind: 'withdrawal', withdraws }))
    : json(404, { error: 'no such document' });
}
