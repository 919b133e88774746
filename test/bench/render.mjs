// Time to render invoices of several lengths in a warm renderer. Run `npm run build` first.
import { createRequire } from 'node:module';

const require = createRequire(import.meta.url);
const { createDocuments } = require('../../dist/documents/create-documents.js');
const sample = require('../../documents/templates/invoice/sample.json');

const eInvoice = require('../../examples/e-invoice.json');

const documents = createDocuments({ fonts: [], render: { timeoutMs: 120_000, memoryMb: 4096 } });

/** No two are alike, since Typst remembers what it has already set. */
async function timeOf(lines, run, data = sample) {
  const items = Array.from({ length: lines }, (_, line) => ({
    description: `Item ${run}-${line}`,
    unitPrice: `${run + line}.50`,
  }));
  const start = performance.now();
  const result = await documents.render('invoice', { ...data, number: `N${run}`, items });
  if (result.status !== 'rendered') throw new Error(JSON.stringify(result));
  return performance.now() - start;
}

console.log(`first render: ${(await timeOf(3, 0)).toFixed(0)} ms`);
for (const [lines, runs] of [
  [3, 201],
  [10, 201],
  [1000, 3],
  [10_000, 1],
]) {
  const times = [];
  for (let run = 1; run <= runs; run++) times.push(await timeOf(lines, run));
  console.log(
    `${lines} lines: ${times.sort((a, b) => a - b)[(runs - 1) / 2].toFixed(0)} ms (median of ${runs})`,
  );
}

// In turns, so that the machine's load falls on both alike.
const totals = { pdf: 0, 'factur-x': 0 };
for (let run = 0; run < 600; run++) {
  const format = Object.keys(totals)[run % 2];
  totals[format] += await timeOf(10, run, { ...eInvoice, taxRate: '19', format });
}
console.log(
  `Factur-X over a plain PDF of the same 10 lines: ${(totals['factur-x'] / totals.pdf).toFixed(2)}`,
);
await documents.close();
