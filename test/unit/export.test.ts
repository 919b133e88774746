import { mkdtempSync, readdirSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { NOTES } from '../../apps/service/export/delivery';
import { exportDeliveries } from '../../apps/service/export/export';
import { MemoryStore } from '../../apps/testkit/memory-store';
import { loadDelivery } from '../../delivery/load';
import { effectKeyOf } from '../../protocol/identity';
import { presentStatus } from '../../protocol/present';
import { readEvidence } from '../../store/evidence';
import {
  artifactKey,
  deliveryPrefix,
  documentKey,
  entryKey,
  intentKey,
  journalStem,
} from '../../store/layout';
import { encodeRecord, writeTombstone } from '../../store/records';
import { AT, CLAIM, deliveryFiles, outcome, rowsOf, unpack } from '../support/exports';

const directory = mkdtempSync(join(tmpdir(), 'z29c-exports-'));
afterAll(() => rmSync(directory, { recursive: true }));

let store: MemoryStore;
beforeEach(() => {
  store = new MemoryStore();
});

/** Stores a delivery, and returns its status. */
async function add(key: string, { document, ...more }: any = {}): Promise<any> {
  const { workflowId, files } = deliveryFiles(key, more);
  for (const [name, bytes] of files) await store.putIfAbsent(name, bytes);
  const stored: any = await loadDelivery({ store, destinations: { get: async () => undefined } }, workflowId);
  return { ...presentStatus(workflowId, stored.snapshot), document };
}
async function* each(statuses) {
  yield* statuses;
}
const csvOf = (...statuses) => buffer(exportDeliveries('csv', each(statuses), store).stream);
async function zipOf(...statuses) {
  const { stream, summary } = exportDeliveries('zip', each(statuses), store);
  writeFileSync(join(directory, 'export.zip'), await buffer(stream));
  return { ...unpack(join(directory, 'export.zip')), summary };
}
async function replace(key: string, text: string) {
  await store.delete(key);
  await store.putIfAbsent(key, Buffer.from(text));
}
const decision = (action, fields) => ({
  type: 'decision',
  action: { action, key: action, author: 'Ben', ...fields },
});

describe('the CSV', () => {
  test('gives a fallback an amount only if it went', async () => {
    const status = await add('with-fallback', { document: { amount: '119.00' } });
    const [first] = status.steps;
    const withFallback = (state) => ({
      ...status,
      steps: [first, { ...first, id: 'post', fallbackFor: first.id, state, receipt: undefined }],
    });
    const rows = rowsOf(await csvOf(withFallback('standby'), withFallback('sending')));
    expect(rows.map(({ amount }) => amount)).toEqual(['119.00', '', '119.00', '119.00']);
  });

  test('names every recipient, and marks those that the relay refused', async () => {
    const to = ['a@example.com', 'b@example.com', 'c@example.com', 'Dé <d@Bücher.example>'];
    const refused = ['d@xn--bcher-kva.example', 'f@example.com'].map((address) => ({
      address,
      reply: '550 No',
    }));
    const journal = [CLAIM, outcome({ partial: true, details: { refused } })];
    const status = await add('k', {
      params: { to, cc: 'e@example.com', bcc: ['f@example.com', ''] },
      journal,
    });
    expect(rowsOf(await csvOf(status))).toMatchObject([
      {
        recipients: `${to.join('; ')} (refused); e@example.com (cc); f@example.com (bcc, refused)`,
        refused: 'd@xn--bcher-kva.example: 550 No; f@example.com: 550 No',
        outcome: 'Partly delivered',
      },
    ]);
  });

  test("keeps users' text from being a formula, and a credit a number", async () => {
    const document = { title: '=1+1', number: '-5', customer: 'Müller, "A";@SUM(1)', amount: '-12.50' };
    const journal = [CLAIM, outcome({ reference: '+1\n=2' })];
    const csv = await csvOf(
      await add('@k', { document, journal }),
      await add('k', { document: { amount: '-1+2' } }),
    );
    expect(rowsOf(csv)).toMatchObject([
      {
        key: "'@k",
        title: "'=1+1",
        number: "'-5",
        customer: `Müller, "A";'@SUM(1)`,
        amount: '-12.50',
        reference: "'+1\n'=2",
      },
      { amount: "'-1+2" },
    ]);
    expect(csv.toString()).toMatch(/^\ufeffkey,[^\n]*\r\n.*\r\n$/s);
  });

  test('shows a second copy, and one that may exist', async () => {
    const again = [
      CLAIM,
      decision('authorize-duplicate', { stepRevision: 2, residualRisk: 'Two' }),
      { ...CLAIM, generation: 2 },
    ];
    const perhaps = await add('perhaps', { journal: [...again, outcome({ reference: 'second' }, 2)] });
    const twice = await add('twice', {
      journal: [...again, outcome({ reference: 'late' }), outcome({ reference: 'second' }, 2)],
    });
    const keyOf = ({ workflowId }, generation) => effectKeyOf(workflowId, 'mail', generation);
    expect(rowsOf(await csvOf(perhaps, twice))).toMatchObject([
      { outcome: 'Delivered, possibly twice', effectKey: keyOf(perhaps, 2), keysInDoubt: keyOf(perhaps, 1) },
      {
        outcome: 'Delivered more than once',
        reference: 'late',
        effectKey: keyOf(twice, 1),
        duplicates: 'second',
      },
    ]);
  });
});

describe('the ZIP', () => {
  test('gives each document a name of its own that any disk takes', async () => {
    const filenames = [
      'Invoice.pdf',
      'Invoice.pdf',
      'INVOICE.pdf',
      'CON.pdf',
      'Müller 請求書.pdf',
      `${'長'.repeat(83)}.pdf`,
    ];
    const statuses: any[] = [];
    for (const [n, filename] of filenames.entries()) statuses.push(await add(`k${n}`, { filename }));
    statuses.push(await add('path', { document: { title: '../..\\a:b*\u202e\n', number: '1/2?' } }));
    const { names, rows, read, summary } = await zipOf(...statuses);
    expect(rows.map(({ documentFile }) => documentFile)).toEqual(
      ['Invoice', 'Invoice', 'INVOICE', 'CON', 'Müller 請求書', '長'.repeat(26), '..-..-a-b- 1-2-'].map(
        (title, n) => `documents/2026-12-01 ${title} ${statuses[n].workflowId}.pdf`,
      ),
    );
    for (const { key, workflowId, documentFile, evidenceFile } of rows) {
      expect(read(documentFile).toString()).toBe(`%PDF-1.7 ${key}`);
      expect(JSON.parse(read(evidenceFile).toString())).toEqual(await readEvidence(store, workflowId));
    }
    expect(names).toHaveLength(15);
    expect(summary).toEqual({ deliveries: 7, rows: 7, documents: 7, notes: {} });
  });

  test('of nothing still opens and verifies', async () => {
    expect(await zipOf()).toMatchObject({ names: ['deliveries.csv'], rows: [] });
  });

  const pdfOf = ({ workflowId, artifact }) => documentKey(workflowId, artifact.digest);
  const entryOf = ({ workflowId }, position) => entryKey(journalStem(workflowId, 'mail'), position);
  const notAClaim = JSON.stringify({ v: 1, at: AT, by: 'w', ...outcome({}, 7) });
  const late = encodeRecord({ v: 1, at: AT, by: 'w', ...decision('cancel', {}) });
  test.each<[string, string, (status: any) => unknown, string[]]>([
    ['document-missing', 'a lost document', (status) => store.delete(pdfOf(status)), ['evidence']],
    ['document-damaged', 'changed bytes', (status) => replace(pdfOf(status), '%PDF-1.7 x'), ['evidence']],
    ['records-missing', 'a lost folder', ({ workflowId }) => store.delete(deliveryPrefix(workflowId)), []],
    [
      'records-missing',
      'a lost receipt',
      (status) => store.delete(entryOf(status, 1)),
      ['document', 'evidence'],
    ],
    [
      'records-missing',
      'a lost lineage',
      ({ workflowId }) => store.delete(artifactKey(workflowId)),
      ['document', 'evidence'],
    ],
    [
      'records-damaged',
      'a damaged intent',
      ({ workflowId }) => replace(intentKey(workflowId), '{'),
      ['document'],
    ],
    ['records-damaged', 'a damaged entry', (status) => replace(entryOf(status, 1), '{'), ['document']],
    [
      'records-damaged',
      'a journal that makes no sense',
      (status) => replace(entryOf(status, 1), notAClaim),
      ['document'],
    ],
    [
      'records-missing',
      "another subject's records",
      (status) => Object.assign(status, { subject: 'other' }),
      [],
    ],
    [
      'moved-on',
      'a later entry',
      (status) => store.putIfAbsent(entryOf(status, 2), late),
      ['document', 'evidence'],
    ],
  ])('notes %s for %s, and goes on', async (note, _, harm, kept) => {
    const [harmed, whole] = [await add('harmed'), await add('whole')];
    await harm(harmed);
    const { rows, names, summary } = await zipOf(harmed, whole);
    expect(rows).toMatchObject([
      { key: 'harmed', outcome: 'Delivered', note: NOTES[note] },
      { key: 'whole', note: '' },
    ]);
    expect(['document', 'evidence'].filter((kind) => rows[0][`${kind}File`])).toEqual(kept);
    expect(names).toHaveLength(3 + kept.length);
    expect(summary.notes).toEqual({ [note]: 1 });
  });

  test('tells a document that is still to come from one that never will', async () => {
    const seal = { type: 'seal', state: 'failed', reason: { code: 'invalid-data' } };
    const statuses = [
      await add('soon', { made: false, journal: [] }),
      await add('never', { made: false, journal: [seal] }),
    ];
    expect((await zipOf(...statuses)).rows).toMatchObject([
      { documentFile: '', note: NOTES['not-made-yet'] },
      { documentFile: '', note: NOTES['never-made'], outcome: 'Failed' },
    ]);
  });

  test('holds nothing personal of a delivery whose erasure began after it was listed', async () => {
    const status = await add('secret', {
      document: { customer: 'Secret' },
      params: { to: 'secret@example.com' },
    });
    await writeTombstone(store, status.workflowId, { v: 1, digest: status.digest, erasedAt: AT });
    const { names, rows, read } = await zipOf(status);
    expect(names).toEqual(['deliveries.csv']);
    expect(rows).toMatchObject([{ workflowId: status.workflowId, outcome: 'Erased', note: NOTES.erased }]);
    expect(read('deliveries.csv').toString()).not.toMatch(/secret/i);
  });
});

describe.each(['csv', 'zip'] as const)('an endless %s', (format) => {
  async function start() {
    const status = await add('k');
    const source = { read: 0, closed: false };
    async function* statuses() {
      try {
        for (; ; source.read++) yield status;
      } finally {
        source.closed = true;
      }
    }
    return { source, ...exportDeliveries(format, statuses(), store) };
  }

  test('waits for its reader, and leaves nothing open when that goes away', async () => {
    // Only files with no name, since an earlier test's sockets close when they like.
    const isNameless = (descriptor: string) => {
      const stats = statSync(`/dev/fd/${descriptor}`, { throwIfNoEntry: false });
      return stats?.isFile() && stats.nlink === 0;
    };
    const descriptors = () => readdirSync('/dev/fd').filter(isNameless).length;
    const before = descriptors();
    const { source, stream } = await start();
    await new Promise((resolve) => stream.once('readable', resolve));
    const read = source.read;
    await sleep(200);
    expect(source).toEqual({ read, closed: false });
    expect(descriptors() - before).toBe(format === 'zip' ? 3 : 0);
    await new Promise((resolve) => stream.destroy().once('close', resolve));
    expect([source.closed, descriptors()]).toEqual([true, before]);
  });

  test('lets other work run, and fails when the store goes away', async () => {
    const { stream } = await start();
    setTimeout(() => {
      store.get = () => Promise.reject(new Error('the disk is away'));
    }, 20);
    await expect(buffer(stream)).rejects.toThrow('the disk is away');
  });
});
