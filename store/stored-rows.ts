// Where batches hold a delivery's command or its label, so that an erasure reaches it there too.
import type { Command } from '../protocol/command';
import { uploadsOf } from '../protocol/files';
import { retryKey, splitRetryKey, workflowIdOf } from '../protocol/identity';
import { isOpenPart } from '../protocol/rules/batch-log';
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
  /** Of its command, while the part has yet to end. `lines` are those in the sheet. */
  command?: { index: number; lines: number[] };
}

/** By workflow ID. */
export type StoredRows = Map<string, Place[]>;

/** With no subject, those of all. */
export async function findStoredRows(store: Store, subject?: string): Promise<StoredRows> {
  const found: StoredRows = new Map();
  for await (const batch of batchesIn(store, subject)) {
    const log = await readBatchLog(store, batch);
    for (const part of log.parts) {
      const { rows: id, chunks } = part.add;
      const rows = new BatchRows(store, batch.subject, id);
      const note = (workflowId: string, chunk: number, command?: Place['command']): unknown =>
        found.set(workflowId, [
          ...(found.get(workflowId) ?? []),
          { log, part: part.position, chunks, rows, chunk, command },
        ]);
      if (isOpenPart(part)) {
        for (let chunk = 0; chunk < chunks; chunk++) {
          for (const [index, { workflowId, rows: lines }] of ((await rows.manifest(chunk)) ?? []).entries())
            note(workflowId, chunk, { index, lines });
        }
      } else {
        for (const chunk of await rows.labelledChunks())
          for (const { workflowId } of await rows.labels(chunk)) note(workflowId, chunk);
      }
    }
  }
  return found;
}

export async function eraseLabels(stored: StoredRows, workflowId: string): Promise<void> {
  for (const { rows, chunk } of stored.get(workflowId) ?? []) await rows.eraseLabel(chunk, workflowId);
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
  for (const id of ids) await eraseLabels(stored, id);
  for (const { log, part, chunks, rows, chunk, ...place } of ids.flatMap((id) => stored.get(id) ?? [])) {
    if (!place.command) continue;
    const { index, lines } = place.command;
    // The row may name other files than the delivery did.
    const named = (await rows.commands(chunk))?.[index]?.match(/sha256:[0-9a-f]{64}/g) ?? [];
    await rows.eraseRow(chunk, index, lines);
    await rows.eraseUploads([...new Set([...uploadsOf(command), ...named])], chunks);
    // If the part ended meanwhile, its deletion may have missed the revision.
    if ((await log.refresh()).parts.some(({ position, end }) => position === part && end))
      await rows.deleteCommands();
  }
}
