// The stops of a sheet's documents, each at the cell or the row that causes it.
import type { Command } from '../../../protocol/command';
import { documentFacts } from '../../../protocol/document-facts';
import { bareAddress, listRecipients } from '../../../protocol/recipients';
import { findStops, LINE_FIELDS } from '../../../protocol/stops';
import type { OutgoingRow, RowStop } from './drafts';
import { fill, type Group, type Origin, type ValueRow } from './fill';
import { listColumns, type Spec } from './spec';
import { paramAt } from './spec-paths';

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

export function describeOutgoing(
  spec: Spec,
  [row]: Group,
  data: unknown,
  { deliveries }: Command,
): OutgoingRow {
  const { title, number } = documentFacts(spec.schema, data);
  const addresses = [...new Set(deliveries.flatMap(({ params }) => listRecipients(params)).map(bareAddress))];
  const findColumn = (address: string): string | undefined =>
    spec.columns.find(
      ({ paths }, index) => paths.some(paramAt) && String(row.values[index]).toLowerCase().includes(address),
    )?.name;
  const destinations = [...new Set(deliveries.map(({ destination }) => destination))];
  return { title, number, destinations, addresses, columns: addresses.map(findColumn) };
}
