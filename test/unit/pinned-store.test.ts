import { MemoryStore } from '../../apps/testkit/memory-store';
import { initialiseStore, pinStore } from '../../store/identity';

const BYTES = Buffer.from('a claim');

/** A store whose volume is away for the calls with these numbers. */
async function flickering(from: number, to: number) {
  const [volume, mountPoint] = [new MemoryStore(), new MemoryStore()];
  let calls = Number.NEGATIVE_INFINITY;
  const reached = () => (++calls >= from && calls <= to ? mountPoint : volume);
  const store = pinStore({
    get: (key) => reached().get(key),
    putIfAbsent: (key, bytes) => reached().putIfAbsent(key, bytes),
    list: (prefix) => reached().list(prefix),
    delete: (key) => reached().delete(key),
  });
  await initialiseStore(store);
  await volume.putIfAbsent('old', BYTES);
  calls = 0;
  return { store, volume, mountPoint };
}

const SPANS = [1, 2, 3, 4, 5].flatMap((from) => [0, 1, 2, 3].map((more) => [from, from + more]));

test('whenever the volume goes and comes back, a write that succeeds is on it', async () => {
  const answers = new Set();
  for (const [from, to] of SPANS) {
    const { store, volume } = await flickering(from, to);
    const answer = await store.putIfAbsent('new', BYTES).catch(() => 'failed');
    if (answer !== 'failed')
      expect([from, to, answer, await volume.get('new')]).toEqual([from, to, true, BYTES]);
    answers.add(answer);
  }
  expect(answers).toEqual(new Set(['failed', true]));
});

test('whenever it goes and comes back, a record is never read as missing', async () => {
  for (const [from, to] of SPANS) {
    const { store } = await flickering(from, to);
    expect([BYTES, 'failed']).toContainEqual(await store.get('old').catch(() => 'failed'));
  }
});

test('whenever it goes and comes back, what was written in its place is never read', async () => {
  for (const [from, to] of SPANS) {
    for (const [key, held] of [
      ['new', undefined],
      ['old', BYTES],
    ]) {
      const { store, mountPoint } = await flickering(from, to);
      await mountPoint.putIfAbsent(key, Buffer.from('astray'));
      expect([held, 'failed']).toContainEqual(await store.get(key).catch(() => 'failed'));
    }
  }
});
