// What gateways derive keys from. It lies in the store, so it outlasts a restart and any change to the config.
import { createHmac, randomBytes } from 'node:crypto';
import { z } from 'zod';
import { readRecord, writeRecord } from './records';
import type { Store } from './store';

const SECRET_KEY = 'gateway-secret.json';
export const secretRecord = z.object({ v: z.literal(1), secret: z.string() });

export class GatewaySecret {
  private secret?: string;

  constructor(private readonly store: Store) {}

  /** 32 bytes that depend on the parts, and tell nothing of any others. The first use makes the secret. */
  async derive(...parts: string[]): Promise<Buffer> {
    const fresh = { v: 1, secret: randomBytes(32).toString('hex') } as const;
    this.secret ??= (
      (await readRecord(this.store, SECRET_KEY, secretRecord)) ??
      (await writeRecord(this.store, SECRET_KEY, secretRecord, fresh))
    ).secret;
    return createHmac('sha256', this.secret).update(JSON.stringify(parts)).digest();
  }
}
