import { MemoryStore } from '../../apps/testkit/memory-store';
import { DAY } from '../../protocol/duration';
import { digestOfBytes } from '../../protocol/identity';
import { pinStore, readStoreId } from '../../store/identity';
import { IDENTITY_KEY, uploadPrefix } from '../../store/layout';
import { UploadQuota } from '../../store/upload-quota';
import { expireUploads, readUpload } from '../../store/uploads';
import { createWriteCheck, WRITE_CHECK_MS } from '../../store/write-check';
import { collect } from '../support/waiting';

const pdf = (name: string, kilobytes = 300) =>
  Buffer.from(`${`%PDF-1.7 ${name}`.padEnd(kilobytes * 1024)}%%EOF`);

describe('the quota on uploads', () => {
  test('holds against uploads that come together, and for each subject apart', async () => {
    const store = new MemoryStore();
    const quota = new UploadQuota(store, 1);
    const answers = await Promise.all([...'abcdef'].map((name) => quota.write('acme', pdf(name), 0)));
    expect(answers.map(Boolean)).toEqual([true, true, true, false, false, false]);
    expect(await collect(store.list('uploads/'))).toHaveLength(3);
    expect(await quota.write('acme', pdf('a'), 0)).toBe(answers[0]);
    expect(await quota.write('other', pdf('d'), 0)).toBeDefined();
  });

  test('is counted from the store after a restart, and is freed as uploads expire', async () => {
    const store = new MemoryStore();
    await new UploadQuota(store, 1).write('acme', pdf('a', 900), 0);
    expect(await new UploadQuota(store, 1).write('acme', pdf('b'), DAY)).toBeUndefined();
    await expireUploads(store, 9 * DAY);
    expect(await new UploadQuota(store, 1).write('acme', pdf('b'), 9 * DAY)).toBeDefined();
  });

  test('charges a tiny file a minimum and a repeat nothing, and lists the store once', async () => {
    const store = new MemoryStore();
    const list = jest.spyOn(store, 'list');
    const quota = new UploadQuota(store, 1);
    for (let index = 0; index < 40; index++) await quota.write('acme', pdf(String(index >> 1), 0), 0);
    expect(list).toHaveBeenCalledTimes(1);
    expect(await collect(store.list('uploads/'))).toHaveLength(16);
  });

  test('leaves an upload of 0.1.0 readable until it expires', async () => {
    const store = new MemoryStore();
    const digest = digestOfBytes(pdf('old'));
    await store.putIfAbsent(`${uploadPrefix('acme', digest)}5.pdf`, pdf('old'));
    await expireUploads(store, 12 * DAY);
    expect(await readUpload(store, 'acme', digest)).toBeDefined();
    await expireUploads(store, 14 * DAY);
    expect(await readUpload(store, 'acme', digest)).toBeUndefined();
  });
});

describe('the write check', () => {
  async function open() {
    const store = new MemoryStore();
    await store.putIfAbsent(IDENTITY_KEY, Buffer.from('{"v":1,"id":"ours"}'));
    const clock = { now: 0 };
    const put = jest.spyOn(store, 'putIfAbsent');
    const pinned = pinStore(store);
    await readStoreId(pinned);
    return { store, clock, put, check: createWriteCheck(pinned, () => clock.now) };
  }

  test('follows a store that fills and is freed, with one write however often it is asked', async () => {
    const { store, clock, put, check } = await open();
    const ask = async () => {
      clock.now += WRITE_CHECK_MS;
      return [...(await Promise.all([check(), check()])), await check()];
    };
    expect(await ask()).toEqual([true, true, true]);
    put.mockRejectedValueOnce(new Error('ENOSPC'));
    expect(await ask()).toEqual([false, false, false]);
    expect(await ask()).toEqual([true, true, true]);
    expect(put).toHaveBeenCalledTimes(3);
    expect(await collect(store.list('probes/'))).toEqual([]);
  });

  test('writes nothing where the store has gone', async () => {
    const { store, put, check } = await open();
    await store.delete(IDENTITY_KEY);
    expect(await check()).toBe(false);
    expect(put).not.toHaveBeenCalled();
  });
});
