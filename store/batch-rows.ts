// The rows of one part of a batch, in chunks. Their commands are personal data, and go when the part ends.
import { randomUUID } from 'node:crypto';
import { LRUCache } from 'lru-cache';
import type { z } from 'zod';
import { DAY } from '../protocol/duration';
import { digestOfBytes } from '../protocol/identity';
import { batchLabels } from '../protocol/stored/approvals';
import * as v2 from '../protocol/stored/v2';
import { batchesIn, readBatchLog } from './batch-log';
import { batchRows, entryKey, hex, openRunKey } from './layout';
import { encodeRecord, readRecord, writeRecord } from './records';
import { readRevised, revise } from './revisions';
import type { Store } from './store';
import { UPLOAD_LIFETIME_MS } from './uploads';

/** One activity releases a chunk, so a million rows make some 60,000 events. */
export const CHUNK_ROWS = 100;

/** In place of the command of a row whose delivery was erased. */
export const ERASED_ROW = '';

export type RowName = z.output<typeof v2.batchManifest>['rows'][number];
export type RowLabel = z.output<typeof batchLabels>['rows'][number];
export type ChunkResult = z.output<typeof v2.batchResult>;
export type Warnings = Omit<z.output<typeof v2.batchWarnings>, 'v'>;

/** A result never changes, and its key is never used again. There is room for a few of the largest batches. */
const knownCounts = new LRUCache<string, ChunkResult['counts']>({ max: 10_000 });

export class BatchRows {
  private readonly folder: string;

  /** The ID holds its day, so that the sweep can tell rows whose entry was never written from those being written. */
  constructor(
    private readonly store: Store,
    private readonly subject: string,
    readonly id = `${Math.floor(Date.now() / DAY)}-${randomUUID()}`,
  ) {
    this.folder = `${batchRows(subject)}${id}/`;
  }

  async writeChunk(chunk: number, rows: RowName[], commands?: string[], labels?: RowLabel[]): Promise<void> {
    await Promise.all([
      this.put(entryKey('manifest/', chunk), encodeRecord({ v: 2, rows })),
      commands && this.put(entryKey('data/', chunk), encodeRecord({ v: 2, commands })),
      labels?.length && this.put(entryKey(this.labelsName(chunk), 0), encodeRecord({ v: 3, rows: labels })),
    ]);
  }

  /** None once each row of the chunk has a delivery, and none in a part of 0.2.0. */
  async labels(chunk: number): Promise<RowLabel[]> {
    return (await readRevised(this.store, this.labelsKey(chunk), batchLabels))?.rows ?? [];
  }

  async labelledChunks(): Promise<number[]> {
    const [prefix, chunks] = [`${this.folder}labels/`, new Set<number>()];
    for await (const key of this.store.list(prefix))
      chunks.add(Number.parseInt(key.slice(prefix.length), 10));
    return [...chunks];
  }

  eraseLabel(chunk: number, workflowId: string): Promise<void> {
    return revise(this.store, this.labelsKey(chunk), batchLabels, (record) => ({
      ...record,
      rows: record.rows.filter((label) => label.workflowId !== workflowId),
    }));
  }

  /** For a chunk whose rows all have deliveries, which say the same. */
  deleteLabels(chunk: number): Promise<void> {
    return this.store.delete(this.folder + this.labelsName(chunk));
  }

  /** Nothing once the batch is past its retention. */
  async manifest(chunk: number): Promise<RowName[] | undefined> {
    return (await readRecord(this.store, entryKey(`${this.folder}manifest/`, chunk), v2.batchManifest))?.rows;
  }

  /** Nothing once the part has ended. */
  async commands(chunk: number): Promise<string[] | undefined> {
    return (await readRevised(this.store, entryKey(`${this.folder}data/`, chunk), v2.batchCommands))
      ?.commands;
  }

  /** Takes out the row's command, and the warnings about its lines in the sheet. */
  async eraseRow(chunk: number, index: number, lines: number[]): Promise<void> {
    await revise(this.store, entryKey(`${this.folder}data/`, chunk), v2.batchCommands, (record) => ({
      ...record,
      commands: record.commands.with(index, ERASED_ROW),
    }));
    await revise(this.store, `${this.folder}data/warnings.json`, v2.batchWarnings, (record) => {
      const first = record.first.filter(({ row }) => row === undefined || !lines.includes(row));
      return { ...record, first, count: record.count - (record.first.length - first.length) };
    });
  }

  /** Deletes those of the uploads that no row names any more. */
  async eraseUploads(digests: string[], chunks: number): Promise<void> {
    let unused = digests;
    for (let chunk = 0; chunk < chunks && unused.length; chunk++) {
      const commands = (await this.commands(chunk)) ?? [];
      unused = unused.filter((digest) => !commands.some((json) => json.includes(digest)));
    }
    for (const digest of unused) await this.store.delete(this.folder + uploadName(digest));
  }

  /** A copy of its own, since an upload may expire before the batch goes. */
  writeUpload(content: Uint8Array): Promise<void> {
    return this.put(uploadName(digestOfBytes(content)), content);
  }

  upload(digest: string): Promise<Uint8Array | undefined> {
    return this.store.get(this.folder + uploadName(digest));
  }

  writeWarnings(warnings: Warnings): Promise<void> {
    return this.put('data/warnings.json', encodeRecord({ v: 2, ...warnings }));
  }

  warnings(): Promise<Warnings | undefined> {
    return readRevised(this.store, `${this.folder}data/warnings.json`, v2.batchWarnings);
  }

  writeResult(chunk: number, result: ChunkResult): Promise<ChunkResult> {
    return writeRecord(this.store, entryKey(`${this.folder}results/`, chunk), v2.batchResult, result);
  }

  result(chunk: number): Promise<ChunkResult | undefined> {
    return readRecord(this.store, entryKey(`${this.folder}results/`, chunk), v2.batchResult);
  }

  /** The counts of each chunk that has been released. */
  async released(): Promise<Map<number, ChunkResult['counts']>> {
    const chunks = new Map<number, ChunkResult['counts']>();
    for await (const key of this.store.list(`${this.folder}results/`)) {
      const counts = knownCounts.get(key) ?? (await readRecord(this.store, key, v2.batchResult))?.counts;
      if (!counts) continue;
      knownCounts.set(key, counts);
      chunks.set(Number.parseInt(key.slice(key.lastIndexOf('/') + 1), 10), counts);
    }
    return chunks;
  }

  async deleteCommands(): Promise<void> {
    await this.store.delete(`${this.folder}data/`);
    await this.store.delete(openRunKey(this.subject, this.id));
  }

  async delete(): Promise<void> {
    await this.store.delete(openRunKey(this.subject, this.id));
    await this.store.delete(this.folder);
  }

  /** A folder, which also takes their revisions. */
  private labelsName(chunk: number): string {
    return `labels/${chunk}/`;
  }

  private labelsKey(chunk: number): string {
    return entryKey(this.folder + this.labelsName(chunk), 0);
  }

  private async put(name: string, bytes: Uint8Array): Promise<void> {
    await this.store.putIfAbsent(this.folder + name, bytes);
  }
}

const uploadName = (digest: string): string => `data/${hex(digest)}.bin`;

/** Deletes the rows of parts that ended longer ago than their retention, and those that never became a part. */
export async function expireBatchRows(
  store: Store,
  retainMs: (subject: string) => number,
  now: number,
): Promise<void> {
  const folders = new Map<string, string>();
  for await (const key of store.list(batchRows())) {
    const [root, subject, id = ''] = key.split('/');
    // The notes of open runs lie beside the rows, whose IDs begin with their day.
    if (/^\d/.test(id)) folders.set(id, `${root}/${subject}/${id}/`);
  }
  for await (const batch of batchesIn(store)) {
    for (const { add, end } of (await readBatchLog(store, batch)).parts) {
      if (!folders.delete(add.rows) || !(end || add.direct)) continue;
      const rows = new BatchRows(store, batch.subject, add.rows);
      await (Date.parse((end ?? add).at) + retainMs(batch.subject) < now
        ? rows.delete()
        : rows.deleteCommands());
    }
  }
  for (const [id, folder] of folders) {
    if ((Number.parseInt(id, 10) + 1) * DAY + UPLOAD_LIFETIME_MS < now) await store.delete(folder);
  }
}
