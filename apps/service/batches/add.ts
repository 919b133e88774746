// Stores a plan's rows, and puts them on the batch's log as a run. The run is recorded once that entry is.
import { randomUUID } from 'node:crypto';
import { type Count, hasOnlyDeliveries, type RunName, sumCounts } from '../../../protocol/batch';
import type { Added, Findings } from '../../../protocol/batch-api';
import { type Command, commandDigest } from '../../../protocol/command';
import { documentName } from '../../../protocol/document-facts';
import { uploadsOf } from '../../../protocol/files';
import { digestOfJson } from '../../../protocol/identity';
import { DEFINITION_VERSION } from '../../../protocol/names';
import { firstProblems, InvalidInputError } from '../../../protocol/problems';
import { excerpt } from '../../../protocol/reasons';
import type { Basis } from '../../../protocol/rules/approval';
import type { Part } from '../../../protocol/rules/batch-log';
import { addUses, emptyBasis, refreshBasis } from '../../../store/basis';
import type { BatchLog } from '../../../store/batch-log';
import { BatchRows, CHUNK_ROWS, ERASED_ROW, type RowLabel } from '../../../store/batch-rows';
import { readCorrectedFile } from '../../../store/kept-files';
import { readTombstone } from '../../../store/records';
import { readUpload } from '../../../store/uploads';
import { noteOpenRun } from '../../../store/waiting-rows';
import type { RowProblem } from '../sheets/drafts';
import { readWrittenCommand } from '../sheets/written-command';
import { type Plan, type PlannedRow, tallyRows, willSend } from './plan';

const MAX_FINDINGS = 200;
const MAX_FINDING_CHARACTERS = 1000;

export const abridgeFindings = (all: RowProblem[]): Findings => ({
  count: all.length,
  first: all
    .slice(0, MAX_FINDINGS)
    .map((each) => ({ ...each, message: excerpt(each.message, MAX_FINDING_CHARACTERS) })),
});

export const listResends = ({ rows }: Plan): Findings =>
  abridgeFindings(
    rows
      .filter(({ standing }) => standing === 'retry')
      .map(({ rows: [row], key, label, note }) => ({
        row,
        message: `${documentName(label) || key} ${note}`,
      })),
  );

export const digestOfRows = (rows: PlannedRow[]): string =>
  digestOfJson(rows.map((row) => [row.workflowId, row.digest]));

export interface AddOptions {
  /** Without one, only the rows tell a repeat. */
  key?: string;
  /** Of what the key stands for. */
  requestDigest?: string;
  author?: string;
  authorIdentity?: string;
  hold?: boolean;
  notBefore?: string;
  express?: boolean;
  /** The caller records the rows itself, and then calls `endDirectRun`. */
  direct?: boolean;
  warnings?: RowProblem[];
}

/** Returns the templates and destinations that the rows use. */
async function writeRows(
  { store, batch }: BatchLog,
  stored: BatchRows,
  rows: PlannedRow[],
  direct = false,
): Promise<Basis> {
  const uses = emptyBasis();
  const written = new Set<string>();
  for (let chunk = 0; chunk * CHUNK_ROWS < rows.length; chunk++) {
    const slice = rows.slice(chunk * CHUNK_ROWS, (chunk + 1) * CHUNK_ROWS);
    const [commands, labels]: [string[], RowLabel[]] = [[], []];
    for (const row of slice) {
      if (!willSend(row) && (await readTombstone(store, row.workflowId))) {
        commands.push(ERASED_ROW);
        continue;
      }
      if (row.label) labels.push(row.label);
      if (direct) continue;
      // It was checked, and a worker parses it anyway. Only a file can have changed since.
      const given: Command = { ...JSON.parse(row.json), subject: row.subject };
      const { command, files } = row.hasFile
        ? await readWrittenCommand(given, '.')
        : { command: given, files: undefined };
      if (files && commandDigest(command) !== row.digest)
        throw new InvalidInputError('batch', [
          {
            field: `row ${row.rows[0]}`,
            message: 'one of its files changed after it was checked; run the batch again',
          },
        ]);
      for (const digest of willSend(row) ? uploadsOf(command).filter((each) => !written.has(each)) : []) {
        const content =
          files?.get(digest) ??
          (await readCorrectedFile(store, command, digest)) ??
          (await readUpload(store, command.subject, digest));
        if (!content) continue;
        await stored.writeUpload(content);
        written.add(digest);
      }
      await addUses(uses, store, command);
      // Under another name, this log would not gate it.
      commands.push(JSON.stringify({ ...command, metadata: { ...command.metadata, batch: batch.name } }));
    }
    const names = slice.map(({ rows, workflowId, digest, standing }) => ({
      rows,
      workflowId,
      digest,
      failedBefore: standing === 'failed-before' || undefined,
    }));
    await stored.writeChunk(chunk, names, direct ? undefined : commands, labels);
  }
  return uses;
}

/** `part`: the run that has the rows, which may be of another name. */
export interface Addition {
  status: Added['status'] | 'key-conflict';
  part?: Part;
}

export const describeAddition = (
  name: string,
  { status, part }: Addition,
): Pick<Addition, 'status'> & { name: string; run?: number } => ({
  status,
  name: part?.add.name ?? name,
  run: part?.run,
});

/** What an earlier request under the key came to. */
export function answerToKey({ parts }: BatchLog, { key, requestDigest }: AddOptions): Addition | undefined {
  const part = parts.find(({ add }) => add.key === key);
  return (
    part && { status: part.add.requestDigest === requestDigest ? 'already-added' : 'key-conflict', part }
  );
}

/** The same rows make one run, unless that was cancelled or left some of them unrecorded. */
function covers({ add, cancelledBy, end }: Part, digest: string, direct = false): boolean {
  if (add.digest !== digest) return false;
  // Nobody goes on with a direct run but another direct request.
  return end ? !end.counts.unreleased && !end.counts.refused : !cancelledBy && (direct || !add.direct);
}

function listMended(rows: PlannedRow[]): RunName[] | undefined {
  const runs = rows.flatMap(({ mends }) =>
    mends ? [[`${mends.run} ${mends.name}`, { name: mends.name, run: mends.run }] as const] : [],
  );
  return runs.length ? [...new Map(runs).values()] : undefined;
}

/** The caller then has the batch's workflow refreshed, whatever this returns. */
export async function addRows(
  log: BatchLog,
  plan: Pick<Plan, 'rows' | 'needsApproval' | 'host'>,
  options: AddOptions,
): Promise<Addition> {
  const { key = randomUUID(), requestDigest = '', direct } = options;
  const isRetry = plan.rows.some(({ standing }) => standing === 'retry');
  const rows = plan.rows.filter((row) => (isRetry ? willSend(row) : !row.holder));
  const digest = digestOfRows(rows);
  function findKnown(): Addition | undefined {
    const part = log.parts.findLast((each) => covers(each, digest, direct));
    return answerToKey(log, { key, requestDigest }) ?? (part && { status: 'already-added', part });
  }
  const known = findKnown();
  if (known) return known;
  const contested = plan.rows
    .filter((row) => row.contested && !direct)
    .map(({ rows, note = '' }) => ({ field: `row ${rows[0]}`, message: note }));
  if (contested.length) throw new InvalidInputError('batch, so nothing was added', firstProblems(contested));
  if (!rows.some(willSend)) {
    const part = plan.rows.find(({ holder }) => holder)?.holder;
    return { status: part ? 'already-added' : 'nothing-to-add', part };
  }

  const stored = new BatchRows(log.store, log.batch.subject);
  const uses = await writeRows(log, stored, rows, direct);
  // The deliveries of a direct run each wait for their own approval.
  const hold = !direct && Boolean(options.hold || plan.needsApproval);
  const noted = hold && plan.host ? await refreshBasis(plan.host, log.batch.subject, uses) : undefined;
  if (!direct) await stored.writeWarnings(abridgeFindings(options.warnings ?? []));
  await noteOpenRun(log.store, log.batch, direct ? undefined : stored.id);
  const ticket = randomUUID();
  const entry = {
    type: 'add',
    definition: DEFINITION_VERSION,
    ticket,
    key,
    author: options.author,
    authorIdentity: options.authorIdentity,
    requestDigest,
    rows: stored.id,
    digest,
    chunks: Math.ceil(rows.length / CHUNK_ROWS),
    ...tallyRows(rows),
    hold,
    basis: noted?.basis,
    notBefore: options.notBefore,
    express: options.express || undefined,
    direct: direct || undefined,
    retry: isRetry || undefined,
    mends: listMended(rows),
  } as const;
  for (await log.refresh(); ; await log.tryAppend(entry, Date.now())) {
    const part = log.parts.find(({ add }) => add.ticket === ticket);
    if (part) return { status: 'added', part };
    const overtaken = findKnown();
    if (!overtaken) continue;
    await stored.delete();
    return overtaken;
  }
}

/** Notes how each row of a direct run was answered, by workflow ID. */
export async function endDirectRun(
  log: BatchLog,
  { add, position }: Part,
  answers: Map<string, Count>,
): Promise<void> {
  const rows = new BatchRows(log.store, add.subject, add.rows);
  let counts = sumCounts();
  for (let chunk = 0; chunk < add.chunks; chunk++) {
    const each = ((await rows.manifest(chunk)) ?? []).map(
      ({ workflowId }) => answers.get(workflowId) ?? 'unreleased',
    );
    const own = sumCounts(...each.map((count) => ({ [count]: 1 })));
    if (hasOnlyDeliveries(own)) await rows.deleteLabels(chunk);
    counts = sumCounts(counts, own);
  }
  await log.endPart(position, counts, randomUUID(), Date.now());
}
