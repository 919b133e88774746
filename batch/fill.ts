import { fieldName } from '../protocol/problems';
import type { Value } from './cell-values';
import { splitAddresses } from './mail-cells';
import type { SpecNode } from './spec';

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

/**
 * The spec with the cells of one command's rows in it. A value that is one empty cell is left out.
 * `origins`, which costs time, collects where each field came from.
 */
export function fill(spec: SpecNode, rows: Group, origins?: Map<string, Origin>): unknown {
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
        origins?.set(fieldName(path), { row, uses: node.parts.filter((part) => typeof part === 'number') });
        const pieces = node.parts.map((part) => (typeof part === 'number' ? row.written[part] : part));
        const value = node.as === 'typed' ? pieces[0] : pieces.join('');
        if (value === '') return undefined;
        const addresses = node.as === 'addresses' ? splitAddresses(String(value)) : [];
        return addresses.length > 1 ? addresses : (addresses[0] ?? value);
      }
      case 'list':
        return list(node.items.map((item) => [item, row]));
      case 'rows':
        return list(rows.map((each) => [node.item, each]));
      case 'object': {
        origins?.set(fieldName(path), { row, uses: [] });
        const entries = node.entries.map(([name, item]) => [name, at(name, item, row)] as const);
        const filled = Object.fromEntries(entries.filter(([, value]) => value !== undefined));
        return node.needs && !(node.needs in filled) ? undefined : filled;
      }
    }
  };
  return visit(spec, rows[0]);
}
