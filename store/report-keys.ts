// A report returns only an effect key. These records lead from it to the step, with no index to wait for.
import { randomBytes, timingSafeEqual } from 'node:crypto';
import type { z } from 'zod';
import { effectKeyOf } from '../protocol/identity';
import * as v2 from '../protocol/stored/v2';
import { reportKeyOf } from './layout';
import { readRecord, writeRecord } from './records';
import type { Store } from './store';

export type ReportKey = z.output<typeof v2.reportKey>;

/** With the effect key it fits one line of a mail's header. */
const SECRET_BYTES = 12;

/** Before the claim, since a report can come before the reply. Returns the secret, the same for every attempt. */
export async function registerKey(
  store: Store,
  workflowId: string,
  stepId: string,
  generation: number,
): Promise<string> {
  const key = reportKeyOf(effectKeyOf(workflowId, stepId, generation));
  const fresh = {
    v: 2,
    workflowId,
    stepId,
    generation,
    secret: randomBytes(SECRET_BYTES).toString('hex'),
  } as const;
  return (await writeRecord(store, key, v2.reportKey, fresh)).secret;
}

export const readReportKey = async (store: Store, effectKey: string): Promise<ReportKey | undefined> =>
  /^[0-9a-f]{32}$/.test(effectKey) ? readRecord(store, reportKeyOf(effectKey), v2.reportKey) : undefined;

export function hasSecret({ secret }: ReportKey, returned: string): boolean {
  const [own, other] = [Buffer.from(secret), Buffer.from(returned)];
  return own.length === other.length && timingSafeEqual(own, other);
}

export async function deleteReportKeys(
  store: Store,
  workflowId: string,
  stepId: string,
  generations: number,
): Promise<void> {
  for (let generation = 1; generation <= generations; generation++)
    await store.delete(reportKeyOf(effectKeyOf(workflowId, stepId, generation)));
}
