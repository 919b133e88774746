// Checks one batch's log, and that its stored rows are the ones which the log names.
import { createHash } from 'node:crypto';
import { commandDigest, parseCommand } from '../../protocol/command';
import { ifValid } from '../../protocol/problems';
import type { BatchEntry, BatchEntryOf } from '../../protocol/rules/batch-log';
import { batchEntry } from '../../protocol/stored/approvals';
import * as v2 from '../../protocol/stored/v2';
import { BatchRows, ERASED_ROW, type RowName } from '../batch-rows';
import { batchRows, entryKey } from '../layout';
import { DamagedRecordError } from '../records';
import { Inspection, MAX_MISSING, parsePosition } from './inspection';

/** Not for one that today's rules refuse, which is its worker's to report. */
function isOtherCommand(json: string, { digest }: RowName): boolean {
  try {
    const command = ifValid(() => parseCommand(JSON.parse(json)));
    return !!command && commandDigest(command) !== digest;
  } catch {
    return json !== ERASED_ROW;
  }
}

async function inspectRows(log: Inspection, add: BatchEntryOf<'add'>, isOpen: boolean): Promise<void> {
  const { store } = log;
  const folder = `${batchRows(add.subject)}${add.rows}/`;
  const rows = new BatchRows(store, add.subject, add.rows);
  // Their keys are counted with the other stored rows.
  const inspection = new Inspection(store);
  const hash = createHash('sha256');
  for (let chunk = 0; chunk < add.chunks; chunk++) {
    const names =
      (
        await inspection.read(
          entryKey(`${folder}manifest/`, chunk),
          v2.batchManifest,
          "the batch's log names it",
        )
      )?.rows ?? [];
    // As `digestOfJson` of all the pairs, without holding them.
    hash.update(
      `${chunk ? ',' : '['}${names.map(({ workflowId, digest }) => JSON.stringify([workflowId, digest]))}`,
    );
    if (!isOpen) continue;
    const key = entryKey(`${folder}data/`, chunk);
    const commands = await rows.commands(chunk).catch((error: unknown) => {
      if (error instanceof DamagedRecordError) return null;
      throw error;
    });
    if (commands === undefined) inspection.note(key, 'missing', 'its run has yet to end');
    if (commands && names.some((name, index) => isOtherCommand(commands[index] ?? 'none', name)))
      inspection.note(key, 'damaged', 'a command does not have the digest that its manifest gives');
  }
  // The rows of a run that has ended expire together.
  if (!isOpen && !inspection.sizes.size) return;
  if (add.chunks && !inspection.faults.size && `sha256:${hash.update(']').digest('hex')}` !== add.digest)
    inspection.note(
      `${folder}manifest/`,
      'damaged',
      "its rows do not have the digest that the batch's log gives",
    );
  for (const { key, problem, detail } of inspection.faults.values()) log.note(key, problem, detail);
}

export async function inspectBatch(inspection: Inspection, stem: string, listed: string[]): Promise<void> {
  const last = Math.max(-1, ...listed.map(parsePosition).filter(Number.isInteger));
  const entries = new Map<number, BatchEntry>();
  for (let position = 0; inspection.faults.size < MAX_MISSING; position++) {
    const key = entryKey(stem, position);
    const entry = await inspection.read(
      key,
      batchEntry,
      position < last ? 'a later one is there' : undefined,
    );
    if (entry) entries.set(position, entry);
    else if (!inspection.faults.has(key)) break;
  }
  // A run's end may be what cannot be read.
  const isWhole = !inspection.faults.size;
  const ended = new Set([...entries.values()].flatMap((entry) => (entry.type === 'end' ? entry.part : [])));
  for (const [position, entry] of entries)
    if (entry.type === 'add')
      await inspectRows(inspection, entry, isWhole && !entry.direct && !ended.has(position));
}
