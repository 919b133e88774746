// What a batch would do if it were sent now. It only reads, and decides nothing: each row's key does that later.
import pMap from 'p-map';
import type { Config } from '../../../config/config';
import { loadStatus } from '../../../delivery/load';
import { needsApproval } from '../../../destinations/check';
import { createDescriber } from '../../../documents/describe';
import { documentSettings } from '../../../documents/settings';
import type { PlanSummary, Standing } from '../../../protocol/batch';
import type { BatchRow } from '../../../protocol/batch-api';
import { type Command, commandDigest } from '../../../protocol/command';
import { workflowIdOf } from '../../../protocol/identity';
import { presentStatus } from '../../../protocol/present';
import { currentParts, isLive } from '../../../protocol/rules/batch-log';
import { conflictText, sentText } from '../../../protocol/words/batches';
import type { Host } from '../../../store/basis';
import type { BatchLog } from '../../../store/batch-log';
import { BatchRows } from '../../../store/batch-rows';
import { addAmount } from '../../../store/batch-status';
import { openDocuments } from '../documents';
import type { Finder } from '../finder';
import type { CheckedCommand } from '../sheets/check-batch';
import { readWrittenCommand } from '../sheets/written-command';
import { Corrections } from './corrections';
import { failedSteps, planRetry, type Retry, readAttempts } from './retry';

const PARALLEL_READS = 16;
const DECIMAL = /^-?\d{1,30}(\.\d{1,10})?$/;

export interface PlannedRow extends CheckedCommand {
  standing: Standing;
  note?: string;
  /** Its key has other content in rows that the batch has yet to release. */
  contested?: boolean;
  /** It is among the rows that the batch is releasing, or has yet to release. */
  isInBatch?: boolean;
  /** Where a retry was asked for and has been made before: its workflow ID. */
  retriedAs?: string;
}

export interface Plan extends PlanSummary {
  rows: PlannedRow[];
  /** Whose templates, defaults and destinations the rows were checked with. */
  host?: Host;
}

export interface PlanOptions {
  config: Config;
  /** Without it, every row counts as new. */
  finder?: Finder;
  log?: BatchLog;
  retryFailed?: boolean;
  /** The retry also sends what a cancellation of the batch stopped. */
  retryCancelled?: boolean;
}

export const willSend = ({ standing }: PlannedRow): boolean => standing === 'new' || standing === 'retry';

/** What this process's previews are made of, and so what its approvals are given for. */
export const describeHost = (config: Config, { sources }: Finder): Host => ({
  documents: { templates: (subject) => openDocuments(config).templates(subject) },
  destinations: { names: [...config.destinationTypes.keys()], get: (name) => sources.destinations.get(name) },
});

/** The digest of each row that the batch holds and may yet release, by its workflow ID. */
async function readWaitingRows({ store, parts }: BatchLog): Promise<Map<string, string>> {
  const waiting = new Map<string, string>();
  for (const { add } of parts.filter(isLive)) {
    const rows = new BatchRows(store, add.subject, add.rows);
    for (let chunk = 0; chunk < add.chunks; chunk++) {
      for (const { workflowId, digest } of (await rows.manifest(chunk)) ?? [])
        waiting.set(workflowId, digest);
    }
  }
  return waiting;
}

const asRetry = (row: CheckedCommand, command: Command, retry: Retry): PlannedRow => ({
  ...row,
  key: retry.key,
  workflowId: workflowIdOf(row.subject, retry.key),
  digest: commandDigest({ ...command, ...retry }),
  json: JSON.stringify({ ...JSON.parse(row.json), ...retry }),
  standing: 'retry',
  note: `to ${retry.deliveries.map(({ id }) => id).join(', ')}`,
});

async function findStanding(
  row: CheckedCommand,
  command: Command,
  { finder, retryFailed, retryCancelled }: PlanOptions,
  corrections: Corrections | undefined,
): Promise<PlannedRow> {
  const attempts = finder && (await readAttempts(finder.sources, row.subject, row.key));
  const [first] = attempts ?? [];
  if (!finder || (attempts && !first)) return { ...row, standing: 'new' };

  const status = first
    ? presentStatus(row.workflowId, first.snapshot)
    : await loadStatus(finder.sources, row.workflowId);
  const retry =
    attempts && retryFailed ? planRetry(command, attempts, Date.now(), retryCancelled) : undefined;
  if (attempts && retry) {
    const outcome = (await corrections?.exist(row, attempts)) ? 'someone has made a correction of it' : retry;
    return typeof outcome === 'string'
      ? { ...row, standing: 'conflict', note: `it is not sent again, since ${outcome}` }
      : asRetry(row, command, outcome);
  }
  // The sheet still has the address that a retry has corrected, or has since got it.
  const isRetried = attempts && attempts.length > 1 && !failedSteps(command, attempts).length;
  const last = attempts?.at(-1);
  if (isRetried && last && (retryFailed || status?.digest === row.digest))
    return {
      ...row,
      standing: 'already-recorded',
      retriedAs: retryFailed ? last.workflowId : undefined,
      note: `it was retried as ${last.command.key}; ${sentText(presentStatus(last.workflowId, last.snapshot))}`,
    };
  if (status?.digest !== row.digest) return { ...row, standing: 'conflict', note: conflictText(status) };
  const hasFailed = attempts && failedSteps(command, attempts).length > 0;
  return { ...row, standing: hasFailed ? 'failed-before' : 'already-recorded', note: sentText(status) };
}

export async function planBatch(commands: CheckedCommand[], options: PlanOptions): Promise<Plan> {
  const { config, log, finder } = options;
  const corrections = finder && new Corrections(finder);
  const describe = createDescriber(documentSettings(config));
  const waiting = log ? await readWaitingRows(log) : new Map<string, string>();
  const plan: Plan = {
    documents: commands.length,
    expected: {},
    totals: {},
    needsApproval: false,
    rows: [],
    host: finder && describeHost(config, finder),
  };

  async function planRow(checked: CheckedCommand): Promise<PlannedRow> {
    await finder?.limiter.pace({ bytes: checked.json.length, isJson: true });
    const { command } = await readWrittenCommand(JSON.parse(checked.json), '.');
    const row = await findStanding(checked, command, options, corrections);
    if (waiting.get(row.workflowId) === row.digest) row.isInBatch = true;
    const held = willSend(row) ? waiting.get(row.workflowId) : undefined;
    if (held === row.digest) row.standing = 'waiting';
    else if (held)
      Object.assign(row, {
        standing: 'conflict',
        contested: true,
        note: 'the batch holds other content under this key, which has yet to go; cancel the batch first',
      });
    plan.expected[row.standing] = (plan.expected[row.standing] ?? 0) + 1;
    if (!willSend(row)) return row;
    const { amount = '', currency = '' } = describe(command.document, command.subject).facts;
    if (DECIMAL.test(amount)) addAmount(plan.totals, /^[A-Z]{3}$/.test(currency) ? currency : '', amount);
    plan.needsApproval ||= needsApproval(config, command);
    return row;
  }
  plan.rows = await pMap(commands, planRow, { concurrency: PARALLEL_READS });
  return plan;
}

/** What had to be approved once must be again: a retry makes its document anew, and could get round a refusal. */
export const isHeldRetry = (plan: Plan, log: BatchLog): boolean =>
  Boolean(plan.expected.retry) && currentParts(log.entries).some(({ held }) => held);

export const holdRetries = (plan: Plan, log: BatchLog): Plan =>
  isHeldRetry(plan, log) ? { ...plan, needsApproval: true } : plan;

export const summarisePlan = ({ rows, host, ...summary }: Plan): PlanSummary => summary;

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
