// Checks one delivery's records. A record counts as missing only when something that is written after it is there,
// and it is asked for after that was seen, so a worker may be writing meanwhile.
import { z } from 'zod';
import { type Command, commandDigest } from '../../protocol/command';
import { effectKeyOf, workflowIdOf } from '../../protocol/identity';
import type { Entry } from '../../protocol/journal';
import { messageOf } from '../../protocol/problems';
import { readLedger } from '../../protocol/rules/ledger';
import { actionRequest } from '../../protocol/stored/action';
import { stepApproval } from '../../protocol/stored/approvals';
import * as v1 from '../../protocol/stored/v1';
import type { Seen } from '../index/read-seen';
import { linkedEntry, linkTo } from '../journal';
import {
  artifactKey,
  batchLogStem,
  deliveryPrefix,
  documentKey,
  entryKey,
  intentKey,
  journalStem,
  reportKeyOf,
} from '../layout';
import { filesIn, storedArtifact, storedIntent } from '../records';
import { type Inspection, MAX_MISSING, parsePosition } from './inspection';

const ENTRY = /^(.+\.(?:send|withdrawal-\d+)\.)\d{6,}\.json$/;
const FILE = /\/[0-9a-f]{64}\.(pdf|bin)$/;
const APPROVAL = /^(.+\.approval)(?:-(\d+))?\.json$/;
const CORRECTION = /\/corrections\/[^/]+\.json$/;
const LATER = 'a later one is there';

interface ReadJournal {
  entries: Entry[];
  /** The position of the next entry. */
  span: number;
}

async function inspectJournal(inspection: Inspection, stem: string, listed: string[]): Promise<ReadJournal> {
  const positions = listed.filter((key) => ENTRY.exec(key)?.[1] === stem).map(parsePosition);
  const last = Math.max(-1, ...positions);
  const entries: z.output<typeof linkedEntry>[] = [];
  let [span, faults] = [0, 0];
  for (; faults < MAX_MISSING; span++) {
    const key = entryKey(stem, span);
    const entry = await inspection.read(key, linkedEntry, span < last ? LATER : undefined);
    if (!entry && !inspection.faults.has(key)) break;
    if (entry) entries.push(entry);
    else faults++;
    span += entry?.gap?.skip ?? 0;
  }
  // Those that a frozen worker wrote into a restore's gap.
  for (const key of positions.map((position) => entryKey(stem, position)))
    if (!inspection.sizes.has(key)) await inspection.read(key, linkedEntry);
  if (faults || entries.some(({ gap }) => gap)) return { entries, span };

  const unlinked = entries.findIndex(
    ({ follows }, index) => follows !== undefined && follows !== linkTo(entries[index - 1]),
  );
  if (unlinked >= 0)
    inspection.note(
      entryKey(stem, Math.max(0, unlinked - 1)),
      'damaged',
      'it is not the entry that the next one followed',
    );
  try {
    readLedger(entries);
  } catch (error) {
    inspection.note(`${stem}*`, 'damaged', messageOf(error));
  }
  return { entries, span };
}

async function inspectIntent(
  inspection: Inspection,
  workflowId: string,
  because?: string,
): Promise<Command | undefined> {
  const key = intentKey(workflowId);
  const intent = await inspection.read(key, storedIntent, because);
  if (!intent) return undefined;
  const { command, digest, batchPart, batchBegunAt } = intent;
  if (workflowIdOf(command.subject, command.key) !== workflowId)
    inspection.note(key, 'damaged', "its subject and key are not this delivery's");
  if (commandDigest(command) !== digest)
    inspection.note(key, 'damaged', 'its command does not have its digest');
  const name = command.metadata?.batch;
  if (name && batchPart !== undefined && !batchBegunAt)
    await inspection.require(
      entryKey(batchLogStem({ subject: command.subject, name }), batchPart),
      'it added rows that have been recorded',
    );
  return command;
}

async function inspectBeside(inspection: Inspection, key: string): Promise<void> {
  const [, approvals, position] = APPROVAL.exec(key) ?? [];
  if (FILE.test(key)) await inspection.readFile(key);
  else if (CORRECTION.test(key)) await inspection.read(key, z.object({ v: z.literal(3) }));
  else if (key.endsWith('.request.json')) await inspection.read(key, actionRequest);
  else if (key.endsWith('.verdict.json')) {
    await inspection.read(key, v1.verdict);
    await inspection.read(
      key.replace(/verdict\.json$/, 'request.json'),
      actionRequest,
      'its verdict is there',
    );
  } else if (approvals) {
    await inspection.read(key, stepApproval);
    const before = Number(position) - 1;
    if (position)
      await inspection.read(`${approvals}${before ? `-${before}` : ''}.json`, stepApproval, LATER);
  }
}

/** `seen`: what the index had of it, before any of this was read. Only that can show that the last records have gone. */
export async function inspectDelivery(
  inspection: Inspection,
  workflowId: string,
  listed: string[],
  seen?: Seen,
): Promise<void> {
  const journals = new Map<string, ReadJournal>();
  const readJournal = async (stem: string): Promise<ReadJournal> => {
    const journal = journals.get(stem) ?? (await inspectJournal(inspection, stem, listed));
    journals.set(stem, journal);
    return journal;
  };
  for (const stem of listed.flatMap((key) => ENTRY.exec(key)?.[1] ?? [])) {
    await readJournal(stem);
    const [, step, ordinal = 0] = /^(.+\.)withdrawal-(\d+)\.$/.exec(stem) ?? [];
    const earlier = `${step}withdrawal-${Number(ordinal) - 1}.`;
    if (Number(ordinal) > 1)
      await inspection.read(entryKey(earlier, 0), linkedEntry, 'a later withdrawal is there');
  }

  // A correction's note can come before the intent, and a file before either becomes durable.
  const hasRecords = listed.some((key) => !FILE.test(key) && !CORRECTION.test(key) && key.endsWith('.json'));
  const command = await inspectIntent(
    inspection,
    workflowId,
    hasRecords ? 'the delivery has other records' : seen && 'the index has this delivery',
  );
  let wasSent = false;
  for (const { id } of command?.deliveries ?? []) {
    const { entries, span } = await readJournal(journalStem(workflowId, id));
    const claims = entries.flatMap((entry) => (entry.type === 'claim' && !entry.gap ? entry : []));
    wasSent ||= claims.length > 0;
    for (const [index, { generation, contract }] of claims.entries())
      if (contract.reportWaitMs !== undefined && claims[index - 1]?.generation !== generation)
        await inspection.require(
          reportKeyOf(effectKeyOf(workflowId, id, generation)),
          `the step ${id} of ${workflowId} asked for reports`,
        );

    let [revision, next] = [1 + span, entryKey(journalStem(workflowId, id), span)];
    const wanted = seen?.revisions[id] ?? 0;
    for (let ordinal = 1; revision < wanted; ordinal++) {
      const stem = journalStem(workflowId, id, ordinal);
      const withdrawal = await readJournal(stem);
      if (withdrawal.span) [revision, next] = [revision + withdrawal.span, entryKey(stem, withdrawal.span)];
      else {
        inspection.note(
          next,
          'missing',
          `the index has seen ${wanted - revision} more of this step's entries than the store holds`,
        );
        break;
      }
    }
  }

  const because = wasSent
    ? 'its document has been sent'
    : seen?.hasArtifact
      ? 'the index has seen it'
      : undefined;
  const artifact = await inspection.read(artifactKey(workflowId), storedArtifact, because);
  for (const { digest, mediaType, bytes } of artifact ? filesIn(artifact) : []) {
    const key = documentKey(workflowId, digest, mediaType);
    await inspection.readFile(key, 'artifact.json names it');
    if (!inspection.faults.has(key) && inspection.sizes.get(key) !== bytes)
      inspection.note(
        artifactKey(workflowId),
        'damaged',
        `it gives a wrong size for ${key.slice(deliveryPrefix(workflowId).length)}`,
      );
  }
  for (const key of listed) if (!inspection.sizes.has(key)) await inspectBeside(inspection, key);
}
