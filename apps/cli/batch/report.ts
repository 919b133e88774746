import { writeFileSync } from 'node:fs';
import { BOM, type CsvCell, csvLines } from '../../../config/csv-text';
import { formatReportLine, REPORT_COLUMNS, type ReportLine } from '../../service/batches/report';
import { type RowProblem, withHint } from '../../service/sheets/drafts';

function write(path: string, columns: string[], records: CsvCell[][]): void {
  writeFileSync(path, BOM + csvLines([columns, ...records]));
}

export function writeReport(path: string, lines: ReportLine[], warnings: RowProblem[]): void {
  const byRow = new Map<number | undefined, string[]>();
  for (const { row, message } of warnings) byRow.set(row, [...(byRow.get(row) ?? []), message]);
  write(
    path,
    [...REPORT_COLUMNS, 'warnings'],
    lines.map((line) => [
      ...formatReportLine(line),
      [undefined, ...line.rows].flatMap((row) => byRow.get(row) ?? []).join('\n'),
    ]),
  );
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
