import { storeConformance } from '../../apps/testkit';
import { MemoryStore } from '../../apps/testkit/memory-store';
import { DirectoryStore } from '../../store/directory-store';
import { initialiseStore, readStoreId } from '../../store/identity';
import { openStore, storeSettings } from '../../store/open-store';
import { oneWriteASecond, PAGE, s3Error, s3Rig } from '../support/stand-ins/s3';
import { scratchDirectory, useClosing } from '../support/stand-ins/serving';

const closing = useClosing();
const storeOn = (rig, more = {}) =>
  openStore(storeSettings.parse({ ...rig.bucket, prefix: 'z29c', ...more }), '.');

describe('the directory store', () => {
  const start = () => {
    const { path, remove } = scratchDirectory();
    return { open: () => new DirectoryStore(path), close: remove };
  };
  for (const { name, run } of storeConformance([], start)) test.concurrent(name, run);
});

describe('the S3 store', () => {
  const start = async () => {
    const rig = await s3Rig();
    return { ...rig, pageSize: PAGE, open: () => storeOn(rig) };
  };
  for (const { name, run } of storeConformance(['remote'], start)) test.concurrent(name, run);

  test('leaves only its id, below its prefix, after the proof', async () => {
    const rig = await closing(s3Rig());
    await initialiseStore(await storeOn(rig));
    expect([...rig.objects.keys()]).toEqual(['z29c/store.json']);
  });

  test('only reads for a reader', async () => {
    const rig = await closing(s3Rig());
    expect(await readStoreId(await storeOn(rig))).toBeUndefined();
    expect(rig.requests.map(({ method }) => method)).toEqual(['GET']);
  });

  test.each([
    ['ignored', /overwrote an object/],
    ['racy', /told [2-6] of 6 racing writers/],
  ] as const)(
    'refuses to start on a server whose condition is %s, and writes nothing',
    async (condition, why) => {
      const rig = await closing(s3Rig(condition));
      await expect(initialiseStore(await storeOn(rig))).rejects.toThrow(why);
      expect(rig.objects.size).toBe(0);
    },
  );

  test('names the cause when the server has no conditional writes', async () => {
    const rig = await closing(s3Rig());
    rig.rules.push(({ method }) => (method === 'PUT' ? s3Error(501, 'NotImplemented') : undefined));
    await expect(initialiseStore(await storeOn(rig))).rejects.toThrow(
      'needs a server with conditional writes',
    );
  });

  test('proves the server again after an outage cut the proof short', async () => {
    const rig = await closing(s3Rig());
    const store = await storeOn(rig);
    const recover = await rig.goDown();
    await expect(initialiseStore(store)).rejects.toThrow('ECONNREFUSED');
    await recover();
    expect(await initialiseStore(store)).toBe(await readStoreId(store));
  });

  test('waits out a conflict with a write in flight', async () => {
    const rig = await closing(s3Rig());
    const store = await storeOn(rig);
    await initialiseStore(store);
    const conflicts = [1, 2].map(() => s3Error(409, 'ConditionalRequestConflict'));
    rig.rules.push(() => conflicts.shift());
    expect(await store.putIfAbsent('a.json', Buffer.from('a'))).toBe(true);
    expect(conflicts).toEqual([]);
  });

  describe('on a server that takes one write a second to a key', () => {
    async function throttled(condition?: 'ignored') {
      const rig = await closing(s3Rig(condition));
      const throttle = oneWriteASecond();
      rig.rules.push(throttle);
      return { ...rig, throttle, store: await storeOn(rig) };
    }

    test.concurrent('starts, and gives a race one winner', async () => {
      const { store, objects, throttle } = await throttled();
      await initialiseStore(store);
      expect([[...objects.keys()], throttle.refusals > 0]).toEqual([['z29c/store.json'], true]);
      const texts = ['a', 'b', 'c', 'd', 'e', 'f'];
      const won = await Promise.all(texts.map((text) => store.putIfAbsent('a.json', Buffer.from(text))));
      expect(texts.filter((_, index) => won[index])).toEqual([String(objects.get('z29c/a.json')!.bytes)]);
    }, 60_000);

    test.concurrent('still refuses one that ignores the condition', async () => {
      const { store } = await throttled('ignored');
      await expect(initialiseStore(store)).rejects.toThrow('Use a server with atomic conditional writes');
    }, 60_000);
  });

  test.each([
    ['a missing bucket', s3Error(404, 'NoSuchBucket'), 'NoSuchBucket'],
    ["a proxy's page", [404, 'Not found'], 'HTTP 404'],
    ['a missing permission', s3Error(403, 'AccessDenied'), 's3:ListBucket'],
  ])('does not take %s for a missing key', async (_, answer, message) => {
    const rig = await closing(s3Rig());
    rig.rules.push(() => answer as any);
    await expect((await storeOn(rig)).get('a.json')).rejects.toThrow(message);
  });
});

test('the suite fails a store that checks and then writes', async () => {
  const store = new MemoryStore();
  const put = store.putIfAbsent.bind(store);
  store.putIfAbsent = async (key, bytes) => !(await store.get(key)) && put(key, bytes).then(() => true);
  const race = storeConformance([], () => ({ open: () => store })).find(({ name }) =>
    name.includes('racing'),
  );
  await expect(race!.run()).rejects.toThrow('a race must have one winner');
});
