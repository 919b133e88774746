import { writeFileSync } from 'node:fs';
import pMap from 'p-map';
import { BOM, type CsvCell, csvLines } from '../../../config/csv-text';
import { createDescriber } from '../../../documents/describe';
import { documentSettings } from '../../../documents/settings';
import { labelRow } from '../../service/batches/label';
import {
  CONFLICT,
  DOCUMENT_COLUMNS,
  describeDelivery,
  findDelivery,
  formatLines,
  NOT_SENT,
  RESULT_COLUMNS,
  type ReportLine,
} from '../../service/batches/report';
import type { CheckedCommand } from '../../service/sheets/check-batch';
import { type RowProblem, withHint } from '../../service/sheets/drafts';
import { readWrittenCommand } from '../../service/sheets/written-command';
import type { Context } from '../context';

function write(path: string, columns: string[], records: CsvCell[][]): void {
  writeFileSync(path, BOM + csvLines([columns, ...records]));
}

const PARALLEL_READS = 8;
/** For the rows of which this host has no state, although they may have gone. */
const OUTCOMES: Record<string, string> = {
  'already-recorded': 'Recorded earlier',
  'failed-before': 'Recorded earlier',
  conflict: CONFLICT,
  expired: 'Recorded earlier',
  unknown: 'Perhaps recorded',
  'not-released': 'Waiting',
  waiting: 'Waiting',
};

/** Adds each document, and what became of it as far as this host can tell, to the lines of this command's own rows. */
export async function completeLines(
  context: Context,
  rows: (CheckedCommand & ReportLine)[],
): Promise<ReportLine[]> {
  const config = context.configIfAny();
  const describe = createDescriber(config && documentSettings(config));
  const finder = config && (await context.finder().catch(() => undefined));
  async function complete(row: CheckedCommand & ReportLine): Promise<ReportLine> {
    const { workflowId, subject, state, result, digest, json } = row;
    const found = finder && (await findDelivery(finder, workflowId).catch(() => undefined));
    const status = found?.status?.digest === digest ? found.status : undefined;
    const said =
      finder && status && found && (await describeDelivery(finder, status, found).catch(() => undefined));
    const command =
      said?.label || row.label
        ? undefined
        : (await readWrittenCommand(JSON.parse(json), '.').catch(() => undefined))?.command;
    return {
      ...row,
      note: row.note || said?.note,
      label:
        said?.label ??
        row.label ??
        (command && labelRow(workflowId, command, describe(command.document, subject).facts)),
      outcome: said?.outcome ?? (state && capitalise(state)) ?? OUTCOMES[result] ?? NOT_SENT,
    };
  }
  return pMap(rows, complete, { concurrency: PARALLEL_READS });
}

const capitalise = (state: string): string =>
  state.charAt(0).toUpperCase() + state.slice(1).replaceAll('-', ' ');

export function writeReport(path: string, lines: ReportLine[], warnings: RowProblem[]): void {
  const byRow = new Map<number | undefined, string[]>();
  for (const { row, message } of warnings) byRow.set(row, [...(byRow.get(row) ?? []), message]);
  const warn = ({ rows }: ReportLine): string =>
    [undefined, ...rows].flatMap((row) => byRow.get(row) ?? []).join('\n');
  const columns = { ...RESULT_COLUMNS, warnings: warn, ...DOCUMENT_COLUMNS };
  write(path, Object.keys(columns), formatLines(columns, lines));
}

export function writeProblems(path: string, problems: RowProblem[], warnings: RowProblem[] = []): void {
  write(
    path,
    ['row', 'column', 'problem', 'warning'],
    [
      ...problems.map((each) => [each.row, each.column, withHint(each), '']),
      ...warnings.map((each) => [each.row, each.column, '', withHint(each)]),
    ],
  );
}
