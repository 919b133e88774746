// Which of a sheet's stops and refusals stand. A row that is recorded already, or waits in the batch, has been let through before.
import pMap from 'p-map';
import type { Z29cClient } from '../../../client/client';
import type { Standing } from '../../../protocol/batch';
import type { StopsOfKind } from '../../../protocol/batch-api';
import { STOP_KINDS } from '../../../protocol/stops';
import type { CheckedBatch, CheckedCommand } from '../sheets/check-batch';
import type { RowProblem, RowStop } from '../sheets/drafts';
import { abridgeFindings } from './add';
import type { PlannedRow } from './plan';

const PARALLEL_READS = 8;

export type KeyedStop = RowStop & { key: string };

/** Whatever of these cannot be asked knows of no repeat, so the stop stands. */
export interface Records {
  plan?(commands: CheckedCommand[]): Promise<{ rows: PlannedRow[] }>;
  /** Only Temporal knows of a command that no worker has stored yet. */
  runs?: Pick<Z29cClient, 'status'>;
}

/** What is known of each command's own key. */
export async function findStandings(
  commands: CheckedCommand[],
  { plan, runs }: Records,
): Promise<Standing[]> {
  const planned = commands.length ? await plan?.(commands).catch(() => undefined) : undefined;
  let isAway = false;
  async function findStanding({ workflowId, digest }: CheckedCommand, index: number): Promise<Standing> {
    const row = planned?.rows[index];
    if (row && row.standing !== 'new') return row.standing;
    const run = isAway ? undefined : runs?.status(workflowId);
    const status = await run?.catch(() => {
      isAway = true;
    });
    return status?.digest === digest ? 'already-recorded' : 'new';
  }
  return pMap(commands, findStanding, { concurrency: PARALLEL_READS });
}

async function withoutRepeats(commands: CheckedCommand[], records: Records): Promise<CheckedCommand[]> {
  const standings = await findStandings(commands, records);
  return commands.filter((_, index) => standings[index] === 'new' || standings[index] === 'retry');
}

/** Leaves out the refusals of rows that an earlier release has accepted. */
export async function findOpenProblems(
  { commands, problems, refusals }: CheckedBatch,
  records: Records,
): Promise<RowProblem[]> {
  const refused = commands.filter(({ workflowId }) => refusals.has(workflowId));
  const textsOf = (rows: CheckedCommand[]): Set<string> =>
    new Set(
      rows.flatMap(({ workflowId }) => refusals.get(workflowId) ?? []).map((each) => JSON.stringify(each)),
    );
  // Rows share a refusal that lies in the spec, and it stands if any of them is new.
  const [all, open] = [textsOf(refused), textsOf(await withoutRepeats(refused, records))];
  return problems.filter((problem) => open.has(JSON.stringify(problem)) || !all.has(JSON.stringify(problem)));
}

export const listStops = (commands: CheckedCommand[]): KeyedStop[] =>
  commands.flatMap(({ key, stops = [] }) => stops.map((stop) => ({ ...stop, key })));

/** Leaves out the kinds that a person allows, for which nothing need be asked. */
export async function findOpenStops(
  commands: CheckedCommand[],
  allowed: readonly string[],
  records: Records,
): Promise<KeyedStop[]> {
  const isOpen = ({ kind }: RowStop): boolean => !allowed.includes(kind);
  const stopped = commands.filter(({ stops }) => stops?.some(isOpen));
  return listStops(await withoutRepeats(stopped, records)).filter(isOpen);
}

/** `howToAllow` says that in the words of a flag, or of a form's field. */
export const explainStops = (stops: KeyedStop[], howToAllow: (kind: string) => string): KeyedStop[] =>
  stops.map((stop) => ({
    ...stop,
    message: `${stop.message}; ${stop.row ? 'if that is meant' : 'to send without knowing'}, ${howToAllow(stop.kind)}`,
  }));

export const groupStops = (stops: KeyedStop[]): StopsOfKind[] =>
  STOP_KINDS.flatMap((kind) => {
    const ofKind = stops.flatMap(({ kind: own, ...stop }) => (own === kind ? stop : []));
    return ofKind.length ? { kind, ...(abridgeFindings(ofKind) as Omit<StopsOfKind, 'kind'>) } : [];
  });
