// What an installation's health is read from. Open work comes from Temporal, which still answers when the store is full.
import type { Destinations } from '../../destinations/destinations';
import type { BatchName } from '../../protocol/batch';
import type { Status } from '../../protocol/status';
import type { SearchIndex } from '../../store/index/search-index';
import type { Store } from '../../store/store';
import { loadStatus } from '../load';

export interface BatchRun extends BatchName {
  isRunning: boolean;
  /** Why its run cannot go on. */
  blockedBy?: string;
}

export interface MailboxReadings {
  isPaused: boolean;
  /** When its schedule was made or last changed. */
  scheduledAt: number;
  lastGoodAt?: number;
  /** Why the last two readings failed. One failure may be a passing one. */
  failure?: string;
}

/** `client/health-reader.ts` provides it. */
export interface HealthReader {
  workerAnswers(): Promise<boolean>;
  /** Deliveries whose runs are open, or were cut short. */
  listOpen(): AsyncIterable<Status>;
  /** Those recorded since then that ended as bounced or partly delivered. */
  listBounced(since: number): AsyncIterable<Status>;
  countRecorded(destination: string, since: number): Promise<number>;
  ranExpressBatch(since: number): Promise<boolean>;
  /** Batches whose runs are open, or were cut short. */
  listBatches(): Promise<BatchRun[]>;
  /** Nothing if it has no schedule. */
  readMailbox(destination: string): Promise<MailboxReadings | undefined>;
}

export interface HealthSources {
  store: Store;
  temporal: HealthReader;
  index?: SearchIndex;
  /** The config's destinations. `everyMs` is the interval of a mailbox. */
  configured: ReadonlyMap<string, { takesReports?: boolean; everyMs?: number }>;
}

export async function listConfigured(destinations: Destinations): Promise<HealthSources['configured']> {
  const describe = async (name: string) => {
    const { mailbox, readEvent } = (await destinations.get(name))?.adapter ?? {};
    return [name, { takesReports: Boolean(mailbox ?? readEvent), everyMs: mailbox?.everyMs }] as const;
  };
  return new Map(await Promise.all(destinations.names.map(describe)));
}

/** For its revision, and whether it has settled. Neither depends on the config. */
export const loadStored = (store: Store, workflowId: string): Promise<Status | undefined> =>
  loadStatus({ store, destinations: { get: async () => undefined } }, workflowId);

/** Anyone who can start a run can name any destination, and that must not become a label. */
export const nameDestination = ({ configured }: HealthSources, name = ''): string =>
  configured.has(name) ? name : '(not in the config)';

/** How many wait, and since when the oldest does. */
export interface Waiting {
  count: number;
  since?: number;
  /** What a person can look the oldest up by. */
  oldest?: string;
}

/** One whose time has yet to come counts, and has no age. */
export function addWaiting(waiting: Waiting, name: string, since: number, now: number): void {
  waiting.count++;
  if (since <= (waiting.since ?? now)) Object.assign(waiting, { since, oldest: name });
}
