import type { Command } from '../../../protocol/command';
import type { Problem } from '../../../protocol/problems';
import type { Outgoing, StopKind } from '../../../protocol/stops';

/** Something wrong or doubtful in a batch. With no row, it is the spec's fault. */
export interface RowProblem {
  row?: number;
  column?: string;
  /** One that no row names. */
  file?: string;
  /** In the words of someone who has only the sheet. */
  message: string;
  /** For whoever wrote the spec, or runs the command line. */
  hint?: string;
}

export const withHint = ({ message, hint }: RowProblem): string => (hint ? `${message} (${hint})` : message);

/** `columns` has the heading of each address that comes from a cell. */
export type OutgoingRow = Outgoing & { columns: (string | undefined)[] };

export interface RowStop extends RowProblem {
  kind: StopKind;
}

export function placeOf({ row, column, kind, file }: Partial<RowStop>): string {
  if (row) return `row ${row}${column ? `, column ${column}` : ''}`;
  if (file) return 'files';
  return kind ? 'all rows' : 'spec';
}

/** A command from a batch file, not yet checked. */
export interface Draft {
  rows: number[];
  command: unknown;
  /** Only a sheet's rows have any. A line of JSON is a program's command. */
  stops?: RowStop[];
  /** Likewise. It takes the command once that is known to be one. */
  describe?(command: Command): OutgoingRow;
  /** Says which cells a problem with the command comes from; nothing, if they have been reported already. */
  locate(problem: Problem, isWarning?: boolean): RowProblem | undefined;
}

/** Reading goes on after a problem, so that all are reported together. */
export interface Drafts {
  count: number;
  drafts: Iterable<Draft>;
  problems: RowProblem[];
  warnings: RowProblem[];
  unusedColumns?: string[];
  /** Once all are drafted, this names each finding's document, and leaves one finding of each slip. */
  reword?(findings: RowProblem[], areWarnings?: boolean): RowProblem[];
}

const MAX_QUOTED_CHARACTERS = 40;

/** Safe to print on a terminal. */
export function quoted(value: unknown): string {
  const text = String(value);
  return JSON.stringify(
    text.length > MAX_QUOTED_CHARACTERS ? `${text.slice(0, MAX_QUOTED_CHARACTERS)}…` : text,
  );
}
