// A signature that does not cover its event is good for the first event that it came with. Gateways share only the store.
import { z } from 'zod';
import { DAY } from '../protocol/duration';
import { shortHash } from '../protocol/identity';
import { writeRecord } from './records';
import type { Store } from './store';

const EVENT_SIGNATURES = 'event-signatures/';
/** A gateway whose clock is behind still takes the signature for current. */
const CLOCK_MARGIN_MS = DAY;

const firstUse = z.object({ v: z.literal(3), event: z.string() });

/** False if the signature has come with another event. A repeat of the same one is true again. */
export async function bindSignature(
  store: Store,
  { signature, expiresAt, event }: { signature: string; expiresAt: number; event: unknown },
): Promise<boolean> {
  const key = `${EVENT_SIGNATURES}${Math.ceil(expiresAt / DAY)}/${shortHash(signature)}.json`;
  const record = { v: 3, event: shortHash(event) } as const;
  return (await writeRecord(store, key, firstUse, record)).event === record.event;
}

export async function expireSignatures(store: Store, now: number): Promise<void> {
  const days = new Set<number>();
  for await (const key of store.list(EVENT_SIGNATURES))
    days.add(Number.parseInt(key.slice(EVENT_SIGNATURES.length), 10));
  for (const day of days)
    if (day * DAY + CLOCK_MARGIN_MS < now) await store.delete(`${EVENT_SIGNATURES}${day}/`);
}
