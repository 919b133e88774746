// The index's tables. Both databases have the same.
import type { Generated, Kysely } from 'kysely';
import type { StepMeasures } from '../../protocol/figures';

export interface DeliveryColumns {
  workflowId: string;
  subject: string;
  state: string;
  outcome: string;
  batch: string | null;
  batchPart: number | null;
  corrects: string | null;
  copyOf: string | null;
  /** Times are in milliseconds, and flags are 0 or 1. */
  recordedAt: number;
  reviewSince: number | null;
  attention: number;
  /** The first hold on any step, whatever the delivery's state. */
  hold: string | null;
  /** It is blocked, or is in review and has a blocked step. */
  blocked: number;
  /** These two order the writes of a row: see `Row`. */
  revision: number;
  observedAt: number;
  /** These two are JSON. */
  snapshot: string;
  document: string;
  words: string;
}

export interface Tables {
  /** One row. */
  z29c_index: { version: number; storeId: string };
  z29c_index_deliveries: DeliveryColumns & { id: Generated<number> };
  z29c_index_steps: StepMeasures & {
    delivery: number;
    position: number;
    destination: string;
    blocked: number;
    waitMs: number | null;
  };
  z29c_index_identifiers: { identifier: number; delivery: number };
  /** The parts of the store that have yet to be read. `token` tells this index from one that was deleted. */
  z29c_index_unread: { part: number; token: string };
  /** The parts whose rows an earlier release wrote. They are served until they have been written again. */
  z29c_index_outdated: { part: number; token: string };
}
export type Database = Kysely<Tables>;
