import { z } from 'zod';
import type { Store } from './store';

const encoder = new TextEncoder();
const decoder = new TextDecoder();

export const encodeRecord = (record: unknown): Uint8Array => encoder.encode(`${JSON.stringify(record)}\n`);

/** A record that cannot be read is an error, never an absence: absence would allow a send. */
function decodeRecord<Schema extends z.ZodType>(
  key: string,
  bytes: Uint8Array,
  schema: Schema,
): z.output<Schema> {
  try {
    return schema.parse(JSON.parse(decoder.decode(bytes)));
  } catch (error) {
    const cause = error instanceof z.ZodError ? z.prettifyError(error) : 'it is not JSON';
    throw new Error(`The store's ${key} is damaged, or from a later release of Z29C: ${cause}`);
  }
}

export async function readRecord<Schema extends z.ZodType>(
  store: Store,
  key: string,
  schema: Schema,
): Promise<z.output<Schema> | undefined> {
  const bytes = await store.get(key);
  return bytes && decodeRecord(key, bytes, schema);
}

/** Stores the record unless the key is taken, and returns the one that the key holds. */
export async function writeRecord<Schema extends z.ZodType>(
  store: Store,
  key: string,
  schema: Schema,
  record: z.output<Schema>,
): Promise<z.output<Schema>> {
  if (await store.putIfAbsent(key, encodeRecord(record))) return record;
  const winner = await readRecord(store, key, schema);
  if (!winner) throw new Error(`The store's ${key} was deleted while it was being written`);
  return winner;
}
