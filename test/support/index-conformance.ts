// What an index must do, whichever database holds it.
import { randomUUID } from 'node:crypto';
import { sql } from 'kysely';
import { MemoryStore } from '../../apps/testkit/memory-store';
import { contentOf } from '../../delivery/index/rows';
import { createDescriber } from '../../documents/describe';
import { parseCommand } from '../../protocol/command';
import { tally } from '../../protocol/figures';
import { effectKeyOf, workflowIdOf } from '../../protocol/identity';
import { presentStatus } from '../../protocol/present';
import { overallState } from '../../protocol/states';
import { firstSnapshot } from '../../protocol/view';
import { initialiseStore } from '../../store/identity';
import { readPage, readReviews, readTally } from '../../store/index/read';
import { readTagged } from '../../store/index/read-tagged';
import { MIGRATIONS, migrate } from '../../store/index/schema';
import { SearchIndex } from '../../store/index/search-index';
import { numberTag } from '../../store/index/tags';

const describeDocument = createDescriber();
const START = Date.parse('2026-11-01T00:00:00Z');
const HOUR = 3_600_000;

/** The row of an invoice with one step for each of `states`. */
export function invoiceRow(number: string, more: any = {}): any {
  const {
    subject = 'acme',
    key = `key-${randomUUID()}`,
    states = ['delivered'],
    hour = 0,
    revision = 4,
  } = more;
  const {
    customer = 'Example Customer',
    to = 'pay@example.com',
    filename,
    batch,
    corrects,
    reference,
  } = more;
  const data = {
    number,
    date: '2026-11-01',
    currency: 'EUR',
    customer: { name: customer },
    ...more.data,
    items: [{ unitPrice: '10' }],
  };
  const command = parseCommand({
    subject,
    key,
    document: { template: 'invoice', data, ...(filename && { filename }) },
    deliveries: states.map((_, index) => ({
      destination: ['mail', 'archive'][index],
      params: index ? {} : { to },
    })),
    ...(batch && { metadata: { batch } }),
    ...(corrects && { corrects }),
  });
  const workflowId = workflowIdOf(subject, key);
  const recordedAt = START + hour * HOUR;
  const first = firstSnapshot(command, recordedAt, HOUR);
  const at = new Date(recordedAt + (more.waitMs ?? 100)).toISOString();
  const steps = first.steps.map((step, index) => ({
    ...step,
    state: states[index],
    attempts: more.attempts ?? 1,
    hold: more.holds?.[index],
    ...(states[index] === 'delivered' && {
      receipt: {
        via: more.via ?? 'response',
        reference,
        contractVersion: 'none',
        at,
        generation: 1,
        partial: more.partial,
      },
    }),
  }));
  const snapshot = { ...first, steps, state: overallState({ steps, artifact: {} }) };
  const content = contentOf({ describe: describeDocument } as any, command);
  const identifiers = [
    workflowId,
    key,
    effectKeyOf(workflowId, 'mail', 1),
    ...(reference ? [reference] : []),
  ];
  return { workflowId, snapshot, revision, observedAt: 0, content, identifiers };
}

/** `newPlace` gives the settings of an index that does not exist yet. */
export function indexConformance(newPlace: () => any) {
  const opened: SearchIndex[] = [];
  afterEach(() => Promise.all(opened.splice(0).map((index) => index.close())));

  async function open(rows: any[] = []) {
    const [settings, store] = [await newPlace(), new MemoryStore()];
    const storeId = await initialiseStore(store);
    const another = (on = store) => opened[opened.push(new SearchIndex(settings, on)) - 1];
    const index = another();
    await index.write(rows);
    const page = (options: any = {}) =>
      index.use((engine) => readPage(engine, { subject: 'acme', order: 'recent', limit: 50, ...options }));
    const numbers = async (options: any = {}) =>
      (await page(typeof options === 'string' ? { q: options } : options)).deliveries.map(
        ({ document }) => document?.number,
      );
    return { index, another, page, numbers, storeId };
  }

  test('finds a delivery by each thing that a clerk may have, whatever its case and accents', async () => {
    const wanted = invoiceRow('RE-2026/1042', {
      key: 'Bestellung 77/B',
      customer: 'Müller & Søn Straßenbau',
      to: ['Zoë Ångström <zoe.angstrom@kunde.example>', 'second@kunde.example'],
      filename: 'Quartalsrechnung.pdf',
      reference: '<AbC.9f@relay.example>',
    });
    const { numbers, page } = await open([
      wanted,
      invoiceRow('RE-2026/1043'),
      invoiceRow('RE-2026/1042', { subject: 'other' }),
    ]);
    const effectKey = effectKeyOf(wanted.workflowId, 'mail', 1);
    for (const text of [
      ...['1042', '042', '42', 're-2026/1042', 'RE20261042', 'invoice 1042', '１０４２'],
      ...['muller', 'MÜLLER', 'Mu\u0308ller', 'son', 'strassenbau', 'STRAẞENBAU', 'ller & sø'],
      ...[
        'ZOE.ANGSTROM@kunde.example',
        'zoë',
        'second@',
        'quartalsrechnung.pdf',
        'bestellung 77/b',
        'bestell',
      ],
      ...[
        wanted.workflowId,
        wanted.workflowId.toUpperCase(),
        `https://z29c.example/deliveries/${wanted.workflowId}?x=1`,
      ],
      ...[effectKey, ` <${effectKey}@example.com> `, 'abc.9f@relay.example'],
    ])
      expect([text, await numbers(text)]).toEqual([text, ['RE-2026/1042']]);
    expect((await page({ q: '1042' })).deliveries[0]).toEqual({
      ...presentStatus(wanted.workflowId, wanted.snapshot),
      document: {
        title: 'Invoice',
        number: 'RE-2026/1042',
        customer: 'Müller & Søn Straßenbau',
        date: '2026-11-01',
        amount: '10.00',
        currency: 'EUR',
        recipients: ['Zoë Ångström <zoe.angstrom@kunde.example>', 'second@kunde.example'],
      },
    });
    for (const text of [wanted.workflowId, effectKey, 'muller'])
      expect(await numbers({ q: text, subject: 'other' })).toEqual([]);
  });

  test("finds a document in its customer's language, and a name as people type it", async () => {
    const { numbers } = await open([
      invoiceRow('RE-1', { customer: 'Müller-Lüdenscheidt', data: { locale: 'de-AT' }, hour: 1 }),
      invoiceRow('RE-2', { customer: 'Mueller', data: { locale: 'fr', type: 'credit-note' } }),
      invoiceRow('RE-3', { customer: "O'Brien & D’Arcy", data: { labels: { invoice: 'Fee note' } } }),
      invoiceRow('RE-4', { customer: 'Århus Søn' }),
    ]);
    for (const [text, ...found] of [
      ['Rechnung RE-1', 'RE-1'],
      ['Invoice RE-1', 'RE-1'],
      ['avoir', 'RE-2'],
      ['fee note', 'RE-3'],
      ['mueller', 'RE-1', 'RE-2'],
      ['MÜLLER', 'RE-1', 'RE-2'],
      ['müll', 'RE-1', 'RE-2'],
      ['muller', 'RE-1'],
      ['muellerluedenscheidt', 'RE-1'],
      ['obrien darcy', 'RE-3'],
      ['O’Brien', 'RE-3'],
      ['aarhus soen', 'RE-4'],
    ])
      expect([text, await numbers(text)]).toEqual([text, found]);
  });

  test('serves the rows of an earlier release, and lists them to be written again', async () => {
    const { index, storeId, numbers } = await open([invoiceRow('1')]);
    expect(await index.outdated()).toEqual([]);
    await index.use(async (engine) => {
      await sql`drop table z29c_index_outdated`.execute(engine.db);
      await sql`update z29c_index set version = 2`.execute(engine.db);
      await migrate(engine, storeId, MIGRATIONS.slice(0, 3));
    });
    const [first, ...others] = await index.outdated();
    await index.markRead(first);
    expect([await numbers(), others.length, await index.outdated()]).toEqual([['1'], 15, others]);
  });

  test('finds names in other scripts', async () => {
    const names = {
      1: 'ΟΔΥΣΣΕΎΣ Α.Ε.',
      2: 'ООО «Ёлка»',
      3: '株式会社山田商事',
      4: 'شَرِكة النور',
      5: 'İSTANBUL Işık',
    };
    const { numbers } = await open(
      Object.entries(names).map(([number, customer]) => invoiceRow(number, { customer })),
    );
    const queries = [
      ['οδυσσευς', '1'],
      ['οδυσ', '1'],
      ['елка', '2'],
      ['山田', '3'],
      ['山田商事', '3'],
      ['شركة', '4'],
      ['istanbul isik', '5'],
    ];
    for (const [text, number] of queries) expect([text, await numbers(text)]).toEqual([text, [number]]);
  });

  test('takes no typed text for syntax', async () => {
    const { numbers } = await open([
      invoiceRow('1', { customer: 'Cats OR Dogs', key: '%' }),
      invoiceRow('2', { customer: 'O\'Neil "100%" \u0000' }),
    ]);
    for (const text of [
      '_',
      '*',
      '"',
      "'",
      '\\',
      '()',
      'cats OR neil',
      'NOT cats',
      'words:cats',
      "'; drop table z29c_index; --",
      '\u0000',
      '\ud800',
    ])
      expect([text, await numbers(text)]).toEqual([text, []]);
    expect([await numbers('cats or'), await numbers('o\'neil "100%'), await numbers('%')]).toEqual([
      ['1'],
      ['2'],
      ['1'],
    ]);
  });

  test('puts whole matches before parts, and a random key matches no number', async () => {
    const { numbers, page } = await open([
      invoiceRow('1042', { hour: 1 }),
      invoiceRow('11042', { hour: 2 }),
      invoiceRow('10420', { hour: 3 }),
      invoiceRow('7', { key: '1042', hour: 0 }),
      invoiceRow('8', { key: '6f1b2c3d-1042-4abc-8def-001042abcdef' }),
    ]);
    const expected = ['7', '1042', '10420', '11042'];
    expect(await numbers('1042')).toEqual(expected);
    expect(await numbers('6F1B2C3D-1042-4abc-8def-001042abcdef')).toEqual(['8']);
    const paged: unknown[] = [];
    for (let cursor: any, more = true; more; more = Boolean(cursor)) {
      const { deliveries, next, total } = await page({ q: '1042', limit: 1, cursor, total: true });
      paged.push([deliveries[0].document?.number, total]);
      cursor = next;
    }
    expect(paged).toEqual(expected.map((number) => [number, 4]));
  });

  test('pages through rows of one instant, and through a word that thousands share', async () => {
    const rows = Array.from({ length: 2300 }, (_, n) =>
      invoiceRow(`N${n}`, { hour: n % 3, reference: 'OK' }),
    );
    const { page, numbers } = await open(rows);
    for (const options of [{ order: 'oldest' }, { q: 'example customer' }, { q: 'xampl' }, { q: 'ok' }]) {
      const seen: any[] = [];
      for (let cursor: any, more = true; more; more = Boolean(cursor)) {
        const { deliveries, next } = await page({ ...options, limit: 500, cursor });
        seen.push(...deliveries);
        cursor = next;
      }
      expect([seen.length, new Set(seen.map(({ workflowId }) => workflowId)).size]).toEqual([2300, 2300]);
      const times = seen.map(({ recordedAt }) => recordedAt);
      expect(times).toEqual(options.order ? times.toSorted() : times.toSorted().reverse());
    }
    expect(await numbers('customer n2299')).toEqual(['N2299']);
  });

  test('filters by date, state, destination, batch and attention', async () => {
    const { numbers } = await open([
      invoiceRow('fine', { hour: 1, batch: 'November' }),
      invoiceRow('refused', { hour: 2, states: ['failed', 'delivered'], batch: 'November' }),
      invoiceRow('unknown', { hour: 3, states: ['outcome-unknown', 'blocked'] }),
      invoiceRow('blocked', { hour: 4, states: ['blocked'] }),
      invoiceRow('waived', { hour: 5, states: ['waived'] }),
      invoiceRow('partial', { hour: 6, partial: true }),
      invoiceRow('sending', { hour: 7, states: ['sending'] }),
    ]);
    const found = (filter) => numbers({ order: 'oldest', ...filter });
    expect(await found({ attention: true })).toEqual(['refused', 'unknown', 'blocked', 'partial']);
    expect(await found({ from: START + 2 * HOUR, to: START + 4 * HOUR })).toEqual(['refused', 'unknown']);
    expect(await found({ destination: 'archive' })).toEqual(['refused', 'unknown']);
    expect(await found({ batch: 'November', q: 'ref' })).toEqual(['refused']);
    expect(await found({ state: 'blocked' })).toEqual(['blocked']);
    expect(await found({ state: 'blocked', blockedSteps: true })).toEqual(['unknown', 'blocked']);
    expect(await found({ state: 'blocked', blockedSteps: true, destination: 'mail' })).toEqual(['blocked']);
  });

  test('lists one row of work for a document, in whatever order its deliveries are written', async () => {
    const first = invoiceRow('first', { states: ['failed', 'delivered'] });
    const second = invoiceRow('second', { states: ['failed'], corrects: first.workflowId, hour: 1 });
    const third = invoiceRow('third', { corrects: second.workflowId, hour: 2 });
    const foreign = invoiceRow('foreign', { corrects: first.workflowId, subject: 'other', hour: 1 });
    const { index, another, page } = await open([first, foreign]);
    async function expectWork(...numbers: string[]) {
      const [listed, all] = [await page({ attention: true, total: true }), await page()];
      expect(listed.deliveries.map(({ document }) => document?.number)).toEqual(numbers);
      expect([listed.total, listed.deliveries]).toEqual([
        numbers.length,
        all.deliveries.filter(({ attention }) => attention),
      ]);
    }
    await expectWork('first');
    await index.write([third]);
    await expectWork('first');
    await index.write([second]);
    await expectWork();
    await index.write([{ ...first, revision: 5 }]);
    await expectWork();
    await index.write([{ workflowId: third.workflowId, erasedAt: new Date(START + 3 * HOUR).toISOString() }]);
    await expectWork('second');
    await index.write([], [second]);
    await expectWork('first');

    const writers = [index, another()];
    for (let round = 0; round < 10; round++) {
      const original = invoiceRow('original', { states: ['failed'] });
      const rows = [original, invoiceRow('correction', { corrects: original.workflowId, hour: 1 })];
      await Promise.all(rows.map((row, n) => writers[n].write([row])));
    }
    await expectWork('first');
  });

  test('lists what waits for approval whatever else it waits for, and upgrades the rows of 0.2.0', async () => {
    const corrected = invoiceRow('corrected', { states: ['failed'] });
    const kept = invoiceRow('kept', { hour: 2 });
    const [step] = kept.snapshot.steps;
    step.withdrawal = { state: 'failed', since: step.since, attempts: 1, effectKey: 'w' };
    const { index, numbers, storeId } = await open([
      corrected,
      invoiceRow('correction', { corrects: corrected.workflowId, hour: 1 }),
      kept,
      invoiceRow('cancelled', { states: ['cancelled'] }),
      invoiceRow('blocked', { hour: 3, states: ['blocked', 'waiting'], holds: [undefined, 'approval'] }),
      invoiceRow('unknown', {
        hour: 4,
        states: ['outcome-unknown', 'waiting'],
        holds: [undefined, 'approval'],
      }),
      invoiceRow('both', { hour: 5, states: ['waiting', 'waiting'], holds: ['paused', 'approval'] }),
      invoiceRow('paused', { states: ['waiting'], holds: ['paused'] }),
    ]);
    const answers = () =>
      Promise.all([{ attention: true }, { hold: 'approval' }, { hold: 'paused' }].map(numbers));
    const expected = [['unknown', 'blocked', 'kept'], ['both', 'unknown', 'blocked'], ['paused']];
    expect(await answers()).toEqual(expected);
    await index.use(async (engine) => {
      for (const statement of [
        'drop index z29c_index_by_hold',
        'alter table z29c_index_deliveries drop column hold',
        'alter table z29c_index_deliveries drop column "batchPart"',
        `update z29c_index_deliveries set attention = case when state in ('delivered', 'delivering') then 0 else 1 end`,
        'update z29c_index set version = 3',
      ])
        await sql.raw(statement).execute(engine.db);
      await migrate(engine, storeId);
    });
    expect(await answers()).toEqual(expected);
  });

  test('moves a row only forward, in whatever order and however often its writes come', async () => {
    const at = (revision, state, observedAt = 0) => ({
      ...invoiceRow('1', { key: 'one', states: [state], revision }),
      observedAt,
    });
    const { index, another, page } = await open();
    const state = async () => (await page()).deliveries.map(({ state }) => state);
    await index.write([at(2, 'blocked', 5)]);
    expect((await index.write([at(2, 'sending')])).size).toBe(0);
    await index.write([at(2, 'sending', 4)]);
    expect(await state()).toEqual(['blocked']);
    const writers = [index, another(), another()];
    await Promise.all(
      [3, 9, 4, 8, 5, 7].map((revision, n) =>
        writers[n % 3].write([at(revision, revision === 9 ? 'delivered' : 'sending')]),
      ),
    );
    expect(await state()).toEqual(['delivered']);
  });

  test('keeps what a row said of its document when a run that cannot read the store writes it', async () => {
    const row = invoiceRow('1042', { states: ['sending'], reference: 'r-1' });
    const { index, page } = await open([row]);
    await index.write([
      {
        ...row,
        content: undefined,
        identifiers: [],
        observedAt: 1,
        snapshot: { ...row.snapshot, state: 'blocked' },
      },
    ]);
    for (const q of ['1042', 'r-1'])
      expect((await page({ q })).deliveries).toMatchObject([
        { state: 'blocked', document: { number: '1042' } },
      ]);
  });

  test('keeps nothing of a command that was listed before it was refused', async () => {
    const tag = numberTag('acme', 'mail', 'invoice:1042');
    const listed = { ...invoiceRow('1042', { states: ['recorded'], revision: 0 }), identifiers: [tag] };
    const { index, page } = await open([listed]);
    expect((await page({ q: 'customer' })).deliveries).toHaveLength(1);
    const snapshot = { ...listed.snapshot, state: 'failed', digest: '', steps: [] };
    await index.write([{ ...listed, snapshot, content: undefined, identifiers: [], observedAt: 1 }]);
    expect((await page()).deliveries.map(({ state, document }) => [state, document])).toEqual([
      ['failed', undefined],
    ]);
    expect((await page({ q: 'customer' })).deliveries).toEqual([]);
    expect((await index.use((engine) => readTagged(engine, [tag], []))).size).toBe(0);
  });

  test("shows a stored delivery with its own document, not an earlier command's under its key", async () => {
    const listed = invoiceRow('1042', { states: ['recorded'], revision: 0 });
    const { index, page } = await open([listed]);
    const content = { document: { recipients: ['pay@example.com'] }, words: 'pay@example.com' };
    await index.write([{ ...listed, revision: 1, content }]);
    expect((await page()).deliveries[0].document).toEqual(content.document);
  });

  test('finds the rows of a tag, however many newer ones have failed, and none that was erased', async () => {
    const tag = numberTag('acme', 'mail', 'invoice:1');
    const [sent, erased, ...failed] = Array.from({ length: 30 }, (_, hour) => ({
      ...invoiceRow('1', { hour, states: [hour < 2 ? 'delivered' : 'failed'] }),
      identifiers: [tag],
    }));
    const { index } = await open([sent, erased, ...failed, invoiceRow('1')]);
    await index.write([{ workflowId: erased.workflowId, erasedAt: new Date().toISOString() }]);
    const found = await index.use((engine) => readTagged(engine, [tag, 'absent'], ['failed']));
    expect([...found.keys()]).toEqual([tag]);
    expect(found.get(tag)!.slice(0, 2)).toMatchObject(
      [sent, failed.at(-1)].map(({ workflowId }) => ({ workflowId })),
    );
  });

  test("lists a later release's row beside the others", async () => {
    const later = invoiceRow('2', { hour: 1 });
    const { page } = await open([invoiceRow('1'), { ...later, snapshot: { ...later.snapshot, v: 2 } }]);
    expect((await page()).deliveries).toMatchObject([
      { state: 'delivered', reason: expect.stringContaining('cannot read'), document: { number: '2' } },
      { steps: [{ state: 'delivered' }] },
    ]);
  });

  test('lets no late writer bring an erased row back, but lets its key be used again later', async () => {
    const row = invoiceRow('1042', { key: 'one', reference: 'r-1' });
    const { index, numbers } = await open([row]);
    await index.write([{ workflowId: row.workflowId, erasedAt: new Date(START + HOUR).toISOString() }]);
    await index.write([{ ...row, revision: 99, observedAt: Date.now() }]);
    await index.purge();
    for (const q of ['', '1042', 'r-1', row.workflowId])
      expect(await numbers({ q, subject: undefined })).toEqual([]);
    const everything = await index.use(({ db }) =>
      Promise.all(
        ['deliveries', 'steps', 'identifiers'].map(
          async (name) => (await sql.raw(`select * from z29c_index_${name}`).execute(db)).rows,
        ),
      ),
    );
    expect(everything).toEqual([
      [expect.objectContaining({ subject: '', words: '', snapshot: '', document: '{}' })],
      [],
      [],
    ]);
    await index.write([invoiceRow('2001', { key: 'one', hour: 1000 })]);
    expect(await numbers()).toEqual(['2001']);
  });

  test("links an original to its corrections, and to no other subject's", async () => {
    const original = invoiceRow('1');
    const corrects = original.workflowId;
    const [second, first] = [2, 1].map((hour) => invoiceRow(`1-${hour}`, { corrects, hour }));
    const { page } = await open([original, second, first, invoiceRow('x', { corrects, subject: 'other' })]);
    expect((await page({ q: corrects })).deliveries[0].correctedBy).toEqual([
      first.workflowId,
      second.workflowId,
    ]);
  });

  test('adds up the figures that the statuses themselves give', async () => {
    const states = [
      ['delivered'],
      ['delivered', 'failed'],
      ['outcome-unknown'],
      ['waived', 'delivered'],
      ['blocked'],
    ];
    const via = ['response', 'replay', 'lookup', 'manual'];
    const rows = Array.from({ length: 83 }, (_, n) =>
      invoiceRow(`${n}`, {
        hour: n,
        states: states[n % 5],
        via: via[n % 4],
        attempts: 1 + (n % 3),
        waitMs: (n * 7919) % 1000,
      }),
    );
    const { index } = await open([
      ...rows,
      invoiceRow('x', { subject: 'other', hour: 90, states: ['outcome-unknown'] }),
    ]);
    for (const hour of [0, 40, 81, 82, 99]) {
      const statuses = rows
        .slice(hour)
        .map(({ workflowId, snapshot }) => presentStatus(workflowId, snapshot));
      expect(
        await index.use((engine) => readTally(engine, { subject: 'acme', from: START + hour * HOUR })),
      ).toEqual(tally(statuses));
    }
    expect(await index.use((engine) => readReviews(engine, 'acme'))).toEqual({
      open: 17,
      oldestSince: rows[2].snapshot.recordedAt,
    });
    expect((await index.use((engine) => readReviews(engine))).open).toBe(18);
  });

  test('is made once by processes that start together, and is new again after it was deleted', async () => {
    const { index, another, numbers } = await open();
    const all = [index, another(), another(), another()];
    const unread = await Promise.all(all.map((each) => each.unread()));
    expect(new Set(unread.flat().map(({ token }) => token)).size).toBe(1);
    await index.write([invoiceRow('1')]);

    await another().drop();
    await index.unread().catch(() => {});
    // Whoever was reading a part for the index that is gone has not read it for this one.
    await index.markRead(unread[0][0]);
    expect([await numbers(), (await index.unread()).length]).toEqual([[], 16]);
  });

  test('migrates in one step or not at all, keeps its rows, and refuses a later version', async () => {
    const { index, another, numbers, storeId } = await open([invoiceRow('1')]);
    const add = () => ['alter table z29c_index_deliveries add column later text'];
    const upgrade = (...more) => index.use((engine) => migrate(engine, storeId, [...MIGRATIONS, ...more]));
    await expect(upgrade(add, () => ['not sql'])).rejects.toThrow('syntax');
    expect(await numbers()).toEqual(['1']);
    await upgrade(add);
    await upgrade(add);
    expect(await numbers()).toEqual(['1']);
    await expect(another().unread()).rejects.toThrow('a later release');
  });

  test('serves no other store than the one that it was made from', async () => {
    const { another } = await open([invoiceRow('1')]);
    const other = new MemoryStore();
    await expect(another(other).unread()).rejects.toThrow('not mounted');
    await initialiseStore(other);
    await expect(another(other).write([invoiceRow('2')])).rejects.toThrow('made from another store');
  });
}
