import { mkdtempSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { DirectoryStore } from '../../store/directory-store';
import { initialiseStore } from '../../store/identity';
import { invoiceRow } from '../support/index-conformance';
import { withIndex } from '../support/index-rows';

/** Without V8's heap, which grows and shrinks by as much as is looked for here. */
const nativeMb = () => (({ rss, heapTotal }) => (rss - heapTotal) / 2 ** 20)(process.memoryUsage());

test("writes of many sizes do not make SQLite's memory grow", async () => {
  const directory = mkdtempSync(join(process.env.TEST_SCRATCH!, 'index-'));
  await initialiseStore(new DirectoryStore(join(directory, 'store')));
  const config = join(directory, 'z29c.yaml');
  writeFileSync(config, 'store: { type: directory, path: store }');
  await withIndex(config, async (index) => {
    let written = 0;
    async function writeUpTo(total) {
      for (let turn = 0; written < total; turn++) {
        const keys = Array.from({ length: 20 + (turn % 80) }, () => `order-${written++}`);
        await index.write(keys.map((key) => invoiceRow(key, { key })));
      }
      return nativeMb();
    }
    const before = await writeUpTo(10_000);
    expect((await writeUpTo(50_000)) - before).toBeLessThan(50);
  });
});
