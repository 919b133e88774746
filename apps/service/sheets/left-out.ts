// Rows that make no document. An invoice without one of its lines would be short, so a key's rows go or stay together.
import { quoted, type RowProblem } from './drafts';
import { fill } from './fill';
import type { Spec } from './spec';
import type { Table, TableRow } from './table';

/** Empty for a row whose key has an empty cell, or one that was refused. */
export function identify(spec: Spec, row: TableRow): string {
  const lacksKey = spec.columns.some(
    ({ identifies, required }, index) =>
      identifies && (row.values[index] === undefined || (required && row.values[index] === '')),
  );
  return lacksKey ? '' : JSON.stringify([fill(spec.subject, [row]), fill(spec.key, [row])]);
}

function withoutRows(table: Table, gone: { has(row: number): boolean }): Table {
  const stays = ({ row = 0 }: RowProblem): boolean => !gone.has(row);
  return {
    ...table,
    rows: table.rows.filter(({ number }) => !gone.has(number)),
    problems: table.problems.filter(stays),
    warnings: table.warnings.filter(stays),
  };
}

/** Those that a person left out. */
export function withoutLeftOut(spec: Spec, table: Table): Table {
  const identities = new Set(table.leftOut.map((row) => identify(spec, row)).filter(Boolean));
  if (!identities.size) return table;
  const gone = table.rows.filter((row) => identities.has(identify(spec, row)));
  return withoutRows(table, new Set(gone.map(({ number }) => number)));
}

/** It may be a line whose invoice is named only in the row above. */
export function mayBeLine({ columns }: Spec, { values }: TableRow): boolean {
  const needed = columns.flatMap(({ inRows, required }, index) => (inRows && required ? index : []));
  return needed.length > 0 && needed.every((index) => values[index] !== '');
}

/** Those that the spec's `$only` does not ask for, with a warning for each cause. */
export function withoutUnlisted(spec: Spec, table: Table): Table {
  if (!spec.columns.some(({ only }) => only)) return table;
  const identities = table.rows.map((row) => identify(spec, row));
  const listed = new Set(identities.filter((_, index) => table.rows[index]?.listing === 'listed'));
  const causes = new Map(
    table.rows.flatMap(({ listing }, index) =>
      typeof listing === 'object' ? [[identities[index], listing] as const] : [],
    ),
  );

  function causeOf(row: TableRow, identity?: string): Omit<RowProblem, 'row'> | undefined {
    const cause = identity ? !listed.has(identity) && causes.get(identity) : row.listing;
    if (typeof cause === 'object')
      return {
        column: cause.column,
        message: `${quoted(cause.text)} is not among those to send`,
        hint: "see the spec's $only",
      };
    return cause === 'empty' && !mayBeLine(spec, row)
      ? { message: 'names no document, like a heading or a total' }
      : undefined;
  }

  const gone = new Set<number>();
  const notes = new Map<string, RowProblem & { count: number }>();
  for (const [index, row] of table.rows.entries()) {
    const cause = causeOf(row, identities[index]);
    if (!cause) continue;
    const note = notes.get(JSON.stringify(cause)) ?? { ...cause, row: row.number, count: 0 };
    notes.set(JSON.stringify(cause), { ...note, count: note.count + 1 });
    gone.add(row.number);
  }
  const rest = withoutRows(table, gone);
  const said = [...notes.values()].map(({ count, message, ...place }) => ({
    ...place,
    message: `${message}, so the row is left out${count > 1 ? `, with ${count - 1} more like it` : ''}`,
  }));
  return { ...rest, warnings: [...said, ...rest.warnings] };
}
