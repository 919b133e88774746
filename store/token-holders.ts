// Who holds each token and each name, so that a holder stays the same when either of the two changes.
import { z } from 'zod';
import type { GatewaySecret } from './gateway-secret';
import { encodeRecord, readRecord } from './records';
import type { Store } from './store';

export const holderRecord = z.object({ v: z.literal(1), id: z.string() });

/** The ID that the token had before, else the one that the name had, else the name. */
export async function identifyHolder(
  store: Store,
  secret: GatewaySecret,
  rule: { subject: string; token: string; name: string },
): Promise<string> {
  const found = await Promise.all(
    (['token', 'name'] as const).map(async (field) => {
      const mark = await secret.derive('holder', rule.subject, field, rule[field]);
      const key = `token-holders/${mark.toString('hex')}.json`;
      return { key, id: (await readRecord(store, key, holderRecord))?.id };
    }),
  );
  const id = found.find((each) => each.id)?.id ?? rule.name;
  for (const { key } of found.filter((each) => !each.id)) {
    // A full store must not keep the gateway from starting. The next start writes it.
    await store.putIfAbsent(key, encodeRecord({ v: 1, id })).catch(() => {});
  }
  return id;
}
