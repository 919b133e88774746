// Reads every record of the store, a few at a time, and names those that are damaged or missing. It writes nothing.
import { setTimeout as sleep } from 'node:timers/promises';
import pMap from 'p-map';
import { z } from 'zod';
import { SECOND } from '../../protocol/duration';
import { effectKeyOf } from '../../protocol/identity';
import { batchLabels, openRun } from '../../protocol/stored/approvals';
import { checkpoint, lostDelivery } from '../../protocol/stored/restore';
import * as v1 from '../../protocol/stored/v1';
import * as v2 from '../../protocol/stored/v2';
import { secretRecord } from '../gateway-secret';
import { readSeen, readSeenInShard, type Seen } from '../index/read-seen';
import type { SearchIndex } from '../index/search-index';
import {
  batchLogs,
  deliveryPrefix,
  deliveryShard,
  IDENTITY_KEY,
  intentKey,
  lostPrefix,
  reportKeyOf,
  SHARDS,
  tombstoneKey,
  workflowIdIn,
} from '../layout';
import { shortId } from '../lost-deliveries';
import { noteSchema } from '../owed-rows';
import { DamagedRecordError } from '../records';
import type { Store } from '../store';
import { holderRecord } from '../token-holders';
import { inspectBatch } from './batch';
import { inspectDelivery } from './delivery';
import { type Fault, Inspection, listKeys } from './inspection';

const PAGE = 200;
const AT_ONCE = 8;
/** A batch has no tombstone, so what looks lost must stay so for this long. An erasure gets on in the meantime. */
const ERASURE_MS = 3 * SECOND;

const versioned = z.object({ v: z.int() });

/** The records that stand alone, by their keys. */
const SCHEMAS: [RegExp, z.ZodType][] = [
  [/^tombstones\//, v1.tombstone],
  [/^checkpoints\//, checkpoint],
  [/^restores\//, lostDelivery],
  [/^mailboxes\//, v2.mailboxCursor],
  [/^sealed\//, v2.sealedValue],
  [/^owed-rows\//, noteSchema],
  [/^token-holders\//, holderRecord],
  [/^(sign-outs|event-signatures)\//, versioned],
  [/^batch-rows\/\w+\/open\//, openRun],
  [/^batch-rows\/.+\/manifest\//, v2.batchManifest],
  [/^batch-rows\/.+\/results\//, v2.batchResult],
  [/^batch-rows\/.+\/labels\//, batchLabels],
  [/^batch-rows\/.+\/data\/warnings/, v2.batchWarnings],
  [/^batch-rows\/.+\/data\//, v2.batchCommands],
];
const FOLDERS = [
  'tombstones',
  'report-keys',
  'uploads',
  'batch-rows',
  'checkpoints',
  'restores',
  'mailboxes',
  'sealed',
  'owed-rows',
  'token-holders',
  'sign-outs',
  'event-signatures',
];

/** How often `onStep` is called. */
export const VERIFY_STEPS = SHARDS.length + FOLDERS.length + 2;

async function inspectAlone(inspection: Inspection, key: string): Promise<void> {
  if (/[0-9a-f]{64}(\.bin|\/[\d-]+\.pdf)$/.test(key)) return inspection.readFile(key);
  if (!key.endsWith('.json')) return;
  if (key.startsWith('report-keys/')) {
    const record = await inspection.read(key, v2.reportKey);
    if (record && reportKeyOf(effectKeyOf(record.workflowId, record.stepId, record.generation)) !== key)
      inspection.note(key, 'damaged', 'it names a step that does not have its key');
  }
  const schema = SCHEMAS.find(([pattern]) => pattern.test(key))?.[1];
  if (schema) await inspection.read(key, schema);
}

async function* paginate<Item>(items: AsyncIterable<Item>): AsyncIterable<Item[]> {
  const page: Item[] = [];
  for await (const item of items) if (page.push(item) === PAGE) yield page.splice(0);
  if (page.length) yield page;
}

/** Each store lists a folder's keys together. If one did not, a second look would still keep a false fault out. */
async function* group(
  keys: AsyncIterable<string>,
  findName: (key: string) => string | undefined,
): AsyncIterable<[string, string[]]> {
  let current: [string, string[]] | undefined;
  for await (const key of keys) {
    const name = findName(key);
    if (!name) continue;
    if (current && current[0] !== name) yield current;
    if (current?.[0] !== name) current = [name, []];
    current[1].push(key);
  }
  if (current) yield current;
}

export interface Verification {
  records: number;
  bytes: number;
  faults: Fault[];
}

class Verifier {
  records = 0;
  bytes = 0;
  readonly faults = new Map<string, Fault>();

  constructor(
    private readonly store: Store,
    private readonly index?: SearchIndex,
  ) {}

  async look(work: (inspection: Inspection) => Promise<unknown>): Promise<Inspection> {
    const inspection = new Inspection(this.store);
    await work(inspection);
    return inspection;
  }

  take({ sizes, faults }: Inspection): void {
    this.records += sizes.size;
    for (const size of sizes.values()) this.bytes += size;
    for (const [key, fault] of faults) this.faults.set(key, fault);
  }

  private async delivery(workflowId: string, listed: string[], seen?: Seen): Promise<void> {
    let inspection = await this.look((each) => inspectDelivery(each, workflowId, listed, seen));
    if (inspection.faults.size) {
      const again = await listKeys(this.store, deliveryPrefix(workflowId));
      // An accepted restore knows what it has lost, and a worker puts that into the journals when it next reads them.
      const isRestored = (await listKeys(this.store, lostPrefix(shortId(workflowId)))).length > 0;
      inspection = await this.look((each) =>
        inspectDelivery(each, workflowId, again, isRestored ? undefined : seen),
      );
      // Last, since an erasure writes it before it deletes anything.
      if (await this.store.get(tombstoneKey(workflowId))) return;
    }
    this.take(inspection);
  }

  async shard(shard: string): Promise<void> {
    const { store, index } = this;
    for await (const page of paginate(group(store.list(deliveryShard(shard)), workflowIdIn))) {
      const ids = page.map(([workflowId]) => workflowId);
      const seen = await index?.use((engine) => readSeen(engine, ids));
      await pMap(page, ([workflowId, listed]) => this.delivery(workflowId, listed, seen?.get(workflowId)), {
        concurrency: AT_ONCE,
      });
    }
    // Those of which nothing is left to list.
    for (let after: string | undefined = ''; index && after !== undefined; ) {
      const from: string = after;
      const seen = await index.use((engine) => readSeenInShard(engine, shard, from, PAGE));
      const findLost = async ([workflowId, row]: [string, Seen]): Promise<unknown> =>
        this.faults.has(intentKey(workflowId)) ||
        (await store.get(intentKey(workflowId))) ||
        this.delivery(workflowId, [], row);
      await pMap(seen, findLost, { concurrency: AT_ONCE });
      after = [...seen.keys()][PAGE - 1];
    }
  }

  async batch(stem: string, listed: string[]): Promise<void> {
    let [inspection, before] = [await this.look((each) => inspectBatch(each, stem, listed)), ''];
    const describe = ({ faults }: Inspection): string => [...faults.keys()].join();
    while (describe(inspection) && describe(inspection) !== before) {
      before = describe(inspection);
      await sleep(ERASURE_MS);
      const again = await listKeys(this.store, stem);
      inspection = await this.look((each) => inspectBatch(each, stem, again));
    }
    this.take(inspection);
  }
}

/** With an `index`, it also finds what has gone without a trace in the store. Workers may write and erase meanwhile. */
export async function verifyRecords(
  store: Store,
  index?: SearchIndex,
  onStep = (): void => {},
): Promise<Verification> {
  const verifier = new Verifier(store, index);
  const result = (): Verification => ({
    records: verifier.records,
    bytes: verifier.bytes,
    faults: [...verifier.faults.values()].sort((a, b) => (a.key < b.key ? -1 : 1)),
  });
  try {
    const because = 'every store that a worker has used has one. Is the volume mounted?';
    verifier.take(await verifier.look((each) => each.read(IDENTITY_KEY, v1.identity, because)));
  } catch (error) {
    if (!(error instanceof DamagedRecordError)) throw error;
    const detail = `${error.flaw}. Nothing else can be read until it is restored`;
    return { ...result(), faults: [{ key: IDENTITY_KEY, problem: 'damaged', detail }] };
  }
  verifier.take(await verifier.look((each) => each.read('gateway-secret.json', secretRecord)));
  onStep();
  for (const shard of SHARDS) {
    await verifier.shard(shard);
    onStep();
  }
  for await (const page of paginate(
    group(store.list(batchLogs()), (key) => /^.+\/batch-\w+\//.exec(key)?.[0]),
  ))
    await pMap(page, ([stem, listed]) => verifier.batch(stem, listed), { concurrency: AT_ONCE });
  onStep();
  for (const folder of FOLDERS) {
    for await (const keys of paginate(store.list(`${folder}/`)))
      verifier.take(
        await verifier.look((each) => pMap(keys, (key) => inspectAlone(each, key), { concurrency: AT_ONCE })),
      );
    onStep();
  }
  return result();
}
