import { fieldName } from '../protocol/problems';
import type { Value } from './cell-values';
import type { SpecNode } from './spec';

/** A row's cells, in the order of the spec's columns. */
export interface ValueRow {
  number: number;
  values: Value[];
}

/** The cells that a field of the command was made from. */
export interface Origin {
  row: ValueRow;
  columns: number[];
}

/**
 * The spec with the cells of one command's rows in it. A value that is one empty cell is left out.
 * `origins`, which costs time, collects where each field came from.
 */
export function fill(
  spec: SpecNode,
  rows: [ValueRow, ...ValueRow[]],
  origins?: Map<string, Origin>,
): unknown {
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
      if (value !== undefined) values.push(value);
    }
    return values;
  };
  const visit = (node: SpecNode, row: ValueRow): unknown => {
    switch (node.kind) {
      case 'constant':
        return node.value;
      case 'text': {
        origins?.set(fieldName(path), {
          row,
          columns: node.parts.filter((part) => typeof part === 'number'),
        });
        const pieces = node.parts.map((part) => (typeof part === 'number' ? row.values[part] : part));
        const value = node.keepsType ? pieces[0] : pieces.join('');
        return value === '' ? undefined : value;
      }
      case 'list':
        return list(node.items.map((item) => [item, row]));
      case 'rows':
        return list(rows.map((each) => [node.item, each]));
      case 'object':
        return Object.fromEntries(
          node.entries
            .map(([name, item]) => [name, at(name, item, row)])
            .filter(([, value]) => value !== undefined),
        );
    }
  };
  return visit(spec, rows[0]);
}
