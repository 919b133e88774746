// What a new command may not say. A sender with no gateway and no config learns of it only here.
import { serves } from '../config/subjects';
import { ONE_FILE_ONLY } from '../destinations/check';
import { checkAbout } from '../documents/about';
import { findSendersFaults } from '../documents/mismatch';
import type { Command } from '../protocol/command';
import { type FileSource, filesOf, findContent, inFile, NEEDS_TEMPLATE } from '../protocol/files';
import { type Problem, problemsOf } from '../protocol/problems';
import { batchTerms, type Member } from '../protocol/rules/batch-log';
import { waitingText } from '../protocol/words/batches';
import { readBatchLog } from '../store/batch-log';
import { correctionProblems } from '../store/corrections';
import { readKeptFiles } from '../store/kept-files';
import { findHolder, nameRun } from '../store/waiting-rows';
import type { Dependencies } from './dependencies';

async function refuseData({ documents }: Dependencies, command: Command): Promise<Problem[]> {
  const refusals = checkAbout(command.document.about);
  for (const [position, { template, data }] of filesOf(command).entries()) {
    const found = template && (await documents.inspect(template, data, command.subject));
    if (found) refusals.push(...inFile(position, findSendersFaults(found, data)));
  }
  return refusals;
}

/** `content`: what the document's messages are made of, unless its file has yet to come. */
async function refuseSteps(
  { destinations, documents }: Dependencies,
  { subject, document, deliveries }: Command,
  content: Pick<FileSource, 'template' | 'data'> | undefined,
): Promise<Problem[]> {
  const refusals: Problem[] = [];
  for (const [index, { destination: name, params, files = [] }] of deliveries.entries()) {
    const refuse = (field: string, message: string | undefined): void => {
      if (message) refusals.push({ field: `deliveries[${index}].${field}`, message });
    };
    const destination = await destinations.get(name);
    if (!destination || destination.trouble || !serves(destination, subject)) continue;
    for (const { field, message } of problemsOf(() => destination.parseParams(params)))
      refuse(field, message);
    if (files.length > 1 && !destination.takesSeveralFiles) refuse('files', ONE_FILE_ONLY);
    if (!content || !destination.isMail || typeof params.message !== 'string') continue;
    const { template, data } = content;
    const result =
      template && (await documents.message(template, data, params.message, subject, Boolean(document.from)));
    if (!result) refuse('params.message', NEEDS_TEMPLATE);
    else if (result.status === 'composed') refuse('params.message', result.refusal);
  }
  return refusals;
}

/** What only the sender can mend. With anything else the command is recorded, and blocks until an operator has acted. */
export async function findRefusals(deps: Dependencies, command: Command): Promise<Problem[]> {
  const { store, runs, limits } = deps;
  const { subject, document } = command;
  const inData = await refuseData(deps, command);
  if (inData.length) return inData;

  const read = (): ReturnType<typeof readKeptFiles> => readKeptFiles(deps, command);
  const hasKept = filesOf(command).some(({ template }) => !template);
  const kept = hasKept ? await (limits?.withUpload(subject, read) ?? read()) : undefined;
  const source = document.from ? kept?.files[0]?.lineage : document;
  return [
    ...(kept?.faults ?? []).filter(({ kind }) => kind === 'invalid'),
    ...(await correctionProblems(command, store, runs)),
    ...(await refuseSteps(deps, command, source && findContent(source))),
  ];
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
