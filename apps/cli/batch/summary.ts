import { awaitsApproval } from '../../../protocol/rules/batch-log';
import { isOpen } from '../../../protocol/states';
import { placeOf, type RowProblem, withHint } from '../../service/sheets/drafts';
import { EXIT, type Exit, paragraphs, type Result } from '../result';
import { table } from '../table';
import type { ReportRow } from './send';

/** The rest are in the report and the JSON. */
export const MAX_ROWS_SHOWN = 20;

export const isUnsuccessful = ({ state, exit }: ReportRow): boolean =>
  state !== undefined && !isOpen(state) && exit !== EXIT.done;
const waitsForPerson = ({ exit }: ReportRow): boolean => exit === EXIT.needsPerson;
const isHeldBack = ({ result, holder }: ReportRow): boolean =>
  result === 'not-released' && holder !== undefined && (awaitsApproval(holder) || holder.paused);

const COUNTS = {
  new: ['New', ({ result }) => result === 'new'],
  retried: ['Of those, sent again', ({ result, standing }) => result === 'new' && standing === 'retry'],
  alreadyRecorded: ['Already recorded', ({ result }) => result === 'already-recorded'],
  conflicts: ['Conflicts', ({ result }) => result === 'conflict'],
  refused: ['Refused or expired', ({ result }) => result === 'refused' || result === 'expired'],
  notReleased: ['Waiting in another run', ({ result }) => result === 'not-released'],
  unknown: ['Perhaps recorded', ({ result }) => result === 'unknown'],
  notTried: ['Not tried', ({ result }) => result === 'not-tried'],
  waitingForPerson: ['Waiting for a person', waitsForPerson],
  delivered: ['Delivered', ({ exit }) => exit === EXIT.done],
  unsuccessful: ['Ended another way', isUnsuccessful],
  underWay: ['Under way', (row) => row.state !== undefined && isOpen(row.state) && !waitsForPerson(row)],
} satisfies Record<string, [string, (reportRow: ReportRow) => boolean]>;

type Counts = Record<keyof typeof COUNTS, number>;

const ALWAYS_SHOWN = ['new', 'alreadyRecorded', 'conflicts', 'waitingForPerson'];

const countRows = (reportRows: ReportRow[]): Counts =>
  Object.fromEntries(
    Object.entries(COUNTS).map(([id, [, test]]) => [id, reportRows.filter(test).length]),
  ) as Counts;

/** For both lanes. Running it again comes first, since the other answers are not complete until then. */
export function exitForRows(reportRows: ReportRow[], waited: boolean): Exit {
  const counts = countRows(reportRows);
  const heldBack = waited ? reportRows.filter(isHeldBack).length : 0;
  const isUnderWay = waited && (counts.underWay || counts.notReleased > heldBack);
  if (counts.unknown || (counts.notTried && !counts.refused) || isUnderWay) return EXIT.unknown;
  if (counts.conflicts || counts.refused || counts.unsuccessful) return EXIT.refused;
  return counts.waitingForPerson || heldBack ? EXIT.needsPerson : EXIT.done;
}

export function describeWarnings(warnings: RowProblem[]): string {
  const lines = warnings
    .slice(0, MAX_ROWS_SHOWN)
    .map((warning) => `${placeOf(warning)}: ${withHint(warning)}`);
  if (warnings.length > lines.length)
    lines.push(`and ${warnings.length - lines.length} more; --report writes them all to a file`);
  return ['Warnings, which stop nothing:', ...lines].join('\n  ');
}

const needsAttention = (row: ReportRow): boolean =>
  waitsForPerson(row) ||
  isUnsuccessful(row) ||
  Boolean(!row.state && row.note && row.result !== 'already-recorded');

export function describeAttention(reportRows: ReportRow[]): string {
  const all = reportRows.filter(needsAttention);
  const cells = all
    .slice(0, MAX_ROWS_SHOWN)
    .map(({ rows, key, result, state, note }) => [`row ${rows[0]}`, key, state ?? result, note ?? '']);
  const more = all.length - cells.length;
  return paragraphs(table(cells, '  '), more && `${more} more need attention; --report lists every row.`);
}

export function summarise(
  name: string,
  reportRows: ReportRow[],
  waited: boolean,
  warnings: RowProblem[],
  { hold, run }: { hold?: string; run?: number },
): Result {
  const [counts, exit] = [countRows(reportRows), exitForRows(reportRows, waited)];
  const attention = reportRows
    .filter(needsAttention)
    .map(({ rows, key, workflowId, result, state, note }) => ({
      rows,
      key,
      workflowId,
      result,
      state,
      note,
    }));
  const shown = (Object.keys(COUNTS) as (keyof Counts)[])
    .filter((id) => counts[id] || ALWAYS_SHOWN.includes(id))
    .map((id) => [COUNTS[id][0], String(counts[id])]);
  const text = paragraphs(
    `Batch ${name}${run ? `, run ${run}` : ''}\n${table(shown, '  ')}`,
    describeAttention(reportRows),
    warnings.length > 0 && `${warnings.length} warning(s) are listed above.`,
    hold,
    exit === EXIT.unknown && 'The batch is not finished. Run the same command again: nothing is sent twice.',
  );
  return {
    json: { batch: name, run, total: reportRows.length, ...counts, attention, warnings, hold },
    text,
    exit,
  };
}
