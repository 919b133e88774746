import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import pMap from 'p-map';
import { digestOfBytes } from '../../protocol/identity';
import { MAX_UPLOAD_BYTES } from '../../protocol/upload';
import type { Store } from '../../store/store';
import { type ConformanceCase, caseOn } from './case';

const S3_PAGE_SIZE = 1000;
const RACERS = 8;
const RACES = 10;

/** A store that starts empty. */
export interface StoreRig {
  /** Another handle on it, as another worker would have. */
  open(): Store | Promise<Store>;
  /** How many keys it lists at a time; 1,000 unless stated. */
  pageSize?: number;
  /** For `remote`: the next write lands, and its reply is lost. Returns how to ask whether that happened. */
  loseReply?(): () => boolean;
  /** For `remote`: refuses connections. Returns how to end the outage. */
  goDown?(): Promise<() => unknown>;
  close?(): unknown;
}

const text = async (store: Store, key: string): Promise<string | undefined> => {
  const bytes = await store.get(key);
  return bytes && Buffer.from(bytes).toString();
};

async function assertLists(store: Store, prefix: string, expected: string[]): Promise<void> {
  const keys: string[] = [];
  for await (const key of store.list(prefix)) keys.push(key);
  assert.deepEqual(keys.sort(), [...expected].sort());
}

const fill = (store: Store, keys: string[]): Promise<unknown> =>
  pMap(keys, (key) => store.putIfAbsent(key, Buffer.from(key)), { concurrency: RACERS });

const LOCAL: Record<string, (store: Store, rig: StoreRig) => Promise<void>> = {
  async 'keeps the first write to a key, whoever writes next'(store, rig) {
    const other = await rig.open();
    assert.equal(await other.get('a/b.json'), undefined);
    assert.equal(await store.putIfAbsent('a/b.json', Buffer.from('first')), true);
    assert.equal(await other.putIfAbsent('a/b.json', Buffer.from('second')), false);
    assert.equal(await store.putIfAbsent('a/b.json', Buffer.from('first')), false);
    assert.equal(await text(other, 'a/b.json'), 'first');
  },
  async 'lets exactly one of several racing writers win, and shows its bytes to the others'(_, rig) {
    const writers = await Promise.all(Array.from({ length: RACERS }, () => rig.open()));
    const race = async (key: string): Promise<void> => {
      const results = await Promise.all(
        writers.map(async (writer, index) => ({
          won: await writer.putIfAbsent(key, Buffer.from(String(index))),
          saw: await text(writer, key),
        })),
      );
      assert.equal(results.filter(({ won }) => won).length, 1, 'a race must have one winner');
      for (const { saw } of results) assert.equal(saw, String(results.findIndex(({ won }) => won)));
    };
    await Promise.all(Array.from({ length: RACES }, (_, round) => race(`races/${round}.json`)));
  },
  async 'returns an empty value and the largest document exactly'(store) {
    for (const bytes of [Buffer.alloc(0), randomBytes(MAX_UPLOAD_BYTES)]) {
      await store.putIfAbsent(`sizes/${bytes.length}.pdf`, bytes);
      const read = await store.get(`sizes/${bytes.length}.pdf`);
      assert.equal(read && digestOfBytes(read), digestOfBytes(bytes));
    }
  },
  async 'lists all below a prefix, and nothing beside it'(store) {
    await fill(store, ['a/1.json', 'a/b/2.json', 'ab/3.json']);
    await assertLists(store, 'a/', ['a/1.json', 'a/b/2.json']);
    await assertLists(store, 'none/', []);
  },
  async 'lists and deletes more keys than one page holds'(store, { pageSize = S3_PAGE_SIZE }) {
    const keys = Array.from({ length: pageSize + 1 }, (_, index) => `many/${index}.json`);
    await fill(store, keys);
    await assertLists(store, 'many/', keys);
    await store.delete('many/');
    await assertLists(store, 'many/', []);
  },
  async 'deletes a key or a prefix and no neighbour, and frees the key'(store, rig) {
    await fill(store, ['a/1.json', 'a/1.json.old', 'b/c/2.json', 'bc/3.json']);
    const other = await rig.open();
    for (const gone of ['a/1.json', 'b/', 'a/1.json', 'never/', 'never.json']) await other.delete(gone);
    await assertLists(store, 'a/', ['a/1.json.old']);
    assert.equal(await text(store, 'bc/3.json'), 'bc/3.json');
    assert.equal(await store.get('b/c/2.json'), undefined);
    assert.equal(await store.putIfAbsent('b/c/2.json', Buffer.from('again')), true);
  },
};

const REMOTE: typeof LOCAL = {
  async 'never says that a key was taken when only its own reply was lost'(store, rig) {
    assert.ok(rig.loseReply, 'the rig needs loseReply');
    await fill(store, ['earlier.json']);
    const lost = rig.loseReply();
    const answer = await store.putIfAbsent('lost.json', Buffer.from('ours')).catch(() => 'error');
    assert.ok(lost(), 'no reply was lost');
    assert.notEqual(answer, false);
    assert.equal(await text(store, 'lost.json'), 'ours');
  },
  async 'does not take an outage for a missing key or an empty list'(store, rig) {
    assert.ok(rig.goDown, 'the rig needs goDown');
    await fill(store, ['a/1.json']);
    const recover = await rig.goDown();
    await assert.rejects(store.get('a/1.json'));
    await assert.rejects(store.list('a/')[Symbol.asyncIterator]().next());
    await assert.rejects(store.putIfAbsent('a/2.json', Buffer.from('2')));
    await recover();
    assert.equal(await text(store, 'a/1.json'), 'a/1.json');
  },
};

/** The cases that a store must pass; `remote` adds those of a network. `start` is called once for each. */
export function storeConformance(
  can: readonly 'remote'[],
  start: () => StoreRig | Promise<StoreRig>,
): ConformanceCase[] {
  return Object.entries({ ...LOCAL, ...(can.includes('remote') && REMOTE) }).map(([name, check]) =>
    caseOn(start, name, async (rig) => check(await rig.open(), rig)),
  );
}
