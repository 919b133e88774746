import { isUtf8 } from 'node:buffer';
import type { FastifyRequest } from 'fastify';
import { label } from '../../protocol/fields';
import { parseInput } from '../../protocol/problems';
import { normaliseText } from '../../protocol/unicode';
import { invalidRequest } from './problems';

const FIELD = 'Idempotency-Key';
/** RFC 9651's string, as the IETF draft sends the key. */
const QUOTED = /^"((?:[^"\\]|\\["\\])*)"$/;

export function idempotencyKey({ raw }: FastifyRequest): string {
  const [header, ...others] = raw.headersDistinct['idempotency-key'] ?? [];
  if (header === undefined || others.length)
    throw invalidRequest(
      FIELD,
      'must be given once: a key that you made for this intent and saved before sending',
    );
  // curl writes a header in UTF-8 and fetch in Latin-1, and both must name the same delivery.
  const bytes = Buffer.from(header, 'latin1');
  const text = isUtf8(bytes) ? bytes.toString() : header;
  const key = QUOTED.exec(text)?.[1]?.replace(/\\(.)/g, '$1') ?? text;
  return parseInput('request', label, normaliseText(key), [FIELD]);
}
