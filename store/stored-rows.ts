// Where the batches that have yet to end hold a delivery's command, so that an erasure reaches it there too.
import type { Command } from '../protocol/command';
import { uploadsOf } from '../protocol/files';
import { retryKey, splitRetryKey, workflowIdOf } from '../protocol/identity';
import { type BatchLog, batchesIn, readBatchLog } from './batch-log';
import { BatchRows } from './batch-rows';
import { readIntent } from './records';
import type { Store } from './store';

interface Place {
  log: BatchLog;
  part: number;
  chunks: number;
  rows: BatchRows;
  chunk: number;
  index: number;
  /** In the sheet. */
  lines: number[];
}

/** By workflow ID. */
export type StoredRows = Map<string, Place[]>;

/** With no subject, those of all. */
export async function findStoredRows(store: Store, subject?: string): Promise<StoredRows> {
  const found: StoredRows = new Map();
  for await (const batch of batchesIn(store, subject)) {
    const log = await readBatchLog(store, batch);
    for (const { add, position: part } of log.parts.filter(({ end }) => !end)) {
      const rows = new BatchRows(store, batch.subject, add.rows);
      for (let chunk = 0; chunk < add.chunks; chunk++) {
        for (const [index, { workflowId, rows: lines }] of ((await rows.manifest(chunk)) ?? []).entries())
          found.set(workflowId, [
            ...(found.get(workflowId) ?? []),
            { log, part, chunks: add.chunks, rows, chunk, index, lines },
          ]);
      }
    }
  }
  return found;
}

/** Erases the command's rows, and that of a retry of it which has yet to be released. Safe to repeat. */
export async function eraseStoredRows(store: Store, stored: StoredRows, command: Command): Promise<void> {
  const { subject, key } = command;
  const [first, ordinal] = splitRetryKey(key);
  const retry = workflowIdOf(subject, retryKey(first, ordinal + 1));
  const ids = [
    workflowIdOf(subject, key),
    ...(stored.has(retry) && !(await readIntent(store, retry)) ? [retry] : []),
  ];
  for (const { log, part, chunks, rows, chunk, index, lines } of ids.flatMap((id) => stored.get(id) ?? [])) {
    // The row may name other files than the delivery did.
    const named = (await rows.commands(chunk))?.[index]?.match(/sha256:[0-9a-f]{64}/g) ?? [];
    await rows.eraseRow(chunk, index, lines);
    await rows.eraseUploads([...new Set([...uploadsOf(command), ...named])], chunks);
    // If the part ended meanwhile, its deletion may have missed the revision.
    if ((await log.refresh()).parts.some(({ position, end }) => position === part && end))
      await rows.deleteCommands();
  }
}
