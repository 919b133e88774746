import { z } from 'zod';
import { commandSchema, deliverySchema } from '../protocol/command';
import { intentKey } from './layout';
import { readRecord, writeRecord } from './records';
import type { Store } from './store';

const intentSchema = z.object({
  v: z.literal(1),
  definition: z.int(),
  digest: z.string(),
  recordedAt: z.string(),
  keyExpiresAt: z.string(),
  command: commandSchema.extend({ deliveries: z.array(deliverySchema.required()) }),
});
/** The command that owns a workflow ID. It outlives Temporal's record. */
export type Intent = z.output<typeof intentSchema>;

export const readIntent = (store: Store, workflowId: string): Promise<Intent | undefined> =>
  readRecord(store, intentKey(workflowId), intentSchema);

export const writeIntent = (store: Store, workflowId: string, intent: Intent): Promise<Intent> =>
  writeRecord(store, intentKey(workflowId), intentSchema, intent);
