import fs, { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { systemClock } from '../../protocol/clock';
import { claimsInDoubt } from '../../protocol/rules/ledger';
import { DirectoryStore } from '../../store/directory-store';
import { Journal } from '../../store/journal';

jest.mock('node:fs', () => {
  const real = jest.requireActual('node:fs');
  return { ...real, fsync: jest.fn(real.fsync) };
});

const directory = mkdtempSync(join(tmpdir(), 'z29c-journal-'));
const store = new DirectoryStore(directory);
afterAll(() => rmSync(directory, { recursive: true }));

const writer = (attemptId) => ({ clock: systemClock, attemptId, onAppend() {}, onWriteError() {} });
const miss: any = { type: 'miss', generation: 1, failure: { kind: 'transient', message: '' } };

test('of 20 writers that read the same journal, one appends, and the others learn what it wrote', async () => {
  const journals = Array.from({ length: 20 }, () => new Journal(store, 'race/a.'));
  const won = await Promise.all(journals.map((journal, n) => journal.tryAppend(miss, writer(`w${n}`))));
  expect(won.filter(Boolean)).toHaveLength(1);
  for (const { ledger } of journals) expect(ledger.entries).toMatchObject([{ by: `w${won.indexOf(true)}` }]);
});

test('a long journal is read whole and in order', async () => {
  const journal = new Journal(store, 'long/a.');
  for (let n = 0; n < 70; n++) await journal.append(miss, writer(`w${n}`));
  expect((await new Journal(store, 'long/a.').refresh()).ledger.entries).toEqual(journal.ledger.entries);
});

test.each(['', '{"v":2,"type":"claim"}'])(
  'the entry %j is an error, never an empty journal',
  async (content) => {
    writeFileSync(join(directory, 'bad.000000.json'), content);
    await expect(new Journal(store, 'bad.').refresh()).rejects.toThrow('is damaged, or from a later release');
  },
);

test('the directory store answers only after the file and each new directory are on disk', async () => {
  const synced: string[] = [];
  const { fsync } = jest.requireActual('node:fs');
  jest.mocked(fs.fsync).mockImplementation((descriptor, done) =>
    fsync(descriptor, (error) => {
      synced.push(fs.fstatSync(descriptor).isFile() ? 'file' : 'directory');
      done(error);
    }),
  );
  await store.putIfAbsent('new/deeper/a.json', Buffer.from('1'));
  expect(synced).toEqual(['directory', 'directory', 'file', 'directory']);
});

describe('an outcome whose claim a restored store has lost', () => {
  const contract = { version: '1', clockSkewMs: 0 };
  const sendBy = new Date().toISOString();
  const claim = { type: 'claim', generation: 1, requestDigest: 'a', endpoint: 'b', contract, sendBy };
  const outcome = { status: 'no-effect', kind: 'transient', message: '' };

  test.each([
    ['damages no journal', miss, 0],
    ["clears no other writer's claim", claim, 1],
    ['clears no gap', { ...claim, gap: { restore: 'r', skip: 0 } }, 1],
  ])('%s', async (name, inItsPlace: any, doubts) => {
    const stem = `lost/${name.replace(/\W/g, '')}.`;
    const stale = new Journal(store, stem);
    await stale.append(claim as any, writer('stale'));
    await store.delete(stale.keyAt(0));
    const restored = new Journal(store, stem);
    // The stale writer reads these as void, and so links its outcome to the name that void entries have.
    for (const entry of [inItsPlace, miss]) await restored.append(entry, writer('later'));
    await restored.append(miss, writer('restore'));
    await stale.append({ type: 'outcome', claim: 0, outcome } as any, writer('stale'));
    const { ledger } = await new Journal(store, stem).refresh();
    expect([ledger.entries.length, claimsInDoubt(ledger).length]).toEqual([4, doubts]);
  });
});
