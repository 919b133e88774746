// Answers questions about deliveries, for the API and the command line: lists from the index, or from Temporal where there is none.

import { setTimeout as sleep } from 'node:timers/promises';
import { blockedPage } from '../../client/blocked';
import type { Z29cClient } from '../../client/client';
import { list, listQuery, totalOf } from '../../client/list';
import { listPage } from '../../client/pages';
import { TemporalRunReader } from '../../client/run-reader';
import { TemporalStoreRegistry } from '../../client/store-registry';
import type { Config } from '../../config/config';
import { CatchUp, catchUpFully } from '../../delivery/index/catch-up';
import { type IndexSources, refreshRows } from '../../delivery/index/rebuild';
import type { RowSources } from '../../delivery/index/rows';
import { within } from '../../delivery/within';
import { type Destinations, openDestination } from '../../destinations/destinations';
import { createDescriber } from '../../documents/describe';
import { documentSettings } from '../../documents/settings';
import type { DeliveryPage, Figures } from '../../protocol/api';
import { parseBatchName } from '../../protocol/batch';
import { iso } from '../../protocol/clock';
import { HOUR, SECOND } from '../../protocol/duration';
import { reviewSince, type Tally, tally } from '../../protocol/figures';
import { WORKFLOW_ID } from '../../protocol/identity';
import { InvalidInputError } from '../../protocol/problems';
import { findSpan, isInSpan } from '../../protocol/rules/batch-log';
import type { Filter, PageOptions } from '../../protocol/search';
import { holdOn } from '../../protocol/states';
import type { Status } from '../../protocol/status';
import type { Coverage } from '../../protocol/stops';
import { deliverySummary } from '../../protocol/words/summary';
import { readBatchLog } from '../../store/batch-log';
import { readStoreId } from '../../store/identity';
import type { Group, UsedName } from '../../store/index/read-batches';
import type { Engine } from '../../store/index/schema';
import { IndexUnavailableError, openIndex, type SearchIndex } from '../../store/index/search-index';
import { holdsDeliveries } from '../../store/records';
import type { Store } from '../../store/store';
import { DeliveryReader } from './delivery-reader';
import { Limiter } from './limiter';
import { pacedRuns } from './paced-reads';

export class NoIndexError extends Error {
  override readonly name = 'NoIndexError';

  constructor() {
    super(
      'Search and export need an index. Add "index" to the config of every worker and gateway, such as: index: { type: postgres, url: … }',
    );
  }
}

/** How long an answer waits for what it can do without. */
const INDEX_PATIENCE_MS = 5 * SECOND;
const FILL_PATIENCE_MS = 10 * SECOND;
const CATCH_UP_PATIENCE_MS = 2 * SECOND;
/** An index that hung is not waited for again so soon. */
const REST_MS = 15 * SECOND;
const STREAM_PAGE_SIZE = 500;

const queries = (): typeof import('../../store/index/read') => require('../../store/index/read');
const batchQueries = (): typeof import('../../store/index/read-batches') =>
  require('../../store/index/read-batches');

/** Nothing if it fails. */
const tryWithin = <Value>(ms: number, work: Promise<Value>): Promise<Value | 'late' | undefined> =>
  within<Value | 'late'>(Math.max(0, ms), work, () => 'late').catch(() => undefined);

/** Temporal's lists cannot answer these. */
const needsIndex = ({ q, from, to, attention, hold }: Filter): boolean =>
  Boolean(q?.trim() || attention || hold) || from !== undefined || to !== undefined;

export class Finder {
  readonly store: Store;
  readonly deliveries: DeliveryReader;
  private catchingUp?: CatchUp;
  private hungAt = 0;

  constructor(
    private readonly client: Z29cClient,
    readonly sources: Omit<IndexSources, 'index'>,
    readonly index: SearchIndex | undefined,
    readonly limiter: Limiter,
  ) {
    this.store = sources.store;
    this.deliveries = new DeliveryReader(client.temporal, sources);
  }

  /** Throws a `NoIndexError` where there is none. */
  get indexed(): IndexSources {
    if (!this.index) throw new NoIndexError();
    return { ...this.sources, index: this.index };
  }

  /** Nothing only when neither Temporal nor the store has a record. */
  async status(workflowId: string): Promise<Status | undefined> {
    if (!WORKFLOW_ID.test(workflowId)) return undefined;
    const status = await this.deliveries.status(workflowId);
    if (!status || status.state === 'erased') return status;
    return (
      (await this.ifAnswering((index) => index.use((engine) => queries().completeStatus(engine, status)))) ??
      status
    );
  }

  /** Makes a delivery that was just recorded known at once, although no worker may have seen it. */
  async announce(workflowId: string): Promise<void> {
    await this.ifAnswering(() => refreshRows(this.indexed, [workflowId]));
  }

  private async withSpan<Asked extends Filter>(filter: Asked): Promise<Asked> {
    const { subject, batch: name, run } = filter;
    if (run === undefined) return filter;
    if (!subject || !name)
      throw new InvalidInputError('query', [{ field: 'run', message: 'needs a batch, and its subject' }]);
    const { parts } = await readBatchLog(this.store, parseBatchName({ subject, name }));
    return { ...filter, span: run > parts.length ? { part: -1, from: 0, to: 0 } : findSpan(parts, run) };
  }

  async page(asked: PageOptions): Promise<DeliveryPage> {
    const options = await this.withSpan(asked);
    const { cursor, subject } = options;
    if (this.index || needsIndex(options) || options.span) {
      if (cursor !== undefined && !queries().isIndexCursor(cursor))
        throw new InvalidInputError('query', [{ field: 'cursor', message: 'must be the "next" of a page' }]);
      const isWhole = await this.catchUp(options);
      const page = await this.inTurn(subject, (engine) => queries().readPage(engine, options));
      return isWhole ? page : { ...page, indexing: true };
    }
    const { temporal } = this.client;
    const [listed, total] = await Promise.all([
      (options.blockedSteps && options.state === 'blocked' ? blockedPage : listPage)(temporal, options),
      options.total ? totalOf(temporal, options) : undefined,
    ]);
    return { ...listed, total };
  }

  /** All that match, newest first. */
  async matching(asked: Filter): Promise<{ statuses: AsyncIterable<Status>; isWhole: boolean }> {
    const filter = await this.withSpan(asked);
    if (!this.index && !needsIndex(filter)) return { statuses: this.list(filter), isWhole: true };
    const isWhole = await this.catchUp(filter, HOUR);
    return { statuses: this.stream(filter, 'recent', isWhole), isWhole };
  }

  private async *list(filter: Filter): AsyncIterable<Status> {
    for await (const status of this.client.list(filter))
      if (!filter.span || isInSpan(filter.span, status)) yield status;
  }

  /** All that match, oldest first. It fails before the first if any could be missing or out of date. */
  async complete(filter: Filter): Promise<AsyncIterable<Status>> {
    await this.requireWhole();
    await catchUpFully(this.indexed, filter.subject);
    return this.stream(filter, 'oldest', true);
  }

  /** `whole`: it fails if the index is deleted meanwhile, which would otherwise end it early with no word. */
  private async *stream(filter: Filter, order: PageOptions['order'], whole: boolean): AsyncIterable<Status> {
    let cursor: string | undefined;
    do {
      const options = { ...filter, order, limit: STREAM_PAGE_SIZE, cursor };
      const page = await this.inTurn(filter.subject, (engine) => queries().readPage(engine, options));
      if (whole) await this.requireWhole();
      yield* page.deliveries;
      cursor = page.next;
    } while (cursor);
  }

  async requireWhole(): Promise<void> {
    if (!(await this.hasWholeStore()))
      throw new IndexUnavailableError(
        'The index is still being built. A worker does that by itself, or run "z29c reindex".',
      );
  }

  async reviews(subject?: string): Promise<Figures['reviews'] & { isWhole: boolean }> {
    if (this.index) {
      const isWhole = await this.catchUp({ subject, state: 'needs-review' });
      return { ...(await this.inTurn(subject, (engine) => queries().readReviews(engine, subject))), isWhole };
    }
    const times: (string | undefined)[] = [];
    for await (const status of this.client.list({ subject, state: 'needs-review' }))
      times.push(reviewSince(status));
    return { open: times.length, oldestSince: times.sort()[0], isWhole: true };
  }

  /** Of every delivery recorded since `from`, which is later than asked where only Temporal can answer. */
  async tally(subject: string, asked: number): Promise<Tally & { from: number; isWhole: boolean }> {
    if (this.index) {
      const filter = { subject, from: asked };
      const isWhole = await this.catchUp(filter);
      const counted = await this.inTurn(subject, (engine) => queries().readTally(engine, filter));
      return { ...counted, from: asked, isWhole };
    }
    const { temporal } = this.client;
    const from = Math.max(asked, Date.now() - (await temporal.keyWindowMs()));
    const statuses: Status[] = [];
    for await (const status of list(
      temporal,
      { subject },
      `${listQuery(temporal, { subject })} AND StartTime >= '${iso(from)}'`,
    )) {
      // An action starts a new run of an old delivery.
      if (status.digest && Date.parse(status.recordedAt) >= from) statuses.push(status);
    }
    return { ...tally(statuses), from, isWhole: true };
  }

  /** The deliveries that match, counted by how they stand. Nothing without an index that answers, unless Temporal may list them. */
  async groups(
    filter: Filter & { subject: string },
    { orList }: { orList: boolean },
  ): Promise<{ groups: Group[]; sentLater: number; isWhole: boolean } | undefined> {
    if (await this.isReady()) {
      const isWhole = await this.catchUp(filter);
      return this.inTurn(filter.subject, async (engine) => ({
        groups: await batchQueries().readGroups(engine, filter),
        sentLater: await batchQueries().countSentLater(engine, filter),
        isWhole,
      }));
    }
    if (!orList) return undefined;
    const groups: Group[] = [];
    for await (const status of this.list(filter))
      groups.push({
        state: status.state,
        outcome: deliverySummary(status).kind,
        hold: holdOn(status),
        count: 1,
        latest: Date.parse(status.recordedAt),
      });
    return { groups, sentLater: 0, isWhole: !this.index };
  }

  async batchNames(subject: string | undefined, limit: number): Promise<UsedName[]> {
    return this.index
      ? this.readWhole({ subject }, (engine) => batchQueries().readBatchNames(engine, subject, limit))
      : [];
  }

  /** None where there is no index. It fails while there is one that cannot say. */
  async correctionsOf(workflowIds: string[]): Promise<string[]> {
    if (!this.index) return [];
    await this.requireWhole();
    return [
      ...(await this.index.use((engine) => queries().correctionsOf(engine, workflowIds))).values(),
    ].flat();
  }

  /** For an answer that has no place to say that the index is still being built. */
  private async readWhole<Result>(filter: Filter, ask: (engine: Engine) => Promise<Result>): Promise<Result> {
    await this.requireWhole();
    await this.catchUp(filter);
    return this.inTurn(filter.subject, ask);
  }

  /** Workers fill a new index. With nothing to fill it from, it need not wait for the first. */
  private async hasWholeStore(): Promise<boolean> {
    const { index } = this.indexed;
    const unread = await index.unread();
    if (unread.length && (await holdsDeliveries(this.store))) return false;
    for (const part of unread) await index.markRead(part);
    return true;
  }

  /** Whether the index answers, and has the whole store. */
  async isReady(): Promise<boolean> {
    return (await this.ifAnswering(() => this.hasWholeStore())) === true;
  }

  /** How much of a subject's past the index holds. With no `patienceMs`, Temporal is not asked for what it lacks. */
  async findCoverage(subject: string, patienceMs?: number): Promise<Coverage> {
    if (!this.index) return 'none';
    const ask = (): Promise<boolean | undefined> =>
      this.ifAnswering(async (index) => (await this.hasWholeStore()) && !(await index.outdated()).length);
    let isFilled = await ask();
    // A worker that has just started fills a small index in a moment.
    for (
      const until = Date.now() + Math.min(patienceMs ?? 0, FILL_PATIENCE_MS);
      isFilled === false && Date.now() < until;
      isFilled = await ask()
    )
      await sleep(SECOND / 4);
    if (isFilled === undefined) {
      // Before the first worker there is no store, and so no index. Only Temporal can tell that from a lost volume,
      // and while that is away nothing can be recorded.
      const isUsed = async (): Promise<unknown> =>
        (await readStoreId(this.store)) ??
        (patienceMs && new TemporalStoreRegistry(this.client.temporal).read().catch(() => false));
      return (await isUsed().then(Boolean, () => true)) ? 'away' : 'unused';
    }
    const isCurrent = !patienceMs || (await this.catchUp({ subject }, patienceMs).catch(() => false));
    if (!isFilled) return 'unfinished';
    return isCurrent ? 'whole' : 'behind';
  }

  inTurn<Result>(subject = '', ask: (engine: Engine) => Promise<Result>): Promise<Result> {
    return this.limiter.withPlace(subject, 'queries', async () => this.indexed.index.use(ask));
  }

  private async ifAnswering<Result>(
    ask: (index: SearchIndex) => Promise<Result>,
  ): Promise<Result | undefined> {
    if (!this.index || Date.now() - this.hungAt < REST_MS) return undefined;
    const answer = await tryWithin(INDEX_PATIENCE_MS, ask(this.index));
    if (answer !== 'late') return answer;
    this.hungAt = Date.now();
    return undefined;
  }

  /** Writes the rows that are owed, and returns whether the index is then whole. */
  private async catchUp(filter: Filter, patienceMs = CATCH_UP_PATIENCE_MS): Promise<boolean> {
    const sources = this.indexed;
    const hasWholeStore = await this.hasWholeStore();
    this.catchingUp ??= new CatchUp(sources);
    const { startedAt, done } = this.catchingUp.start(filter);
    const answer = await tryWithin(
      startedAt + patienceMs - Date.now(),
      done.then(() => true),
    );
    return answer === true && hasWholeStore;
  }

  async close(): Promise<void> {
    await this.index?.close();
  }
}

/** Without `destinations` each is opened when a status needs it, and one whose secrets are not here counts as absent. */
export function openFinder(
  config: Config,
  {
    client,
    store,
    destinations,
    limiter = new Limiter(),
  }: { client: Z29cClient; store: Store; destinations?: Destinations; limiter?: Limiter },
): Finder {
  const opened = new Map<string, ReturnType<Destinations['get']>>();
  const get: RowSources['destinations']['get'] = (name) => {
    if (!opened.has(name))
      opened.set(
        name,
        openDestination(config, name).catch(() => undefined),
      );
    return opened.get(name) as ReturnType<Destinations['get']>;
  };
  const sources = {
    store,
    destinations: destinations ?? { get },
    describe: createDescriber(documentSettings(config)),
    runs: pacedRuns(new TemporalRunReader(client.temporal), limiter),
  };
  return new Finder(client, sources, openIndex(config, store), limiter);
}
