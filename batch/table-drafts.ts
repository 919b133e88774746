import type { Problem } from '../protocol/problems';
import { type Draft, type Drafts, quoted, type RowProblem } from './drafts';
import { fill, type Origin, type ValueRow } from './fill';
import type { Spec } from './spec';
import type { Table } from './table';

type Group = [ValueRow, ...ValueRow[]];

function inSpec({ field, message }: Problem): RowProblem {
  // Without its index, a fault under $rows is one problem rather than one for each row.
  return {
    message: `${field.startsWith('document.data') ? field.replace(/\[\d+\]/g, '[]') : field}: ${message}`,
  };
}

function inCells(spec: Spec, { row, columns }: Origin, { field, message }: Problem): RowProblem | undefined {
  const values = columns.map((index) => row.values[index]);
  if (values.includes(undefined)) return undefined;
  return {
    row: row.number,
    column: columns.map((index) => spec.columns[index]?.name).join(', '),
    message: values.every((value) => value === '')
      ? `is empty, but ${field} needs it; fill it in`
      : `${values.map(quoted).join(', ')} (${field}) ${message}`,
  };
}

function locate(spec: Spec, group: Group, problem: Problem): RowProblem | undefined {
  const { field, message } = problem;
  if (message.startsWith('is not a known field')) return inSpec(problem);
  const origins = new Map<string, Origin>();
  fill(spec.command, group, origins);
  const origin = origins.get(field);
  if (origin) return inCells(spec, origin, problem);

  const [first] = [...origins].filter(
    ([inner]) => !field || inner.startsWith(`${field}.`) || inner.startsWith(`${field}[`),
  );
  if (!first) return inSpec(problem);
  // A list or an object may be wrong only because a cell that was refused is missing from it.
  const [, { row, columns }] = first;
  if (columns.some((index) => row.values[index] === undefined)) return undefined;
  return { row: group[0].number, message: `${field || 'its command'} ${message}` };
}

/** One draft for each key. Its rows need not be next to each other, and keep their order. */
export function tableDrafts(spec: Spec, table: Table): Drafts {
  const problems = [...table.problems];
  const groups = new Map<string, Group>();
  for (const row of table.rows as ValueRow[]) {
    if (spec.columns.some(({ identifies }, index) => identifies && row.values[index] === undefined)) continue;
    const identity = JSON.stringify([fill(spec.subject, [row]), fill(spec.key, [row])]);
    const group = groups.get(identity);
    if (!group) {
      groups.set(identity, [row]);
      continue;
    }
    group.push(row);
    const [first] = group;
    spec.columns.forEach(({ name, shared }, index) => {
      const [ours, theirs] = [row.values[index], first.values[index]];
      if (!shared || ours === theirs || ours === undefined || theirs === undefined) return;
      const message = `${quoted(ours)} differs from ${quoted(theirs)} in row ${first.number}, which has the same key; make them agree`;
      problems.push({ row: row.number, column: name, message });
    });
  }

  function* drafts(): Generator<Draft> {
    for (const group of groups.values()) {
      yield {
        rows: group.map(({ number }) => number),
        command: fill(spec.command, group),
        locate: (problem) => locate(spec, group, problem),
      };
    }
  }
  return { count: groups.size, drafts: drafts(), problems };
}
