import { execFileSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { parse } from 'csv-parse/sync';
import { commandDigest, parseCommand } from '../../protocol/command';
import { digestOfBytes, workflowIdOf } from '../../protocol/identity';
import { artifactKey, documentKey, entryKey, intentKey, journalStem } from '../../store/layout';
import { encodeRecord } from '../../store/records';

export const AT = '2026-12-01T09:00:00.000Z';
const contract = { version: '1', clockSkewMs: 0 };
export const CLAIM = {
  type: 'claim',
  generation: 1,
  requestDigest: 'r',
  endpoint: 'e',
  contract,
  sendBy: AT,
};
export const outcome = (proof: object, claim = 0) => ({
  type: 'outcome',
  claim,
  outcome: { status: 'accepted', ...proof },
});

/** What a worker would have stored of an invoice with one step, `mail`, by each file's key. */
export function deliveryFiles(key: string, options: any = {}) {
  const { subject = 'acme', at = AT, made = true, filename = 'Invoice.pdf', params, data = {} } = options;
  const { pdf = Buffer.from(`%PDF-1.7 ${key}`), journal = [CLAIM, outcome({ reference: `ref-${key}` })] } =
    options;
  const workflowId = workflowIdOf(subject, key);
  const deliveries = [{ destination: 'mail', ...(params && { params }) }];
  const command = parseCommand({ subject, key, document: { template: 'invoice', data }, deliveries });
  const intent = {
    v: 1,
    definition: 1,
    digest: commandDigest(command),
    recordedAt: at,
    keyExpiresAt: at,
    command,
  };
  const digest = digestOfBytes(pdf);
  const artifact = {
    v: 1,
    digest,
    bytes: pdf.length,
    filename,
    at,
    lineage: { definition: 1, inputDigest: digest },
  };
  const files = new Map<string, Uint8Array>([[intentKey(workflowId), encodeRecord(intent)]]);
  if (made)
    files.set(documentKey(workflowId, digest), pdf).set(artifactKey(workflowId), encodeRecord(artifact));
  for (const [position, entry] of journal.entries())
    files.set(
      entryKey(journalStem(workflowId, 'mail'), position),
      encodeRecord({ v: 1, at, by: 'w', ...entry }),
    );
  return { workflowId, files };
}

/** Writes them into a directory store with no fsync, so that thousands are quick. */
export function writeFiles(store: string, files: Map<string, Uint8Array>) {
  mkdirSync(dirname(join(store, [...files.keys()][0])), { recursive: true });
  for (const [key, bytes] of files) writeFileSync(join(store, key), bytes);
}

export const rowsOf = (csv: Buffer | string): any[] => parse(csv, { bom: true, columns: true });

/** Unpacks a ZIP with Info-ZIP, and fails unless SHA256SUMS verifies every other file in it. */
export function unpack(zip: string) {
  const cwd = mkdtempSync(join(dirname(zip), 'unpacked-'));
  const run = (program, ...args) => execFileSync(program, args, { cwd, encoding: 'utf8' });
  // With no -o, a name that came twice would ask a question, and fail.
  run('unzip', '-q', zip);
  const checked =
    process.platform === 'darwin'
      ? run('shasum', '-a', '256', '--strict', '-c', 'SHA256SUMS')
      : run('sha256sum', '--strict', '-c', 'SHA256SUMS');
  const names = readdirSync(cwd, { recursive: true, encoding: 'utf8' })
    .filter((name) => !['documents', 'evidence', 'SHA256SUMS'].includes(name))
    .sort();
  expect(checked.trim().split('\n').sort()).toEqual(names.map((name) => `${name}: OK`));
  const read = (name: string) => readFileSync(join(cwd, name));
  return { names, read, rows: rowsOf(read('deliveries.csv')) };
}
