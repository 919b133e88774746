// The worker of a baseline: "tutorial" draws the invoice with pdfkit, and "bare" uses our template and renderer.
const { randomUUID } = require('node:crypto');
const { readFile, writeFile } = require('node:fs/promises');
const { join } = require('node:path');
const { buffer } = require('node:stream/consumers');
const { DefaultLogger, NativeConnection, Runtime, Worker } = require('@temporalio/worker');
const PDFDocument = require('pdfkit');
const { createDocuments } = require('../../../dist/documents/create-documents');

const [kind, directory, url] = process.argv.slice(2);
const FONT = require.resolve('@expo-google-fonts/noto-sans/400Regular/NotoSans_400Regular.ttf');

function drawWithPdfkit({ number, date, seller, customer, items }) {
  const page = new PDFDocument({ font: FONT });
  page.fontSize(20).text(`Invoice ${number}`).fontSize(10).text(date).moveDown();
  for (const { name, address } of [seller, customer]) page.text([name, ...address].join('\n')).moveDown();
  for (const { description, quantity, unitPrice } of items)
    page.text(`${description}  ${quantity} × ${unitPrice}`);
  page.text(`Total ${items.reduce((sum, item) => sum + item.quantity * item.unitPrice, 0).toFixed(2)}`).end();
  return buffer(page);
}

async function main() {
  const documents = createDocuments({ fonts: [], render: { timeoutMs: 60_000, memoryMb: 2048 } });
  const activities = {
    async render(data) {
      const path = join(directory, `${randomUUID()}.pdf`);
      await writeFile(
        path,
        kind === 'tutorial' ? await drawWithPdfkit(data) : (await documents.render('invoice', data)).bytes,
      );
      return path;
    },
    post: async (path) => (await fetch(url, { method: 'POST', body: await readFile(path) })).json(),
  };
  Runtime.install({ logger: new DefaultLogger('ERROR') });
  const connection = await NativeConnection.connect({ address: process.env.TEMPORAL_ADDRESS });
  const worker = await Worker.create({
    connection,
    taskQueue: kind,
    activities,
    workflowsPath: require.resolve('./workflows'),
  });
  console.log('worker ready');
  await worker.run();
}

main();
