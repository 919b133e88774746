import { MemoryStore } from '../../apps/testkit/memory-store';
import { BatchRows } from '../../store/batch-rows';

const COMMANDS = Array.from({ length: 12 }, (_, row) => `row ${row}.`);

async function storedRows() {
  const store = new MemoryStore();
  const rows = new BatchRows(store, 'acme');
  await rows.writeChunk(0, [], COMMANDS);
  await rows.writeWarnings({ count: 2, first: [0, 11].map((row) => ({ row, message: COMMANDS[row] })) });
  async function everything() {
    let text = '';
    for await (const key of store.list('batch-rows/')) text += Buffer.from((await store.get(key))!);
    return text;
  }
  return { store, rows, everything };
}

test('erasures that race each take their row out of a chunk, and a reader always finds the rest', async () => {
  const { rows, everything } = await storedRows();
  const erasures = COMMANDS.slice(0, -1).map(async (_, row) => {
    await rows.eraseRow(0, row, [row]);
    expect((await rows.commands(0))?.at(-1)).toBe('row 11.');
  });
  await Promise.all(erasures);
  expect((await everything()).match(/row \d+\./g)).toEqual(['row 11.', 'row 11.']);
  expect(await rows.warnings()).toMatchObject({ count: 1, first: [{ row: 11 }] });
});

test.each(['putIfAbsent', 'delete'] as const)(
  'an erasure that dies at its %s loses no row, and its repeat finishes it',
  async (call) => {
    const { store, rows, everything } = await storedRows();
    jest.spyOn(store, call).mockRejectedValueOnce(new Error('killed'));
    await expect(rows.eraseRow(0, 0, [0])).rejects.toThrow('killed');
    expect((await rows.commands(0))?.slice(1)).toEqual(COMMANDS.slice(1));
    await rows.eraseRow(0, 0, [0]);
    expect(await rows.commands(0)).toEqual(['', ...COMMANDS.slice(1)]);
    expect(await everything()).not.toContain('row 0.');
  },
);
