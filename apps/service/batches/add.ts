// Stores a plan's rows, and puts them on the batch's log. The batch is recorded once that entry is.
import { randomUUID } from 'node:crypto';
import type { Added, Findings } from '../../../protocol/batch-api';
import { iso } from '../../../protocol/clock';
import { type Command, commandDigest } from '../../../protocol/command';
import { uploadsOf } from '../../../protocol/files';
import { digestOfJson } from '../../../protocol/identity';
import { DEFINITION_VERSION } from '../../../protocol/names';
import { firstProblems, InvalidInputError } from '../../../protocol/problems';
import { excerpt } from '../../../protocol/reasons';
import type { Basis } from '../../../protocol/rules/approval';
import { batchTerms, type Part } from '../../../protocol/rules/batch-log';
import { addUses, emptyBasis, refreshBasis } from '../../../store/basis';
import type { BatchLog } from '../../../store/batch-log';
import { BatchRows, CHUNK_ROWS, ERASED_ROW } from '../../../store/batch-rows';
import { filesIn, readArtifact, readDocument, readIntent, readTombstone } from '../../../store/records';
import type { Store } from '../../../store/store';
import { readUpload } from '../../../store/uploads';
import type { RowProblem } from '../sheets/drafts';
import { readWrittenCommand } from '../sheets/written-command';
import { type Plan, type PlannedRow, willSend } from './plan';

const MAX_FINDINGS = 200;
const MAX_FINDING_CHARACTERS = 1000;

export const abridgeFindings = (all: RowProblem[]): Findings => ({
  count: all.length,
  first: all
    .slice(0, MAX_FINDINGS)
    .map((each) => ({ ...each, message: excerpt(each.message, MAX_FINDING_CHARACTERS) })),
});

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
  retryFailed?: boolean;
  express?: boolean;
  warnings?: RowProblem[];
}

/** A retry's upload has expired by the time that it is needed, but the delivery that failed has a copy. */
async function findUpload(
  store: Store,
  { subject, corrects }: Command,
  upload: string,
): Promise<Uint8Array | undefined> {
  const isOwn = corrects && (await readIntent(store, corrects))?.command.subject === subject;
  const artifact = isOwn ? await readArtifact(store, corrects) : undefined;
  const kept = artifact && filesIn(artifact).find(({ digest }) => digest === upload);
  const content = corrects && kept && (await readDocument(store, corrects, kept));
  return content instanceof Uint8Array ? content : readUpload(store, subject, upload);
}

/** Returns the templates and destinations that the rows use. */
async function writeRows({ store, batch }: BatchLog, stored: BatchRows, rows: PlannedRow[]): Promise<Basis> {
  const uses = emptyBasis();
  const written = new Set<string>();
  for (let chunk = 0; chunk * CHUNK_ROWS < rows.length; chunk++) {
    const slice = rows.slice(chunk * CHUNK_ROWS, (chunk + 1) * CHUNK_ROWS);
    const commands: string[] = [];
    for (const row of slice) {
      if (!willSend(row) && (await readTombstone(store, row.workflowId))) {
        commands.push(ERASED_ROW);
        continue;
      }
      const { command, files } = await readWrittenCommand(JSON.parse(row.json), '.');
      if (commandDigest(command) !== row.digest)
        throw new InvalidInputError('batch', [
          {
            field: `row ${row.rows[0]}`,
            message: 'one of its files changed after it was checked; run the batch again',
          },
        ]);
      for (const digest of willSend(row) ? uploadsOf(command).filter((each) => !written.has(each)) : []) {
        const content = files.get(digest) ?? (await findUpload(store, command, digest));
        if (!content) continue;
        await stored.writeUpload(content);
        written.add(digest);
      }
      await addUses(uses, store, command);
      // Under another name, this log would not gate it.
      commands.push(JSON.stringify({ ...command, metadata: { ...command.metadata, batch: batch.name } }));
    }
    await stored.writeChunk(
      chunk,
      slice.map(({ rows, workflowId, digest, standing }) => ({
        rows,
        workflowId,
        digest,
        failedBefore: standing === 'failed-before' || undefined,
      })),
      commands,
    );
  }
  return uses;
}

/** What an earlier request under the key came to. */
export function answerToKey(
  { parts }: BatchLog,
  { key, requestDigest }: AddOptions,
): 'already-added' | 'key-conflict' | undefined {
  const earlier = parts.find(({ add }) => add.key === key);
  return earlier && (earlier.add.requestDigest === requestDigest ? 'already-added' : 'key-conflict');
}

/** The same rows make one part, unless that was cancelled or left some of them unrecorded. */
const covers = ({ add, cancelledBy, end }: Part, digest: string): boolean =>
  add.digest === digest && (end ? !end.counts.unreleased && !end.counts.refused : !cancelledBy);

/** The caller then has the batch's run refreshed, whatever this returns. */
export async function addRows(
  log: BatchLog,
  plan: Plan,
  options: AddOptions,
): Promise<Added['status'] | 'key-conflict'> {
  const { key = randomUUID(), requestDigest = '', hold = false, retryFailed } = options;
  const rows = plan.rows.filter((row) => (retryFailed ? willSend(row) : !row.isInBatch));
  const digest = digestOfRows(rows);
  const known = (): ReturnType<typeof answerToKey> =>
    answerToKey(log, { key, requestDigest }) ??
    (log.parts.some((part) => covers(part, digest)) ? 'already-added' : undefined);
  const answer = known();
  if (answer) return answer;
  const contested = plan.rows
    .filter((row) => row.contested)
    .map(({ rows, note = '' }) => ({ field: `row ${rows[0]}`, message: note }));
  if (contested.length) throw new InvalidInputError('batch, so nothing was added', firstProblems(contested));
  if (!rows.some(willSend)) return plan.expected.waiting ? 'already-added' : 'nothing-to-add';

  const stored = new BatchRows(log.store, log.batch.subject);
  const uses = await writeRows(log, stored, rows);
  const isHeld = hold || plan.needsApproval || batchTerms(log.entries, { recordedAt: iso(Date.now()) }).held;
  const noted = isHeld && plan.host ? await refreshBasis(plan.host, log.batch.subject, uses) : undefined;
  await stored.writeWarnings(abridgeFindings(options.warnings ?? []));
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
    documents: rows.length,
    expected: plan.expected,
    totals: plan.totals,
    hold: hold || plan.needsApproval,
    basis: noted?.basis,
    notBefore: options.notBefore,
    express: options.express || undefined,
    retry: (retryFailed && Boolean(plan.expected.retry)) || undefined,
  } as const;
  for (
    await log.refresh();
    !log.entries.some((each) => each.ticket === ticket);
    await log.tryAppend(entry, Date.now())
  ) {
    const overtaken = known();
    if (!overtaken) continue;
    await stored.delete();
    return overtaken;
  }
  return 'added';
}
