import type { Destinations } from '../destinations/destinations';
import type { Documents } from '../documents/documents';
import type { Clock } from '../protocol/clock';
import type { Entry } from '../protocol/journal';
import type { Ledger } from '../protocol/rules/ledger';
import type { Status } from '../protocol/status';
import type { Checkpoints } from '../store/checkpoints';
import type { Intent } from '../store/records';
import type { Store } from '../store/store';
import type { Breaker } from './breaker';
import type { Limits } from './limits';

/** Fields hold identifiers and codes, never a document's data or a person's words. */
export interface Log {
  info(fields: object, message: string): void;
  warn(fields: object, message: string): void;
}

/** What activities need of Temporal beyond their own workflow. The client library provides it. */
export interface Runs {
  keyWindowMs(): Promise<number>;
  status(workflowId: string): Promise<Status | undefined>;
  /** Makes the workflow read its journals again, in a new run if it has closed. */
  refresh(workflowId: string): Promise<void>;
  list(filter: { subject: string }): AsyncIterable<Status>;
  deleteRuns(workflowId: string): Promise<void>;
}

/** An entry was stored. Only its writer hears of it, so a repeat or a replay is not counted twice. */
export interface Appended {
  workflowId: string;
  stepId: string;
  destination: string;
  kind: 'send' | 'withdrawal';
  intent: Intent;
  entry: Entry;
  /** With the entry. */
  ledger: Ledger;
  /** For how long people kept the step from going. */
  computeHeldMs(): number;
}

export interface Dependencies {
  store: Store;
  /** The id that the store had when the worker started. */
  storeId: string;
  clock: Clock;
  destinations: Destinations;
  documents: Documents;
  runs: Runs;
  log: Log;
  newAttemptId(): string;
  /** A worker has these two. Without them nothing is limited, and each step probes for itself. */
  limits?: Limits;
  /** Without them, a store that has lost its latest writes is not noticed. */
  checkpoints?: Checkpoints;
  /** By destination. */
  breakers?: ReadonlyMap<string, Breaker>;
  /** Called by the one execution that stored an intent. */
  onIntent?(): void;
  onAppend?(appended: Appended): void;
}
