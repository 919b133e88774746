import { writeFileSync } from 'node:fs';
import { stringify } from 'csv-stringify/sync';
import type { RowProblem } from '../../batch/drafts';
import type { ReportRow } from './send';

/**
 * Where a spreadsheet could start a formula: at the start of a cell, and also after a semicolon, tab or
 * line break, where one that expects another separator would cut the cell.
 */
const FORMULA_START = /(^|[;\t\r\n])(?=[\s"]*[=+\-@＝＋－＠])/g;

function write(path: string, columns: string[], records: (string | number | undefined)[][]): void {
  const asText = records.map((cells) =>
    cells.map((cell) => String(cell ?? '').replace(FORMULA_START, "$1'")),
  );
  // Without the mark, Excel would not read it as UTF-8.
  writeFileSync(
    path,
    stringify([columns, ...asText], { bom: true, record_delimiter: 'windows', quoted_match: /[\r\n]/ }),
  );
}

export function writeReport(path: string, reportRows: ReportRow[], warnings: RowProblem[]): void {
  const byRow = new Map<number | undefined, string[]>();
  for (const { row, message } of warnings) byRow.set(row, [...(byRow.get(row) ?? []), message]);
  write(
    path,
    ['rows', 'subject', 'key', 'result', 'state', 'workflowId', 'note', 'warnings'],
    reportRows.map(({ rows, subject, key, result, state, workflowId, note }) => [
      rows.join(' '),
      subject,
      key,
      result,
      state,
      workflowId,
      note,
      [undefined, ...rows].flatMap((row) => byRow.get(row) ?? []).join('\n'),
    ]),
  );
}

export function writeProblems(path: string, problems: RowProblem[], warnings: RowProblem[] = []): void {
  write(
    path,
    ['row', 'column', 'problem', 'warning'],
    [
      ...problems.map(({ row, column, message }) => [row, column, message, '']),
      ...warnings.map(({ row, column, message }) => [row, column, '', message]),
    ],
  );
}
