// An installation's health. The metrics, the log and `z29c doctor` all read it here, and `findings.ts` judges it for all three.
import { MINUTE, SECOND } from '../../protocol/duration';
import { messageOf } from '../../protocol/problems';
import type { SearchIndex } from '../../store/index/search-index';
import { holdsDeliveries } from '../../store/records';
import type { Store } from '../../store/store';
import { createWriteProbe } from '../../store/write-check';
import { within } from '../within';
import { type Batches, readBatches } from './batches';
import { type Bounces, readBounces } from './bounces';
import { readIndexLag } from './index-lag';
import { type OpenDeliveries, readOpenDeliveries } from './open-deliveries';
import type { HealthSources, Waiting } from './sources';

export interface Mailbox {
  destination: string;
  isPaused?: boolean;
  lastGoodAt?: number;
  /** Why its reports are not coming in. */
  fault?: string;
}

export interface Parts {
  worker: boolean;
  store: { fault?: string };
  deliveries: OpenDeliveries;
  batches: Batches;
  bounces: Map<string, Bounces>;
  mailboxes: Mailbox[];
  index: { fault?: string };
  indexLag: Waiting;
}
export type Part = keyof Parts;

/** `error` says why it cannot be known. */
export type Reading<Value> = { value: Value; error?: undefined } | { value?: undefined; error: string };
/** It lacks the parts that the installation does not have. */
export type Health = { [Name in Part]?: Reading<Parts[Name]> };

/** A reading may take a quarter of an hour, before it fails or the next begins. */
const MAILBOX_GRACE_MS = 20 * MINUTE;
/** A store or an index that takes longer is as good as away. */
const ANSWER_MS = 10 * SECOND;
const MIN_REST_MS = SECOND;
/** A part that grows with the open work rests this many times as long as it took, up to a limit. */
const [REST_FACTOR, MAX_REST_MS] = [10, 5 * MINUTE];
/** Prometheus gives a scrape up after ten seconds. */
const [FIRST_PATIENCE_MS, NEWS_PATIENCE_MS] = [5 * SECOND, SECOND];
/** An older reading says nothing of the present. */
const STALE_MS = 3 * MAX_REST_MS;

export const findFault = (attempt: Promise<unknown>): Promise<{ fault?: string }> =>
  within<{ fault?: string }>(
    ANSWER_MS,
    attempt.then(
      () => ({}),
      (error: unknown) => ({ fault: messageOf(error) }),
    ),
    () => ({ fault: 'it does not answer' }),
  );

async function requireWhole(index: SearchIndex, store: Store): Promise<void> {
  if ((await index.unread()).length && (await holdsDeliveries(store)))
    throw new Error('The index is still being built.');
}

async function readMailboxes({ configured, temporal }: HealthSources): Promise<Mailbox[]> {
  const mailboxes: Mailbox[] = [];
  for (const [destination, { everyMs }] of configured) {
    if (!everyMs) continue;
    const readings = await temporal.readMailbox(destination);
    const { isPaused, lastGoodAt, scheduledAt = 0, failure } = readings ?? {};
    const isOverdue = Date.now() > Math.max(scheduledAt, lastGoodAt ?? 0) + everyMs + MAILBOX_GRACE_MS;
    const fault = isPaused ? undefined : (failure ?? (isOverdue ? 'No worker reads it.' : undefined));
    mailboxes.push({ destination, isPaused, lastGoodAt, fault });
  }
  return mailboxes;
}

/** One part. Callers share a reading, so asking more often costs nothing. */
class Meter<Value> {
  private last?: { at: number; reading: Reading<Value> };
  private running?: Promise<Reading<Value>>;
  private restsUntil = 0;

  constructor(
    private readonly measure: () => Promise<Value>,
    private readonly restFactor = 0,
  ) {}

  read(): Promise<Reading<Value>> {
    if (this.last && !this.running && performance.now() < this.restsUntil)
      return Promise.resolve(this.last.reading);
    this.running ??= this.take();
    return this.running;
  }

  /** If that takes long, the reading before it. */
  readSoon(): Promise<Reading<Value>> {
    const { last } = this;
    return last && performance.now() < last.at + STALE_MS
      ? within(NEWS_PATIENCE_MS, this.read(), () => last.reading)
      : within(FIRST_PATIENCE_MS, this.read(), () => ({ error: 'It is still being measured.' }));
  }

  private async take(): Promise<Reading<Value>> {
    const began = performance.now();
    const reading = await Promise.resolve()
      .then(this.measure)
      .then(
        (value) => ({ value }),
        (error: unknown) => ({ error: messageOf((error as Error).cause ?? error) }),
      );
    const at = performance.now();
    const restMs = 'value' in reading ? (at - began) * this.restFactor : 0;
    this.restsUntil = at + Math.min(MAX_REST_MS, Math.max(MIN_REST_MS, restMs));
    this.last = { at, reading };
    this.running = undefined;
    return reading;
  }
}

export class HealthMeter {
  private readonly meters: { [Name in Part]?: Meter<Parts[Name]> };

  constructor(sources: HealthSources) {
    const { store, index, temporal, configured } = sources;
    const destinations = [...configured.values()];
    const probe = createWriteProbe(store);
    const deliveries = new Meter(() => readOpenDeliveries(sources, Date.now()), REST_FACTOR);
    const readLag = async (index: SearchIndex): Promise<Waiting> => {
      const { value, error } = await deliveries.read();
      if (!value) throw new Error(error);
      return readIndexLag(store, index, value.changes);
    };
    this.meters = {
      worker: new Meter(() => temporal.workerAnswers()),
      store: new Meter(() => findFault(probe())),
      deliveries,
      batches: new Meter(() => readBatches(sources, Date.now()), REST_FACTOR),
      ...(destinations.some(({ takesReports }) => takesReports) && {
        bounces: new Meter(() => readBounces(sources, Date.now()), REST_FACTOR),
      }),
      ...(destinations.some(({ everyMs }) => everyMs) && {
        mailboxes: new Meter(() => readMailboxes(sources)),
      }),
      ...(index && {
        index: new Meter(() => findFault(requireWhole(index, store))),
        indexLag: new Meter(() => readLag(index), REST_FACTOR),
      }),
    };
  }

  /** Waits for each part, however long it takes. */
  read(except: Part[]): Promise<Health> {
    return this.collect((meter) => meter.read(), except);
  }

  /** For a scrape, which one slow part must not hold up. */
  readSoon(): Promise<Health> {
    return this.collect((meter) => meter.readSoon());
  }

  private async collect(
    read: (meter: Meter<unknown>) => Promise<unknown>,
    except: string[] = [],
  ): Promise<Health> {
    const meters = Object.entries<Meter<unknown>>(this.meters).filter(([name]) => !except.includes(name));
    return Object.fromEntries(
      await Promise.all(meters.map(async ([name, meter]) => [name, await read(meter)])),
    );
  }
}
