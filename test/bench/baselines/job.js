// The job of every baseline: our template and renderer, a file, and a POST. There is no journal and no fsync.
const { randomUUID } = require('node:crypto');
const { readFile, writeFile } = require('node:fs/promises');
const { join } = require('node:path');
const { createDocuments } = require('../../../dist/documents/create-documents');

const [directory, url] = process.argv.slice(2);
const documents = createDocuments({ fonts: [], render: { timeoutMs: 60_000, memoryMb: 2048 } });

exports.render = async (data) => {
  const path = join(directory, `${randomUUID()}.pdf`);
  await writeFile(path, (await documents.render('invoice', data)).bytes);
  return path;
};

exports.post = async (path) => (await fetch(url, { method: 'POST', body: await readFile(path) })).json();
