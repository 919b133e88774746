// A secret that changes, shared through the store. Only whoever has the config's own secret can find or read it.
import { createCipheriv, createDecipheriv, hkdfSync, randomBytes } from 'node:crypto';
import * as v2 from '../protocol/stored/v2';
import { entryKey, sealedPrefix } from './layout';
import { encodeRecord, readRecord } from './records';
import type { Store } from './store';

const CIPHER = 'aes-256-gcm';
const KEY_BYTES = 32;
const NONCE_BYTES = 12;
const TAG_BYTES = 16;
/** A listing that runs beside a write may miss the newest version, and must then find one before it. */
const VERSIONS_KEPT = 3;

export class SealedValue {
  private readonly key: Buffer;
  private readonly prefix: string;

  /** `secret` must be random, as a token is: no key stretching guards it. */
  constructor(
    private readonly store: Store,
    secret: string,
  ) {
    const derive = (purpose: string): Buffer =>
      Buffer.from(hkdfSync('sha256', secret, 'z29c', purpose, KEY_BYTES));
    this.key = derive('key');
    this.prefix = sealedPrefix(derive('name').toString('hex'));
  }

  /** Version 0 has no value. */
  async read(): Promise<{ version: number; value?: unknown }> {
    const version = Math.max(0, ...(await this.versions()));
    if (!version) return { version };
    const record = await readRecord(this.store, entryKey(this.prefix, version), v2.sealedValue);
    if (!record) return this.read();
    const decipher = createDecipheriv(CIPHER, this.key, Buffer.from(record.nonce, 'base64'), {
      authTagLength: TAG_BYTES,
    });
    decipher.setAuthTag(Buffer.from(record.tag, 'base64'));
    const text = Buffer.concat([decipher.update(record.data, 'base64'), decipher.final()]).toString();
    return { version, value: JSON.parse(text) };
  }

  /** False if someone else has replaced that version. */
  async replace(version: number, value: unknown): Promise<boolean> {
    const nonce = randomBytes(NONCE_BYTES);
    const cipher = createCipheriv(CIPHER, this.key, nonce);
    const data = Buffer.concat([cipher.update(JSON.stringify(value)), cipher.final()]).toString('base64');
    const record = {
      v: 2,
      nonce: nonce.toString('base64'),
      tag: cipher.getAuthTag().toString('base64'),
      data,
    };
    const next = version + 1;
    if (!(await this.store.putIfAbsent(entryKey(this.prefix, next), encodeRecord(record)))) return false;
    const versions = await this.versions();
    for (const old of versions.filter((each) => each <= next - VERSIONS_KEPT))
      await this.store.delete(entryKey(this.prefix, old));
    // The key of a version that was deleted is free again.
    return versions.every((each) => each <= next);
  }

  private async versions(): Promise<number[]> {
    const versions: number[] = [];
    for await (const key of this.store.list(this.prefix))
      versions.push(Number.parseInt(key.slice(this.prefix.length), 10));
    return versions.filter(Number.isInteger);
  }
}

/** The store is opened only if a destination has such a secret. */
export const vaultIn =
  (open: () => Store | Promise<Store>) =>
  async (secret: string): Promise<SealedValue> =>
    new SealedValue(await open(), secret);
