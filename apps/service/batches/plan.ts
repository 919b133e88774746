// What a batch would do if it were sent now. It only reads, and decides nothing: each row's key does that later.
import pMap from 'p-map';
import type { Config } from '../../../config/config';
import { loadStatus } from '../../../delivery/load';
import { needsApproval } from '../../../destinations/check';
import { createDescriber } from '../../../documents/describe';
import { documentSettings } from '../../../documents/settings';
import type { PlanSummary, RunName, Standing } from '../../../protocol/batch';
import type { BatchRow } from '../../../protocol/batch-api';
import { type Command, commandDigest } from '../../../protocol/command';
import { filesOf, withoutVersionedBytes } from '../../../protocol/files';
import { digestOfJson, workflowIdOf } from '../../../protocol/identity';
import { presentStatus } from '../../../protocol/present';
import { batchTerms, holdsAfter, type Part } from '../../../protocol/rules/batch-log';
import { conflictText, runText, sentText, waitingText } from '../../../protocol/words/batches';
import type { Host } from '../../../store/basis';
import type { BatchLog } from '../../../store/batch-log';
import { addAmount } from '../../../store/batch-status';
import { nameRun, readWaitingRows, type WaitingRow } from '../../../store/waiting-rows';
import { openDocuments } from '../documents';
import type { Finder } from '../finder';
import type { CheckedCommand } from '../sheets/check-batch';
import { readWrittenCommand } from '../sheets/written-command';
import { Corrections } from './corrections';
import { labelRow } from './label';
import {
  BATCH_CANCELLED,
  describeRetry,
  failedSteps,
  isAsRetried,
  planRetry,
  type RecordedAttempt,
  type Retry,
  readAttempts,
} from './retry';

const PARALLEL_READS = 16;
const DECIMAL = /^-?\d{1,30}(\.\d{1,10})?$/;

export interface PlannedRow extends CheckedCommand {
  standing: Standing;
  note?: string;
  /** Its key has other content in rows that a run has yet to release. */
  contested?: boolean;
  /** The run, of any name, that is releasing it or has yet to. */
  holder?: Part;
  /** Of a retry: the run whose delivery it sends again, and whether that was held for approval. */
  mends?: RunName & { wasHeld: boolean };
  /** Where a retry was asked for and has been made before: its workflow ID. */
  retriedAs?: string;
}

export interface Plan extends PlanSummary {
  rows: PlannedRow[];
  /** Some retry is of a run that was held. It makes its document anew, so it could get round a refusal. */
  isHeldRetry: boolean;
  /** Whose templates, defaults and destinations the rows were checked with. */
  host?: Host;
}

export interface PlanOptions {
  config: Config;
  /** Without it, every row counts as new. */
  finder?: Finder;
  /** Of the batch that the rows would be added to. */
  log?: BatchLog;
  retryFailed?: boolean;
  /** The retry also sends what a cancellation of the batch stopped. */
  retryCancelled?: boolean;
}

export const willSend = ({ standing }: PlannedRow): boolean => standing === 'new' || standing === 'retry';

/** What this process's previews are made of, and so what its approvals are given for. */
export const describeHost = (config: Config, { sources }: Finder): Host => ({
  documents: { templates: (...args) => openDocuments(config).templates(...args) },
  destinations: { names: [...config.destinationTypes.keys()], get: (name) => sources.destinations.get(name) },
});

function findMended(attempts: RecordedAttempt[]): PlannedRow['mends'] {
  const runs = attempts.flatMap(({ steps: [step] }) => {
    const { batch, intent } = step?.delivery ?? {};
    return batch && intent ? { name: batch.batch.name, ...batchTerms(batch.entries, intent) } : [];
  });
  const last = runs.at(-1);
  return last && { name: last.name, run: last.run, wasHeld: runs.some(({ held }) => held) };
}

const asRetry = (
  row: CheckedCommand,
  command: Command,
  retry: Retry,
  attempts: RecordedAttempt[],
): PlannedRow => ({
  ...row,
  key: retry.key,
  workflowId: workflowIdOf(row.subject, retry.key),
  digest: commandDigest({ ...command, ...retry }),
  json: JSON.stringify({ ...JSON.parse(row.json), ...retry }),
  standing: 'retry',
  note: describeRetry(retry, attempts),
  mends: findMended(attempts),
});

const NOT_AGAIN = 'it is not sent again, since ';

const parseRow = async ({ json }: CheckedCommand): Promise<Command> =>
  (await readWrittenCommand(JSON.parse(json), '.')).command;

/** Under one version the first bytes go, in a retry too. Nothing if the row's files are not those again. */
function findFirstFiles(
  command: Command,
  last: RecordedAttempt | undefined,
): Pick<Command, 'document' | 'attachments'> | undefined {
  if (!command.document.version || !last?.artifact) return undefined;
  const [ours, theirs] = [command, last.command].map((each) =>
    digestOfJson(filesOf(withoutVersionedBytes(each))),
  );
  const { document, attachments } = last.command;
  return ours === theirs ? { document, ...(attachments && { attachments }) } : undefined;
}

async function findStanding(
  row: CheckedCommand,
  { finder, retryFailed, retryCancelled }: PlanOptions,
  corrections: Corrections | undefined,
): Promise<PlannedRow> {
  const attempts = finder && (await readAttempts(finder.sources, row.subject, row.key));
  const [first] = attempts ?? [];
  if (!finder || (attempts && !first)) return { ...row, standing: 'new' };

  const written = await parseRow(row);
  const firstFiles = findFirstFiles(written, attempts?.at(-1));
  const command = { ...written, ...firstFiles };
  const status = first
    ? presentStatus(row.workflowId, first.snapshot)
    : await loadStatus(finder.sources, row.workflowId);
  const retry =
    attempts && retryFailed ? planRetry(command, attempts, Date.now(), retryCancelled) : undefined;
  if (attempts && retry) {
    const outcome = (await corrections?.exist(row, attempts)) ? 'someone has made a correction of it' : retry;
    return typeof outcome === 'string'
      ? { ...row, standing: 'conflict', note: NOT_AGAIN + outcome }
      : asRetry(row, command, { ...outcome, ...firstFiles }, attempts);
  }
  const hasFailed = attempts !== undefined && failedSteps(command, attempts).length > 0;
  const last = attempts && attempts.length > 1 ? attempts.at(-1) : undefined;
  const fate = last
    ? `it was retried as ${last.command.key}; ${sentText(presentStatus(last.workflowId, last.snapshot))}`
    : status && sentText(status);
  const isFirst = status?.digest === row.digest;
  // The sheet still has the address that a retry has corrected, or has since got it.
  const isMended = retryFailed || (!isFirst && isAsRetried(command, attempts ?? []));
  if (last && !hasFailed && (isFirst || isMended))
    return {
      ...row,
      standing: 'already-recorded',
      retriedAs: isMended ? last.workflowId : undefined,
      note: fate,
    };
  if (!isFirst) return { ...row, standing: 'conflict', note: conflictText(status, { fate, hasFailed }) };
  return { ...row, standing: hasFailed ? 'failed-before' : 'already-recorded', note: sentText(status) };
}

/** A key that waits in a run goes with that run or not at all. */
function yieldToHolder(row: PlannedRow, waiting: WaitingRow | undefined): PlannedRow {
  if (!waiting) return row;
  const { part: holder, digest } = waiting;
  if (digest === row.digest)
    return willSend(row)
      ? { ...row, holder, standing: 'waiting', note: waitingText(nameRun(holder)) }
      : { ...row, holder };
  const note = `${runText(nameRun(holder))} holds other content under this key, which has yet to go; cancel that run first`;
  return willSend(row) ? { ...row, standing: 'conflict', contested: true, note } : row;
}

export async function planBatch(commands: CheckedCommand[], options: PlanOptions): Promise<Plan> {
  const { config, log, finder } = options;
  const corrections = finder && new Corrections(finder);
  const describe = createDescriber(documentSettings(config));
  const waiting = new Map<string, Map<string, WaitingRow>>();
  for (const { subject } of commands)
    if (finder && !waiting.has(subject)) waiting.set(subject, await readWaitingRows(finder.store, subject));

  async function planRow(checked: CheckedCommand): Promise<PlannedRow> {
    await finder?.limiter.pace({ bytes: checked.json.length, isJson: true });
    const found = await findStanding(checked, options, corrections);
    const row = yieldToHolder(found, waiting.get(found.subject)?.get(found.workflowId));
    if (!willSend(row) && row.standing !== 'conflict') return { ...row, label: undefined };
    if (row.label && row.key === checked.key) return row;
    const command = await parseRow(row);
    const label = labelRow(row.workflowId, command, describe(command.document, command.subject).facts);
    return { ...row, label, needsApproval: row.needsApproval ?? needsApproval(config, command) };
  }
  const rows = await pMap(commands, planRow, { concurrency: PARALLEL_READS });
  const isHeldRetry = rows.some((row) => willSend(row) && row.mends?.wasHeld);
  const { held, notBefore } = holdsAfter(log?.entries ?? []);
  return {
    ...tallyRows(rows),
    needsApproval: rows.some((row) => willSend(row) && row.needsApproval) || isHeldRetry || held,
    joinsHold: held || undefined,
    notBefore: Date.parse(notBefore ?? '') > Date.now() ? notBefore : undefined,
    cancelled: rows.filter(({ note }) => note === NOT_AGAIN + BATCH_CANCELLED).length || undefined,
    isHeldRetry,
    rows,
    host: finder && describeHost(config, finder),
  };
}

export function tallyRows(rows: PlannedRow[]): Pick<PlanSummary, 'documents' | 'expected' | 'totals'> {
  const [expected, totals]: [PlanSummary['expected'], PlanSummary['totals']] = [{}, {}];
  for (const row of rows) {
    expected[row.standing] = (expected[row.standing] ?? 0) + 1;
    const { amount = '', currency = '' } = row.label ?? {};
    if (willSend(row) && DECIMAL.test(amount))
      addAmount(totals, /^[A-Z]{3}$/.test(currency) ? currency : '', amount);
  }
  return { documents: rows.length, expected, totals };
}

export const summarisePlan = ({ rows, host, isHeldRetry, ...summary }: Plan): PlanSummary => summary;

/** A row as people preview it. */
export function showRow(
  config: Config,
  { subject, document, attachments, deliveries, key }: Command,
  row: Pick<BatchRow, 'position' | 'rows' | 'workflowId' | 'standing' | 'note'>,
): BatchRow {
  const { position, rows, workflowId, standing, note } = row;
  const { facts } = createDescriber(documentSettings(config))(document, subject);
  return { position, rows, key, workflowId, standing, note, facts, document, attachments, deliveries };
}
