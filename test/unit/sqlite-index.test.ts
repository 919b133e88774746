import { execFileSync } from 'node:child_process';
import { mkdtempSync, readdirSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { MemoryStore } from '../../apps/testkit/memory-store';
import { initialiseStore } from '../../store/identity';
import { SearchIndex } from '../../store/index/search-index';
import { indexConformance, invoiceRow } from '../support/index-conformance';
import { lockSqlite } from '../support/index-rows';

const scratch = mkdtempSync(join(tmpdir(), 'z29c-index-'));
afterAll(() => rmSync(scratch, { recursive: true, force: true }));
const newPlace = () =>
  ({ type: 'sqlite', path: join(mkdtempSync(join(scratch, 'one-')), 'index.sqlite') }) as const;

indexConformance(newPlace);

async function withIndex(use) {
  const [settings, store] = [newPlace(), new MemoryStore()];
  await initialiseStore(store);
  const index = new SearchIndex(settings, store);
  const folder = join(settings.path, '..');
  await use(index, () => readdirSync(folder).map((name) => join(folder, name))).finally(() => index.close());
}

test("its files are their owner's alone, and an erasure leaves no trace in them", () =>
  withIndex(async (index, files) => {
    const row = invoiceRow('1042', {
      customer: 'Qxzjwk Holdings',
      to: 'qxzjwk@example.com',
      key: 'Qxzjwk key',
    });
    for (let n = 0; n < 30; n++) await index.write([{ ...row, revision: n }, invoiceRow(`${n}`)]);
    // By another process, since closing a file drops all of this one's locks on it.
    const bytes = () => execFileSync('cat', files(), { encoding: 'latin1', maxBuffer: 2 ** 28 });
    // The full-text data holds trigrams, each less what it shares with the one before.
    const traces = /qxz|xzj|zjw|jwk/i;
    expect(bytes()).toMatch(traces);
    expect(files().map((file) => statSync(file).mode & 0o777)).toEqual([0o600, 0o600, 0o600, 0o600]);
    await index.write([{ workflowId: row.workflowId, erasedAt: new Date().toISOString() }]);
    await index.purge();
    expect(traces.exec(bytes())?.[0]).toBeUndefined();
  }));

test.each([
  ['only the database', (files) => files.slice(0, 1)],
  ['all of its files', (files) => files],
])('is new at the next call when %s went', (_, those) =>
  withIndex(async (index, files) => {
    const [before, after] = [invoiceRow('1'), invoiceRow('2')];
    await index.write([before]);
    for (const file of those(files())) rmSync(file);
    await index.write([after]);
    expect([...(await index.states([before.workflowId, after.workflowId])).keys()]).toEqual([
      after.workflowId,
    ]);
  }),
);

test('a file that is no database is reported, and can be dropped', () =>
  withIndex(async (index) => {
    writeFileSync(index.settings.path, 'not a database '.repeat(500));
    await expect(index.unread()).rejects.toThrow('The index is not available: file is not a database');
    await index.drop();
    expect(await index.unread()).toHaveLength(16);
  }));

test('a write that met a lock leaves nothing behind to fail the next', () =>
  withIndex(async (index) => {
    await index.write([invoiceRow('1')]);
    const release = await lockSqlite(index.settings.path);
    await expect(index.write([invoiceRow('2')]))
      .rejects.toThrow('locked')
      .finally(release);
    expect((await index.write([invoiceRow('3')])).size).toBe(1);
  }));

test('no commit or checkpoint runs while another process may be checkpointing, and reads go on', () =>
  withIndex(async (index) => {
    const [first, second] = [invoiceRow('1'), invoiceRow('2')];
    await index.write([first]);
    for (const work of [() => index.write([second]), () => index.purge()]) {
      const kill = await lockSqlite(`${index.settings.path}-lock`, '');
      const done = work().then(() => 'done');
      try {
        expect((await index.states([first.workflowId])).size).toBe(1);
        expect(await Promise.race([done, sleep(500, 'waiting')])).toBe('waiting');
      } finally {
        await kill();
      }
      expect(await done).toBe('done');
    }
  }));
