// A spec as it is compiled: a command with places for cells, and what each column must be.
import type { Cell } from './cell';
import type { ColumnType } from './column-types';
import type { Path } from './spec-paths';

export interface Column {
  name: string;
  type: ColumnType;
  /** Part of the subject or the key. */
  identifies: boolean;
  /** Used outside `$rows`, so the rows of one command must agree on it. */
  shared: boolean;
  /** Used inside `$rows`. */
  inRows: boolean;
  /** Used somewhere that an empty cell would silently change a document or its recipient. */
  required: boolean;
  /** Used as an amount, so a cell may have the sign of the document's currency. */
  isMoney: boolean;
  /** Where the spec uses it. */
  paths: Path[];
  pattern?: RegExp;
  /** In lower case, all that its cells may say, and what each stands for. */
  meanings?: Map<string, Cell>;
  /** In lower case, what its cell must say for the document to be sent. */
  only?: Set<string>;
}

/** How a cell is written in one place of the spec. */
export type Spelling =
  | 'plain' // its column's one spelling
  | 'key' // the same, unless the cell has a guard
  | 'rate' // the same, and below 1% with the sign that the cell has
  | 'data' // a whole value of the data: as the sheet shows it, unless it is a bare number or a date
  | 'shown' // in words for a person: as the sheet shows it
  | 'in-decimal' // this and the next three: a part of a longer text that is such a value of the data
  | 'in-negative'
  | 'in-percent'
  | 'in-date'
  | 'date' // this and the next two: as the document's reader writes it
  | 'number'
  | 'money';

/** One way in which the spec writes a column. A row has a value for each. */
export interface Use {
  column: number;
  spelling: Spelling;
  /** Set if it goes into HTML as text. */
  escapeHtml?: (cell: string) => string;
}

/** A group of the data that the template can do without. It is left out where all of `uses` are empty. */
export interface OptionalGroup {
  uses: number[];
  /** Inside the document's data, where the subject's defaults may complete it. */
  place?: Path;
}

/**
 * Text is made of literal pieces and the indexes of uses. Where it is one cell, `as` keeps a number or a boolean,
 * or splits a list of addresses; otherwise it is the type that the whole must have. An object is left out where
 * the entry that it `needs` is.
 */
export type SpecNode =
  | { kind: 'constant'; value: unknown }
  | { kind: 'text'; parts: (string | number)[]; as?: 'typed' | 'addresses' | 'decimal' | 'number' | 'date' }
  | { kind: 'list'; items: SpecNode[] }
  | { kind: 'object'; entries: [string, SpecNode][]; needs?: string; optional?: OptionalGroup }
  | { kind: 'rows'; item: SpecNode };

export interface Spec {
  command: SpecNode;
  subject: SpecNode;
  key: SpecNode;
  /** Of the dates and amounts that are written for the document's reader. */
  locale: SpecNode;
  currency: SpecNode;
  /** What the sheet itself says that the document comes to. */
  total: SpecNode;
  columns: Column[];
  uses: Use[];
  template: string | undefined;
  /** Of that template, or of an upload's `about`. */
  schema: Record<string, unknown>;
}

/** The places in `columns` of those that these uses write. */
export const listColumns = (spec: Spec, uses: number[] = []): number[] => [
  ...new Set(uses.map((use) => (spec.uses[use] as Use).column)),
];

/** Its cell is the whole document's and no line's, and does not say which document that is. */
export const isOfDocument = (column: Column | undefined): boolean =>
  Boolean(column?.shared && !column.inRows && !column.identifies);
