import { MemoryStore } from '../../apps/testkit/memory-store';
import { batchTerms, holdsAfter, isPaused, partsOf } from '../../protocol/rules/batch-log';
import { controlBatch, readBatchLog, waitingDigest } from '../../store/batch-log';
import { BatchRows, expireBatchRows } from '../../store/batch-rows';
import { batchLogs } from '../../store/layout';
import { noteOpenRun, readLiveParts } from '../../store/waiting-rows';
import { collect } from '../support/waiting';

const DAY = 86_400_000;
const iso = (time) => new Date(time).toISOString();
const BATCH = { subject: 'acme', name: 'invoices.csv' };

/** Entry n is written at the time 10 n + 10. */
const logOf = (...entries: any[]): any[] =>
  entries.map((entry, index) => ({
    at: iso(index * 10 + 10),
    ...(typeof entry === 'string' ? { type: 'action', action: { action: entry, author: 'Ben' } } : entry),
  }));
const add = (more = {}) => ({ type: 'add', hold: false, author: 'Ana', ...more });
const recordedAt = (time, more = {}) => ({ recordedAt: iso(time), ...more });

test('a cancellation covers only what came before it, and lifts a pause', () => {
  const log = logOf(add(), 'pause', 'cancel', add());
  const cancelled = [{ batchPart: 0 }, { batchPart: 3 }].map(
    (part) => batchTerms(log, recordedAt(99, part)).cancelledBy,
  );
  expect(cancelled).toEqual(['Ben', undefined]);
  expect([29, 30, 31].map((time) => batchTerms(log, recordedAt(time)).cancelledBy)).toEqual([
    'Ben',
    'Ben',
    undefined,
  ]);
  expect([isPaused(log.slice(0, 2)), isPaused(log)]).toEqual([true, false]);
});

test("last month's approval does not cover this month's rows", () => {
  const log = logOf(add({ hold: true }), 'approve', { type: 'end', part: 0 }, add({ hold: true }));
  expect(batchTerms(log, recordedAt(99, { batchPart: 0 }))).toMatchObject({
    held: true,
    approval: { author: 'Ben' },
  });
  expect(partsOf(log)[1]).toMatchObject({ position: 3, run: 2, held: true, approval: undefined });
});

test('an action that names a run covers its rows, and what was recorded by itself in its time, and nothing else', () => {
  const onRun = (action, run, more = {}) => ({
    type: 'action',
    action: { action, run, author: 'Ben', ...more },
  });
  const members = [
    recordedAt(99, { batchPart: 0 }),
    recordedAt(15),
    recordedAt(99, { batchPart: 1 }),
    recordedAt(25),
  ];
  const after = (...actions) =>
    members.map((member) => batchTerms(logOf(add({ hold: true }), add(), ...actions), member));
  expect(after(onRun('pause', 1)).map(({ paused }) => paused)).toEqual([true, true, false, false]);
  expect(after('pause', onRun('resume', 1)).map(({ paused }) => paused)).toEqual([false, false, true, true]);
  expect(after(onRun('cancel', 2)).map(({ cancelledBy }) => cancelledBy)).toEqual([
    undefined,
    undefined,
    'Ben',
    'Ben',
  ]);
  expect(after(onRun('approve', 2)).map(({ approval }) => Boolean(approval))).toEqual([
    false,
    false,
    true,
    false,
  ]);
  expect(after(onRun('schedule', 1, { notBefore: iso(500) })).map(({ notBefore }) => notBefore)).toEqual([
    iso(500),
    iso(500),
    undefined,
    undefined,
  ]);
  const isNewcomerHeld = (action) => holdsAfter(logOf(add({ hold: true }), add(), action)).held;
  expect([onRun('approve', 2), onRun('cancel', 2), onRun('cancel', 1)].map(isNewcomerHeld)).toEqual([
    true,
    true,
    false,
  ]);
});

test('the digest of stored rows approves no row of a run that recorded its own', () => {
  const member = recordedAt(15, { batchPart: 0, batchBegunAt: iso(11) });
  expect(batchTerms(logOf(add({ direct: true }), 'approve'), member).approval).toBeUndefined();
  // Nor is such a row stopped by a restored store that has lost its entry.
  expect(batchTerms([], member)).toMatchObject({ run: 0, held: false });
});

test('a delivery that joins a held or scheduled batch waits with it', () => {
  const log = logOf(add({ hold: true, notBefore: iso(500) }));
  expect(batchTerms(log, recordedAt(11))).toMatchObject({ held: true, notBefore: iso(500) });
  expect(batchTerms(log, recordedAt(9))).toMatchObject({ held: false, notBefore: undefined });
});

test('a later, earlier time does not let a newcomer go before rows that are scheduled', () => {
  const log = logOf(add({ notBefore: iso(900) }), add({ notBefore: iso(500) }));
  expect(
    [recordedAt(99), recordedAt(99, { batchPart: 1 })].map((member) => batchTerms(log, member).notBefore),
  ).toEqual([iso(900), iso(500)]);
});

test('a cancellation covers the rows of a `z29c batch` that had begun by then', () =>
  expect(
    [5, 15].map(
      (time) => batchTerms(logOf('cancel'), recordedAt(99, { batchBegunAt: iso(time) })).cancelledBy,
    ),
  ).toEqual(['Ben', undefined]));

test("an approval covers neither the approver's own delivery nor one that they had not seen", async () => {
  const now = Date.now();
  async function covered(more) {
    const { log } = await withPart(new MemoryStore(), { hold: true });
    const digest = 'digest' in more ? waitingDigest(log.parts) : undefined;
    await controlBatch(
      log,
      { action: 'approve', key: 'k', author: 'Ben', ...more, digest },
      'ticket',
      now + 9000,
    );
    const members = [
      recordedAt(now - 1000),
      recordedAt(now + 4000),
      recordedAt(now + 4000, { sender: 'Ben' }),
      recordedAt(now + 6000),
    ];
    return members.map((member) => Boolean(batchTerms(log.entries, member).approval));
  }
  expect(await covered({})).toEqual([false, true, false, true]);
  expect(await covered({ digest: true, seenAt: iso(now + 5000) })).toEqual([false, true, false, false]);
  expect(await covered({ digest: true })).toEqual([false, false, false, false]);
});

test('a log that has lost the entry of a row stops it', () =>
  expect(() => batchTerms([], recordedAt(1, { batchPart: 0 }))).toThrow('lost entries'));

async function withPart(store, more = {}) {
  const log = await readBatchLog(store, BATCH);
  const rows = new BatchRows(store, BATCH.subject);
  await rows.writeChunk(0, [], ['{}']);
  const part = {
    ticket: rows.id,
    key: rows.id,
    requestDigest: '',
    rows: rows.id,
    digest: rows.id,
    chunks: 1,
    documents: 1,
    expected: {},
    totals: {},
  };
  await log.tryAppend(add({ ...part, ...more }) as any, Date.now());
  return { log, rows };
}

test('actions that race are each on record once, and a key keeps its first verdict', async () => {
  const store = new MemoryStore();
  const { log } = await withPart(store, { hold: true });
  const act = async (action, ticket = 'first') =>
    controlBatch(await readBatchLog(store, BATCH), { author: 'Ben', ...action }, ticket, 0);
  const pause = { action: 'pause', key: 'a' };
  const verdicts = await Promise.all([act(pause, '1'), act(pause, '2'), act({ action: 'resume', key: 'b' })]);
  expect(verdicts.map(({ status }) => status).sort()).toEqual(['already-applied', 'applied', 'applied']);
  expect(await act({ ...pause, action: 'cancel' })).toMatchObject({ status: 'key-conflict' });

  const seen = { action: 'approve', key: 'c', digest: waitingDigest(log.parts) };
  expect(await act({ ...seen, key: 'own', author: 'Ana' })).toMatchObject({
    status: 'rejected',
    reason: expect.stringContaining('another person'),
  });
  await withPart(store);
  expect(await act(seen)).toMatchObject({
    status: 'rejected',
    reason: expect.stringContaining('Other rows'),
  });
  expect((await log.refresh()).entries).toHaveLength(6);
  expect(log.parts.map(({ approval }) => approval)).toEqual([undefined, undefined]);
});

test('a log that was erased and begun again is not taken for the one that was remembered', async () => {
  const store = new MemoryStore();
  const act = async (action) =>
    controlBatch(await readBatchLog(store, BATCH), { action, key: action, author: 'Ben' }, action, 0);
  await act('resume');
  await store.delete(batchLogs('acme'));
  await act('pause');
  expect(isPaused((await readBatchLog(store, BATCH)).entries)).toBe(true);
});

test('the sweep keeps the rows of an open part, and drops the others in their time', async () => {
  const store = new MemoryStore();
  const [ended, open] = [await withPart(store), await withPart(store)];
  await open.log.tryAppend({ type: 'end', part: 0, counts: {}, ticket: 'end' }, Date.now());
  const orphan = new BatchRows(store, 'acme');
  await orphan.writeChunk(0, [], ['{}']);
  async function after(days) {
    await expireBatchRows(store, () => 400 * DAY, Date.now() + days * DAY);
    return Promise.all(
      [open.rows.commands(0), ended.rows.commands(0), ended.rows.manifest(0), orphan.commands(0)].map(
        async (read) => Boolean(await read),
      ),
    );
  }
  expect(await after(1)).toEqual([true, false, true, true]);
  expect(await after(9)).toEqual([true, false, true, false]);
  expect(await after(401)).toEqual([true, false, false, false]);
});

test('open runs are found by their notes, also one that was stored before there were any', async () => {
  const store = new MemoryStore();
  const live = async () => (await collect(readLiveParts(store, 'acme'))).map(({ run }) => run);
  const { log, rows } = await withPart(store);
  expect(await live()).toEqual([1]);
  await noteOpenRun(store, { subject: 'acme', name: 'other.csv' });
  expect(await live()).toEqual([1]);

  await log.endPart(0, {}, 'end', Date.now());
  await rows.deleteCommands();
  const get = jest.spyOn(store, 'get');
  expect(await live()).toEqual([]);
  expect(get.mock.calls.filter(([key]) => key.startsWith('batches/'))).toEqual([]);
});
