// What a new command may not say. A sender with no gateway and no config learns of it only here.
import { liesInDefaults } from '../documents/documents';
import type { Command } from '../protocol/command';
import { filesOf, inFile } from '../protocol/files';
import type { Problem } from '../protocol/problems';
import { batchTerms, type Member } from '../protocol/rules/batch-log';
import { waitingText } from '../protocol/words/batches';
import { readBatchLog } from '../store/batch-log';
import { readKeptFile } from '../store/kept-files';
import { findHolder, nameRun } from '../store/waiting-rows';
import type { Dependencies } from './dependencies';

async function refuseMessages(
  deps: Dependencies,
  { subject, document, deliveries }: Command,
): Promise<Problem[]> {
  const refusals: Problem[] = [];
  for (const [index, { destination, params }] of deliveries.entries()) {
    if (typeof params.message !== 'string' || !(await deps.destinations.get(destination))?.isMail) continue;
    const copied = document.from ? await readKeptFile(deps, subject, document) : undefined;
    const { template, data } = copied && 'lineage' in copied ? copied.lineage : document;
    const result = template
      ? await deps.documents.message(template, data, params.message, subject, Boolean(copied))
      : undefined;
    if (result?.status === 'composed' && result.refusal)
      refusals.push({ field: `deliveries[${index}].params.message`, message: result.refusal });
  }
  return refusals;
}

/** It leaves out what lies in the config's defaults: an operator can mend that, so the delivery blocks. */
export async function findRefusals(deps: Dependencies, command: Command): Promise<Problem[]> {
  const refusals: Problem[] = [];
  for (const [position, { template, data }] of filesOf(command).entries()) {
    const found = template ? await deps.documents.inspect(template, data, command.subject) : undefined;
    const own = found?.inAmounts ?? found?.refusals ?? [];
    refusals.push(...inFile(position, own).filter((refusal) => !liesInDefaults(refusal)));
  }
  return refusals.length ? refusals : refuseMessages(deps, command);
}

/** A `z29c batch` that has no store cannot see that a run holds its row back. If the row joins that very run, it waits too. */
export async function refuseHeldKey(
  { store, clock }: Dependencies,
  workflowId: string,
  { subject, metadata }: Command,
  member: Member,
): Promise<Problem[]> {
  const holder = await findHolder(
    store,
    { subject, workflowId, submission: member.batchBegunAt ?? '' },
    clock.now(),
  );
  if (!holder || Date.parse(holder.add.at) > Date.parse(member.recordedAt)) return [];
  if (holder.add.name === metadata?.batch) {
    const { run, held, paused, notBefore } = batchTerms(
      (await readBatchLog(store, holder.add)).entries,
      member,
    );
    if (run === holder.run && (held || paused || Date.parse(notBefore ?? '') > clock.now())) return [];
  }
  return [{ field: 'key', message: waitingText(nameRun(holder)) }];
}
