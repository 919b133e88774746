// The stops of a sheet's documents, each at the cell or the row that causes it.
import { findStops, LINE_FIELDS } from '../../../protocol/stops';
import type { RowStop } from './drafts';
import { fill, type Group, type Origin, type ValueRow } from './fill';
import { listColumns, type Spec } from './spec';

type StopFinder = (group: Group, data: unknown) => RowStop[];

export function createStopFinder(spec: Spec, rows: ValueRow[]): StopFinder {
  const isFilled = spec.columns.map((_, index) => rows.some(({ values }) => values[index] !== ''));
  const filledElsewhere = LINE_FIELDS.filter((name) =>
    spec.columns.some(({ paths }, index) => isFilled[index] && paths.some((path) => path.at(-1) === name)),
  );
  return (group, data) => {
    const stops = findStops(spec.schema, data, filledElsewhere);
    if (!stops.length) return [];
    const origins = new Map<string, Origin>();
    fill(spec.command, group, { origins });
    return stops.flatMap(({ kind, field, message }) => {
      // The invoice's own rate stands for that of each line.
      const origin = origins.get(field) ?? origins.get(field.replace(/\w+\[\d+\]\.(?=taxRate$)/, ''));
      const columns = listColumns(spec, origin?.uses);
      if (kind === 'empty-cell' && !columns.some((index) => isFilled[index])) return [];
      const column = columns.map((index) => spec.columns[index]?.name).join(', ') || undefined;
      return { kind, row: (origin?.row ?? group[0]).number, column, message };
    });
  };
}
