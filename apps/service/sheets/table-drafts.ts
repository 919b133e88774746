import { computeTotals, findInvoice } from '../../../documents/invoice/totals';
import { withDefaults } from '../../../protocol/defaults';
import { documentFacts, documentName } from '../../../protocol/document-facts';
import { type FileSource, type Files, findContent } from '../../../protocol/files';
import { CellProblem } from './cell';
import { isSignOf } from './currency-signs';
import { type Draft, type Drafts, quoted, type RowProblem } from './drafts';
import { fill, type Group } from './fill';
import { identify, withoutLeftOut, withoutUnlisted } from './left-out';
import { createLocator } from './locate';
import { createRewording, EMPTY } from './reword';
import { createStopFinder, describeOutgoing } from './row-stops';
import type { Column, Spec } from './spec';
import { isForReader, spellForReader } from './spelling';
import type { Table, TableRow } from './table';

/** Those of a subject, for the spec's template. */
type DefaultsOf = (subject: string) => Record<string, unknown> | undefined;

function refuseCell(
  spec: Spec,
  row: TableRow,
  index: number,
  { message, hint }: CellProblem,
  problems: RowProblem[],
): void {
  problems.push({ row: row.number, column: spec.columns[index]?.name, message, ...(hint && { hint }) });
  row.values[index] = undefined;
  spec.uses.forEach(({ column }, use) => {
    if (column === index) row.written[use] = undefined;
  });
}

const describeEmpty = ({ name, identifies, only }: Column): CellProblem =>
  identifies || only
    ? new CellProblem(`${EMPTY}, or leave the row out`)
    : new CellProblem(EMPTY, `if it is optional, write {${name}?} in the spec`);

/** The rows of a key need not be next to each other, and keep their order. */
function groupByKey(spec: Spec, rows: TableRow[], problems: RowProblem[]): Group[] {
  const hasLines = spec.columns.some(({ inRows }) => inRows);
  const groups = new Map<string, Group>();
  for (const row of rows) {
    const identity = identify(spec, row);
    const group = groups.get(identity);
    const first = group?.[0];
    for (const [index, column] of spec.columns.entries()) {
      const { name, shared, inRows, required } = column;
      const [ours, theirs] = [row.values[index], first?.values[index]];
      // Exports of orders write the order's own fields only on its first line.
      if (ours === '' && first && hasLines && !inRows) continue;
      if (ours === '' && required) refuseCell(spec, row, index, describeEmpty(column), problems);
      else if (first && shared && ours !== theirs && ours !== undefined && theirs !== undefined) {
        const message = `${quoted(ours)} differs from ${quoted(theirs)} in row ${first.number}, which is of the same document; make them agree`;
        problems.push({ row: row.number, column: name, message });
      }
    }
    if (group) group.push(row);
    else if (identity) groups.set(identity, [row]);
  }
  return [...groups.values()];
}

/** Only now, since the reader's locale and currency may stand in the first row alone. */
function finishCells(
  spec: Spec,
  group: Group,
  problems: RowProblem[],
  defaults: ReturnType<DefaultsOf>,
): void {
  const reader = {
    locale: String(fill(spec.locale, group) ?? defaults?.locale ?? 'en'),
    currency: String(fill(spec.currency, group) ?? defaults?.currency ?? '').toUpperCase(),
  };
  for (const row of group) {
    spec.uses.forEach(({ column, spelling, escapeHtml }, use) => {
      const value = row.written[use];
      if (value === undefined || value === '') return;
      const spelt = isForReader(spelling) ? spellForReader(String(value), spelling, reader) : value;
      if (spelt instanceof CellProblem) {
        problems.push({ row: row.number, column: spec.columns[column]?.name, message: spelt.message });
        row.written[use] = undefined;
      } else row.written[use] = escapeHtml?.(String(spelt)) ?? spelt;
    });
  }
}

/** `currencies` are those of the command's files, and of the amounts in its texts. */
function checkSigns(spec: Spec, rows: TableRow[], currencies: unknown[], problems: RowProblem[]): void {
  const stated = currencies.filter((each) => typeof each === 'string').map((each) => each.toUpperCase());
  for (const row of rows) {
    for (const { column, cell, sign } of row.signed ?? []) {
      const other = stated.find((currency) => !isSignOf(currency, sign));
      if (stated.length && !other) continue;
      const cause = other
        ? `is no sign of the document's currency, ${other}`
        : 'the document has no currency for';
      const message = `${quoted(cell.trim())} has ${quoted(sign)}, which ${cause}; correct it, or leave only the digits`;
      refuseCell(spec, row, column, new CellProblem(message), problems);
    }
  }
}

/** A tax or a discount that the spec leaves out would otherwise go unnoticed. */
function checkTotal(spec: Spec, group: Group, data: unknown): RowProblem[] {
  const stated = fill(spec.total, group);
  if (stated === undefined) return [];
  const facts = documentFacts(spec.schema, data);
  const amount = facts.amount ?? computeTotals(findInvoice(spec.schema, data))?.total;
  if (amount === undefined || Number(amount) === Number(stated)) return [];
  const column = spec.columns.find(({ paths }) => paths.some(([first]) => first === '$total'))?.name;
  const message = `is ${stated}, but ${documentName(facts)} comes to ${amount}; look for a tax, discount or charge that is missing from it`;
  return [{ row: group[0].number, column, message }];
}

/** One draft for each key. */
export function tableDrafts(spec: Spec, table: Table, defaultsOf: DefaultsOf): Drafts {
  const { rows, problems, warnings, unusedColumns } = withoutUnlisted(spec, withoutLeftOut(spec, table));
  const groups = groupByKey(spec, rows, problems);
  const findStops = createStopFinder(spec, rows);
  function* drafts(): Generator<Draft> {
    for (const group of groups) {
      const defaults = defaultsOf(String(fill(spec.subject, group)));
      finishCells(spec, group, problems, defaults);
      const command = fill(spec.command, group, { defaults }) as Files<FileSource | undefined>;
      const data = withDefaults(findContent(command.document ?? {}).data, defaults);
      const currencies = [data, ...[command.attachments].flat().map((file) => file?.data)].map(
        (each) => each?.currency,
      );
      checkSigns(spec, group, [...currencies, fill(spec.currency, group)], problems);
      // A cell that was refused is missing from the data, and has been reported.
      const isWhole = !group.some(({ written }) => written.includes(undefined));
      if (isWhole) problems.push(...checkTotal(spec, group, data));
      yield {
        rows: group.map(({ number }) => number),
        command,
        stops: isWhole ? findStops(group, data) : [],
        describe: (checked) => describeOutgoing(spec, group, data, checked),
        locate: createLocator(spec, group),
      };
    }
  }
  function nameDocument(group: Group): string {
    const { document } = fill(spec.command, group) as Files<FileSource | undefined>;
    const facts = documentFacts(
      spec.schema,
      withDefaults(findContent(document ?? {}).data, defaultsOf(String(fill(spec.subject, group)))),
    );
    if (facts.number) return documentName(facts);
    return facts.customer ? `${facts.title ?? 'Document'} for ${facts.customer}` : '';
  }
  const reword = createRewording(spec, rows, groups, nameDocument);
  return { count: groups.length, drafts: drafts(), problems, warnings, unusedColumns, reword };
}
