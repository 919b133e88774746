import { createCipheriv, createDecipheriv, randomBytes } from 'node:crypto';
import { defaultPayloadConverter, type Payload, type PayloadCodec } from '@temporalio/common';
import { z } from 'zod';
import { UNREADABLE_PAYLOAD } from '../protocol/names';
import { messageOf, parseInput } from '../protocol/problems';

export const KEYS_VARIABLE = 'Z29C_PAYLOAD_KEYS';

const ENCODING = 'binary/z29c-aes-256-gcm';
const NONCE_BYTES = 12;
const TAG_BYTES = 16;

const keysSchema = z
  .string()
  .transform((text) => text.split(',').map((entry) => entry.trim()))
  .pipe(
    z.array(
      z
        .string()
        .regex(
          /^[\w.-]+:[A-Za-z0-9+/]{43}=$/,
          'must be a name, a colon and 32 bytes in base64; make one with: echo "k1:$(openssl rand -base64 32)"',
        ),
    ),
  )
  .transform((entries) => entries.map((entry) => entry.split(':') as [string, string]))
  .refine((keys) => new Map(keys).size === keys.length, 'uses a name twice; give each key its own');

const metadataSchema = z.record(z.string(), z.string());

const text = (bytes: Uint8Array | null | undefined): string => Buffer.from(bytes ?? []).toString();

export const isEncrypted = ({ metadata }: Payload): boolean => text(metadata?.encoding) === ENCODING;

/**
 * Encrypts payloads and memos with the first of `keys`, and decrypts with any: `new:BASE64,old:BASE64`.
 * Plain payloads pass, so that encryption can be turned on later and the Temporal CLI can still signal.
 */
export function createPayloadCodec(keys: string): PayloadCodec {
  const entries = parseInput('environment', keysSchema, keys, [KEYS_VARIABLE]);
  const byName = new Map(entries.map(([name, key]) => [name, Buffer.from(key, 'base64')]));
  const [current = ''] = byName.keys();

  function keyNamed(name: string): Buffer {
    const key = byName.get(name);
    if (key) return key;
    throw new Error(
      `A payload was encrypted with the key "${name}", which is not in ${KEYS_VARIABLE}. Add it there.`,
    );
  }

  function seal({ metadata, data }: Payload): Payload {
    const base64 = Object.entries(metadata ?? {}).map(([name, value]) => [
      name,
      Buffer.from(value).toString('base64'),
    ]);
    const nonce = randomBytes(NONCE_BYTES);
    const cipher = createCipheriv('aes-256-gcm', keyNamed(current), nonce);
    // The metadata as one line of JSON, then the data.
    const inner = Buffer.concat([
      Buffer.from(`${JSON.stringify(Object.fromEntries(base64))}\n`),
      data ?? Buffer.alloc(0),
    ]);
    return {
      metadata: { encoding: Buffer.from(ENCODING), 'encryption-key-id': Buffer.from(current) },
      data: Buffer.concat([nonce, cipher.update(inner), cipher.final(), cipher.getAuthTag()]),
    };
  }

  function open(payload: Payload): Payload {
    if (!isEncrypted(payload)) return payload;
    const name = text(payload.metadata?.['encryption-key-id']);
    const key = keyNamed(name);
    const sealed = Buffer.from(payload.data ?? []);
    try {
      const decipher = createDecipheriv('aes-256-gcm', key, sealed.subarray(0, NONCE_BYTES), {
        authTagLength: TAG_BYTES,
      });
      decipher.setAuthTag(sealed.subarray(-TAG_BYTES));
      const inner = Buffer.concat([
        decipher.update(sealed.subarray(NONCE_BYTES, -TAG_BYTES)),
        decipher.final(),
      ]);
      const lineEnd = inner.indexOf('\n');
      const metadata = metadataSchema.parse(JSON.parse(text(inner.subarray(0, lineEnd))));
      const decoded = Object.entries(metadata).map(([field, value]) => [field, Buffer.from(value, 'base64')]);
      return { metadata: Object.fromEntries(decoded), data: inner.subarray(lineEnd + 1) };
    } catch {
      throw new Error(`A payload does not open with the key "${name}". Check its value in ${KEYS_VARIABLE}.`);
    }
  }

  return { encode: async (payloads) => payloads.map(seal), decode: async (payloads) => payloads.map(open) };
}

/** For a process with no keys: it names the cause where the SDK would only report an unknown encoding. */
export const keylessCodec: PayloadCodec = {
  encode: async (payloads) => payloads,
  async decode(payloads) {
    if (!payloads.some(isEncrypted)) return payloads;
    throw new Error(`This delivery's payloads are encrypted. Set ${KEYS_VARIABLE} as it is for the workers.`);
  },
};

/**
 * Gives a stand-in for a start, memo or signal that cannot be decoded. Any client can send one, and an error would
 * fail every later task of its workflow, or a whole list. Activities' payloads are our own, and still fail.
 */
export const tolerantCodec = (codec: PayloadCodec): PayloadCodec => ({
  encode: (payloads, context) => codec.encode(payloads, context),
  async decode(payloads, context) {
    if (context?.type !== 'workflow') return codec.decode(payloads, context);
    const standIn = (error: unknown): Payload[] => [
      defaultPayloadConverter.toPayload(UNREADABLE_PAYLOAD + messageOf(error)),
    ];
    return (
      await Promise.all(payloads.map((payload) => codec.decode([payload], context).catch(standIn)))
    ).flat();
  },
});
