import { execFileSync } from 'node:child_process';
import { cpSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { DirectoryStore } from '../../store/directory-store';
import { pinStore } from '../../store/identity';
import { SearchIndex } from '../../store/index/search-index';
import { INDEX_FILE, tombstoneKey, workflowIdIn } from '../../store/layout';
import { encodeRecord } from '../../store/records';
import { verifyRecords } from '../../store/verify/verify';
import { scratchDirectory } from '../support/stand-ins/serving';
import { collect } from '../support/waiting';
import { installationFolder, releasesWithInstallations } from '../upgrade/installation';
import { releaseFolder, releases } from '../upgrade/releases';

const scratch = scratchDirectory();
afterAll(scratch.remove);
let copies = 0;

async function open(put: (folder: string) => void) {
  const folder = join(scratch.path, String(copies++));
  mkdirSync(folder);
  put(folder);
  const root = join(folder, 'store');
  const store = pinStore(new DirectoryStore(root));
  const keys = (await collect(store.list(''))).filter((key) => !/^(index|probes)\//.test(key)).sort();
  const path = (key: string) => join(root, key);
  return {
    store,
    keys,
    path,
    find: (pattern: RegExp) => keys.find((key) => pattern.test(key))!,
    edit: (key: string, change: (text: string) => string) =>
      writeFileSync(path(key), change(readFileSync(path(key), 'latin1')), 'latin1'),
    async faults({ withIndex = false } = {}) {
      const index = withIndex
        ? new SearchIndex({ type: 'sqlite', path: path(INDEX_FILE) }, store)
        : undefined;
      const { faults } = await verifyRecords(store, index).finally(() => index?.close());
      return faults.map(({ problem, key }) => `${problem} ${key}`);
    },
  };
}

const openStoreOf = (version: string) =>
  open((folder) => cpSync(join(releaseFolder(version), 'store'), join(folder, 'store'), { recursive: true }));
const openInstallation = (version = '0.2.0') =>
  open((folder) =>
    execFileSync('tar', [
      '-xzf',
      join(installationFolder(version, 'directory'), 'store.tar.gz'),
      '-C',
      folder,
    ]),
  );

test('every record of each released store is read, and none is damaged', async () => {
  const stores = [
    ...releases().map(openStoreOf),
    ...releasesWithInstallations().map((version) => openInstallation(version)),
  ];
  for (const { store, keys } of await Promise.all(stores))
    expect(await verifyRecords(store)).toMatchObject({ records: keys.length, faults: [] });
  expect(await (await openInstallation()).faults({ withIndex: true })).toEqual([]);
});

test.concurrent('with every record cut short, each is named', async () => {
  for (const { keys, edit, faults } of [await openStoreOf('0.2.0'), await openInstallation()]) {
    // Nothing is read without the store's id.
    const cut = keys.filter((key) => key !== 'store.json');
    for (const key of cut) edit(key, (text) => text.slice(0, text.length / 2));
    expect(await faults()).toEqual(cut.map((key) => `damaged ${key}`));
    edit('store.json', () => '');
    expect(await faults()).toEqual(['damaged store.json']);
  }
});

test.concurrent('a record that is changed and still well formed is found by its digest', async () => {
  const { find, edit, faults } = await openInstallation();
  const [intent, pdf, commands, manifest] = [
    /intent\.json/,
    /^deliveries\/f.*\.pdf/,
    /data\/000000/,
    /manifest\//,
  ].map(find);
  edit(intent, (text) => text.replace('"destination":"', '"destination":"x'));
  edit(pdf, (text) => text.replace('%PDF', '%PDG'));
  edit(commands, (text) => text.replace('\\"destination\\":\\"', '\\"destination\\":\\"x'));
  expect(await faults()).toEqual([commands, intent, pdf].map((key) => `damaged ${key}`));
  edit(manifest, (text) => text.replace(/delivery-./, 'delivery-x'));
  expect(await faults()).toContainEqual(expect.stringContaining(manifest.replace(/(manifest|data)\/.*/, '')));
});

test.concurrent('a missing record is named if a later one shows that it was there', async () => {
  const { keys, find, path, faults } = await openStoreOf('0.2.0');
  const sent = keys
    .filter((key) => key.endsWith('send.000001.json'))
    .map((key) => key.slice(0, key.lastIndexOf('/') + 1));
  const [a, b, c, d] = [...new Set(sent)].filter((folder) => keys.includes(`${folder}artifact.json`));
  const gone = [
    `${a}intent.json`,
    `${b}artifact.json`,
    find(new RegExp(`${c}.*pdf`)),
    find(new RegExp(`${d}.*send.000000`)),
    find(/request\.json/),
    'store.json',
  ];
  for (const key of gone) rmSync(path(key));
  const reopened = await verifyRecords(new DirectoryStore(path('')));
  expect(reopened.faults.map(({ problem, key }) => [problem, key])).toEqual(
    gone.sort().map((key) => ['missing', key]),
  );
  // A volume that goes away under it is no damage.
  await expect(faults()).rejects.toThrow('not mounted');
});

test.concurrent("the index shows a lost delivery and a lost last entry, and a batch's log its lost rows", async () => {
  const { keys, find, path, faults } = await openInstallation();
  const lasts = keys.filter(
    (key) => key.endsWith('send.000001.json') && !keys.includes(key.replace('1.json', '2.json')),
  );
  const [last, whole] = [lasts[0], lasts.at(-1)!.replace(/[^/]+$/, '')];
  const rows = find(/data\/000000/);
  for (const key of [last, whole, rows]) rmSync(path(key), { recursive: true });
  expect(await faults()).toEqual([`missing ${rows}`]);
  expect(await faults({ withIndex: true })).toEqual(
    [rows, last, `${whole}artifact.json`, `${whole}intent.json`].map((key) => `missing ${key}`),
  );
});

test('a delivery that is erased at any moment of its check is no damage', async () => {
  const { store, keys, find, path } = await openStoreOf('0.2.0');
  const workflowId = workflowIdIn(find(/withdrawal-1/))!;
  const own = keys.filter((key) => key.includes(workflowId));
  const kept = new Map(own.map((key) => [key, readFileSync(path(key))]));
  for (const [nth, trigger] of own.entries()) {
    let hasFired = false;
    const get = async (key: string) => {
      if (key === trigger && !hasFired) {
        hasFired = true;
        await store.putIfAbsent(tombstoneKey(workflowId), encodeRecord({ v: 1, digest: '', erasedAt: '' }));
        for (const each of own.filter((_, index) => index % 2 === nth % 2)) rmSync(path(each));
      }
      return store.get(key);
    };
    expect([(await verifyRecords({ ...store, get })).faults, hasFired]).toEqual([[], true]);
    rmSync(path(tombstoneKey(workflowId)));
    for (const [key, bytes] of kept) writeFileSync(path(key), bytes);
  }
});
