import { DECIMAL } from '../../../documents/data-schema';
import { fieldName } from '../../../protocol/problems';
import { CellProblem } from './cell';
import type { Value } from './cell-values';
import { readDate } from './dates';
import { splitAddresses } from './mail-cells';
import type { OptionalGroup, SpecNode } from './spec';

/** A cell with a problem is `undefined`. */
export interface ValueRow {
  number: number;
  /** In the order of the spec's columns. */
  values: (Value | undefined)[];
  /** In the order of the spec's uses. */
  written: (Value | undefined)[];
}

/** The rows of one command. */
export type Group = [ValueRow, ...ValueRow[]];

/** The cells that a field of the command was made from. */
export interface Origin {
  row: ValueRow;
  uses: number[];
}

interface FillOptions {
  /** Collects where each field came from, which costs time. */
  origins?: Map<string, Origin>;
  /** The subject's, for the document's template. */
  defaults?: unknown;
}

/** A text that is no such value stays as it is, for the template's schema to refuse. */
function convert(text: string, as: 'decimal' | 'number' | 'date'): Value {
  if (as !== 'date') {
    const decimal = text.replace(/(?<=^-?)\./, '0.');
    return as === 'number' && DECIMAL.test(decimal) ? Number(decimal) : decimal;
  }
  // With no locale, since the order of "{day}/{month}/{year}" is the spec's and not the sheet's.
  const date = readDate(text);
  return date instanceof CellProblem ? text : date;
}

function isEmpty({ uses, place }: OptionalGroup, { written }: ValueRow, defaults: unknown): boolean {
  if (uses.some((use) => written[use] !== '')) return false;
  const fallback = place?.reduce(
    (node, part) => (Array.isArray(node) ? undefined : (node as Record<string, unknown> | undefined)?.[part]),
    defaults,
  );
  return !fallback;
}

/** The spec with the cells of one command's rows in it. A value that is made of empty cells is left out. */
export function fill(spec: SpecNode, rows: Group, { origins, defaults }: FillOptions = {}): unknown {
  const path: (string | number)[] = [];
  const at = (part: string | number, node: SpecNode, row: ValueRow): unknown => {
    path.push(part);
    const value = visit(node, row);
    path.pop();
    return value;
  };
  const list = (items: (readonly [SpecNode, ValueRow])[]): unknown[] => {
    const values: unknown[] = [];
    for (const [node, row] of items) {
      const value = at(values.length, node, row);
      // A cell's addresses become items of the list that it stands in.
      if (node.kind === 'text' && Array.isArray(value)) {
        const origin = origins?.get(fieldName([...path, values.length]));
        for (const address of value) {
          if (origin) origins?.set(fieldName([...path, values.length]), origin);
          values.push(address);
        }
      } else if (value !== undefined) values.push(value);
    }
    return values;
  };
  const visit = (node: SpecNode, row: ValueRow): unknown => {
    switch (node.kind) {
      case 'constant':
        return node.value;
      case 'text': {
        const uses = node.parts.filter((part) => typeof part === 'number');
        origins?.set(fieldName(path), { row, uses });
        const pieces = node.parts.map((part) => (typeof part === 'number' ? row.written[part] : part));
        const value = node.as === 'typed' ? pieces[0] : pieces.join('');
        if (value === '') return undefined;
        if (node.as === 'decimal' || node.as === 'number' || node.as === 'date') {
          const hasCell = uses.some((use) => (row.written[use] ?? '') !== '');
          return hasCell ? convert(String(value).trim(), node.as) : undefined;
        }
        const addresses = node.as === 'addresses' ? splitAddresses(String(value)) : [];
        return addresses.length > 1 ? addresses : (addresses[0] ?? value);
      }
      case 'list':
        return list(node.items.map((item) => [item, row]));
      case 'rows':
        return list(rows.map((each) => [node.item, each]));
      case 'object': {
        if (node.optional && isEmpty(node.optional, row, defaults)) return undefined;
        origins?.set(fieldName(path), { row, uses: [] });
        const entries = node.entries.map(([name, item]) => [name, at(name, item, row)] as const);
        const filled = Object.fromEntries(entries.filter(([, value]) => value !== undefined));
        return node.needs && !(node.needs in filled) ? undefined : filled;
      }
    }
  };
  return visit(spec, rows[0]);
}
