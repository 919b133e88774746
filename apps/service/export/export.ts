// The record of many deliveries, as a CSV or a ZIP. Its memory does not grow with their number.

import { createHash, hash } from 'node:crypto';
import { Readable } from 'node:stream';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { documentName } from '../../../protocol/document-facts';
import { withoutExtension } from '../../../protocol/filename';
import { extensionOf } from '../../../protocol/media-types';
import type { Status } from '../../../protocol/status';
import type { Store } from '../../../store/store';
import { CSV_HEADER, csvRows, type Paths } from './csv';
import { type ExportedDelivery, type Note, readDelivery } from './delivery';
import { CHUNK_BYTES, Spool } from './spool';
import { type ZipFile, zip } from './zip';

export const FORMATS = ['csv', 'zip'] as const;
export type Format = (typeof FORMATS)[number];

export interface ExportSummary {
  deliveries: number;
  rows: number;
  documents: number;
  /** How many deliveries have each. */
  notes: Partial<Record<Note, number>>;
}

/** A remote store takes a round trip for each record. Large documents wait their turn instead. */
const READ_AHEAD = { deliveries: 8, bytes: 16 * 2 ** 20 };

async function* readAll(
  statuses: AsyncIterable<Status>,
  store: Store,
  withFiles: boolean,
): AsyncIterable<ExportedDelivery> {
  const ahead: { reading: Promise<ExportedDelivery>; bytes: number }[] = [];
  const isFull = (): boolean =>
    ahead.length >= READ_AHEAD.deliveries ||
    ahead.reduce((sum, { bytes }) => sum + bytes, 0) > READ_AHEAD.bytes;
  for await (const status of statuses) {
    // A directory store answers at once, so without this a gateway would answer nobody else.
    await nextTurn();
    const reading = readDelivery(store, status, withFiles);
    // Its failure is thrown when its turn comes, if that does.
    reading.catch(() => {});
    // A status does not say how large its attachments are.
    const bytes = status.artifact?.attachments ? READ_AHEAD.bytes / 2 : status.artifact?.bytes;
    ahead.push({ reading, bytes: (withFiles && bytes) || 0 });
    while (isFull()) for (const first of ahead.splice(0, 1)) yield await first.reading;
  }
  for (const { reading } of ahead) yield await reading;
}

async function* counted(
  deliveries: AsyncIterable<ExportedDelivery>,
  summary: ExportSummary,
): AsyncIterable<ExportedDelivery> {
  for await (const delivery of deliveries) {
    summary.deliveries++;
    summary.rows += delivery.status.steps.length || 1;
    if (delivery.document) summary.documents++;
    for (const note of delivery.notes) summary.notes[note] = (summary.notes[note] ?? 0) + 1;
    yield delivery;
  }
}

async function* csv(deliveries: AsyncIterable<ExportedDelivery>): AsyncIterable<Uint8Array> {
  yield Buffer.from(CSV_HEADER);
  for await (const delivery of deliveries) yield Buffer.from(csvRows(delivery));
}

/** Leaves room in the 260 characters of a path on Windows, and in the 255 bytes of a name elsewhere. */
const MAX_TITLE_BYTES = 80;
const MAX_ATTACHMENT_TITLE_BYTES = 40;

/** Nothing in it needs an escape in SHA256SUMS. */
function plainTitle(text: string, maxBytes: number): string {
  const title = text.normalize('NFC').replace(/[^\p{L}\p{M}\p{N} ._()&+-]+/gu, '-');
  return title.slice(0, new TextEncoder().encodeInto(title, new Uint8Array(maxBytes)).read).trim();
}

/**
 * Such as `2026-12-01 Invoice 1042 delivery-…`. The ID makes it unique on any disk with no list of the names so far, and
 * the date keeps it from being one that Windows reserves.
 */
function formatStem({ recordedAt, document, artifact, workflowId }: Status): string {
  const filename = artifact && withoutExtension(artifact.filename).replace(workflowId, '');
  const title = plainTitle((!document?.number && filename) || documentName(document), MAX_TITLE_BYTES);
  return [recordedAt.slice(0, 10), title, workflowId].filter(Boolean).join(' ');
}

const extension = ({ filename }: { filename: string }): string => extensionOf(filename) ?? 'bin';

const CSV_NAME = 'deliveries.csv';

/** The table and the checksums come last, since only then is it known what the store could give. */
async function* listFiles(deliveries: AsyncIterable<ExportedDelivery>): AsyncIterable<ZipFile> {
  const table = await Spool.open();
  let sums: Spool | undefined;
  try {
    sums = await Spool.open();
    const sumLine = (hex: string, name: string): Buffer => Buffer.from(`${hex}  ${name}\n`);
    const tableHash = createHash('sha256').update(CSV_HEADER);
    await table.append(Buffer.from(CSV_HEADER));
    for await (const delivery of deliveries) {
      const { status, document, attachments = [], evidence } = delivery;
      const [stem, modifiedAt] = [formatStem(status), new Date(status.recordedAt)];
      const paths: Paths = {};
      if (document && status.artifact) {
        paths.documentFile = `documents/${stem}.${extension(status.artifact)}`;
        await sums.append(sumLine(status.artifact.digest.replace('sha256:', ''), paths.documentFile));
        yield { name: paths.documentFile, modifiedAt, content: document };
      }
      for (const { file, content } of attachments) {
        const position = (evidence?.artifact?.attachments?.indexOf(file) ?? 0) + 1;
        const title = plainTitle(withoutExtension(file.filename), MAX_ATTACHMENT_TITLE_BYTES);
        const name = `attachments/${stem} ${position} ${title}.${extension(file)}`;
        await sums.append(sumLine(file.digest.replace('sha256:', ''), name));
        yield { name, modifiedAt, content };
      }
      if (evidence) {
        paths.evidenceFile = `evidence/${stem}.json`;
        const content = Buffer.from(`${JSON.stringify(evidence, null, 2)}\n`);
        await sums.append(sumLine(hash('sha256', content), paths.evidenceFile));
        yield { name: paths.evidenceFile, modifiedAt, content };
      }
      const rows = Buffer.from(csvRows(delivery, paths));
      tableHash.update(rows);
      await table.append(rows);
    }
    await sums.append(sumLine(tableHash.digest('hex'), CSV_NAME));
    yield { name: CSV_NAME, modifiedAt: new Date(), content: table };
    yield { name: 'SHA256SUMS', modifiedAt: new Date(), content: sums };
  } finally {
    await Promise.all([table.close(), sums?.close()]);
  }
}

/** Each write to a file or a socket has a cost of its own. */
async function* inChunks(pieces: AsyncIterable<Uint8Array>): AsyncIterable<Uint8Array> {
  const held: Uint8Array[] = [];
  let bytes = 0;
  for await (const piece of pieces) {
    held.push(piece);
    bytes += piece.length;
    if (bytes < CHUNK_BYTES) continue;
    yield Buffer.concat(held.splice(0));
    bytes = 0;
  }
  yield Buffer.concat(held);
}

/** It reads only as fast as `stream` is read, and stops when that is destroyed. `summary` is whole at its end. */
export function exportDeliveries(
  format: Format,
  statuses: AsyncIterable<Status>,
  store: Store,
): { stream: Readable; summary: ExportSummary } {
  const summary: ExportSummary = { deliveries: 0, rows: 0, documents: 0, notes: {} };
  const deliveries = counted(readAll(statuses, store, format === 'zip'), summary);
  const pieces = format === 'zip' ? zip(listFiles(deliveries)) : csv(deliveries);
  return { stream: Readable.from(inChunks(pieces), { objectMode: false }), summary };
}
