// npm install docxtemplater pizzip, and have Chromium on PATH. Then: node --test templates.test.mjs
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { after, test } from 'node:test';
import PizZip from 'pizzip';
import { startSandbox } from 'z29c/testing';

const { client, effects, loseNextReply, stop } = await startSandbox({ templates: import.meta.dirname });
after(stop);

/** Sends the template's sample to a destination that loses its reply, and returns the one file that arrived. */
async function deliver(template, filename) {
  const data = JSON.parse(readFileSync(new URL(`${template}/sample.json`, import.meta.url)));
  loseNextReply('keyed');
  const { workflowId } = await client.submit({
    subject: 'acme',
    key: filename,
    document: { template, data, filename },
    deliveries: [{ destination: 'keyed' }],
  });
  const { state, reason, steps, artifact } = await client.wait(workflowId);
  assert.equal(state, 'delivered', reason);
  const [file, ...more] = effects(steps[0].effectKey);
  assert.deepEqual([file.documentDigest, more], [artifact.digest, []]);
  return file;
}

test('receipt/main.html arrives as a PDF', async () => {
  const { filename, bytes } = await deliver('receipt', 'Receipt R-17');
  assert.equal(filename, 'Receipt R-17.pdf');
  assert.match(bytes.toString('latin1'), /^%PDF-.*\/Title \(Receipt R-17\)/s);
});

test('quote/main.js arrives as a Word file, with the totals that Z29C computed', async () => {
  const { filename, bytes } = await deliver('quote', 'Quote Q-204');
  assert.equal(filename, 'Quote Q-204.docx');
  const text = new PizZip(bytes).file('word/document.xml').asText();
  assert.match(text, /For Brown &amp; Daughters.*Bench repair.*Total 1530\.12 EUR/s);
});
