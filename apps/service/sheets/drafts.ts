import type { Problem } from '../../../protocol/problems';
import type { StopKind } from '../../../protocol/stops';

/** Something wrong or doubtful in a batch. With no row, it is the spec's fault. */
export interface RowProblem {
  row?: number;
  column?: string;
  message: string;
}

export interface RowStop extends RowProblem {
  kind: StopKind;
}

export const placeOf = ({ row, column }: Omit<RowProblem, 'message'>): string =>
  row ? `row ${row}${column ? `, column ${column}` : ''}` : 'spec';

/** A command from a batch file, not yet checked. */
export interface Draft {
  rows: number[];
  command: unknown;
  /** Only a sheet's rows have any. A line of JSON is a program's command. */
  stops?: RowStop[];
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
}

const MAX_QUOTED_CHARACTERS = 40;

/** Safe to print on a terminal. */
export function quoted(value: unknown): string {
  const text = String(value);
  return JSON.stringify(
    text.length > MAX_QUOTED_CHARACTERS ? `${text.slice(0, MAX_QUOTED_CHARACTERS)}…` : text,
  );
}
