import pino from 'pino';
import { MemoryStore } from '../../apps/testkit/memory-store';
import { Indexer } from '../../delivery/index/indexer';
import { workflowIdOf } from '../../protocol/identity';
import { writeTombstone } from '../../store/records';

beforeEach(() => jest.useFakeTimers());
afterEach(() => jest.useRealTimers());

/** Returns how many rows each transaction held, when deliveries end 50 ms apart. */
async function transactionsOf(count: number, { overlapping }) {
  const store = new MemoryStore();
  const sizes: number[] = [];
  const index = {
    async write(rows) {
      sizes.push(rows.length);
      return new Map(rows.map(({ workflowId }) => [workflowId, 'written']));
    },
    unread: async () => [],
    outdated: async () => [],
    close: async () => {},
  };
  const indexer = new Indexer({ store, index } as any, pino({ enabled: false }));
  const ids = Array.from({ length: count }, (_, n) => workflowIdOf('acme', `${n}`));
  for (const id of ids) {
    // The smallest record that makes a row.
    await writeTombstone(store, id, { v: 1, erasedAt: new Date().toISOString(), digest: 'a'.repeat(64) });
    if (overlapping) await indexer.note(id, { wait: false });
  }
  const marks: Promise<string>[] = [];
  for (const id of ids) {
    marks.push(indexer.note(id, { wait: true }));
    await jest.advanceTimersByTimeAsync(50);
  }
  expect(await Promise.all(marks)).toEqual(ids.map(() => 'written'));
  await indexer.close();
  return sizes;
}

test('a delivery with no other under way is written at once', async () => {
  expect(await transactionsOf(4, { overlapping: false })).toEqual([1, 1, 1, 1]);
});

test('deliveries that overlap share transactions, and each learns that its row is written', async () => {
  expect(await transactionsOf(16, { overlapping: true })).toEqual([1, 7, 8]);
});
