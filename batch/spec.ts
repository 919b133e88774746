import { z } from 'zod';
import { normaliseJson } from '../protocol/json';
import { fieldName, InvalidInputError, type Problem, parseInput } from '../protocol/problems';
import { type ColumnType, typeAt } from './column-types';
import { columnName } from './header';

export interface Column {
  name: string;
  type: ColumnType;
  /** Part of the subject or the key. */
  identifies: boolean;
  /** Used outside `$rows`, so the rows of one command must agree on it. */
  shared: boolean;
  /** Used somewhere that an empty cell would silently change a document or its recipient. */
  required: boolean;
  pattern?: RegExp;
}

/** Text is made of literal pieces and the indexes of columns. `keepsType` is for a number or a boolean. */
export type SpecNode =
  | { kind: 'constant'; value: unknown }
  | { kind: 'text'; parts: (string | number)[]; keepsType: boolean }
  | { kind: 'list'; items: SpecNode[] }
  | { kind: 'object'; entries: [string, SpecNode][] }
  | { kind: 'rows'; item: SpecNode };

export interface Spec {
  command: SpecNode;
  subject: SpecNode;
  key: SpecNode;
  columns: Column[];
  template: string | undefined;
}

type Path = (string | number)[];

const PIECE = /\{\{|\}\}|\{([^{}]+)\}|[{}]|[^{}]+/g;

const pattern = z.string().transform((source, context) => {
  try {
    return new RegExp(`^(?:${source})$`, 'u');
  } catch {
    context.addIssue({ code: 'custom', message: "must be a regular expression, such as '\\d{5}'" });
    return z.NEVER;
  }
});

/** The rest is checked as a command, once the cells are in it. */
const outline = z.looseObject(
  {
    $patterns: z.record(z.string(), pattern).default({}),
    document: z.looseObject({ template: z.string().optional() }),
  },
  {
    error: (issue) =>
      issue.path?.length ? undefined : 'must be a command in YAML, with {column} for each cell',
  },
);

/** `schemas` holds the JSON Schema of each template, by name. */
export function compileSpec(input: unknown, schemas: ReadonlyMap<string, Record<string, unknown>>): Spec {
  const { $patterns, document } = parseInput('spec', outline, input);
  const { $patterns: _, ...command } = input as Record<string, unknown>;
  const schema = schemas.get(document.template ?? '') ?? {};
  const columns: Column[] = [];
  const problems: Problem[] = [];
  const refuse = (path: Path, message: string): void =>
    void problems.push({ field: fieldName(path), message });
  const indexOf = (name: string): number =>
    columns.findIndex((one) => columnName(one.name) === columnName(name));

  /** `wanted` is the schema's type, where the cell alone is a value of the document's data. */
  function noteColumn(written: string, path: Path, wanted: ColumnType | undefined, inRows: boolean): number {
    const name = written.replace(/\?$/, '').trim();
    if (indexOf(name) < 0)
      columns.push({ name, type: { kind: 'text' }, identifies: false, shared: false, required: false });
    const column = columns[indexOf(name)] as Column;
    // One type for all its uses, so that a date in a key is the same however the sheet spells it.
    if (wanted && column.type.kind === 'text') column.type = wanted;
    column.identifies ||= path[0] === 'subject' || path[0] === 'key';
    column.shared ||= !inRows;
    // The template's schema says whether a text of its data may be left out.
    column.required ||= !written.endsWith('?') && wanted?.kind !== 'text';
    return indexOf(name);
  }

  function compileText(text: string, path: Path, inRows: boolean): SpecNode {
    const pieces = [...text.matchAll(PIECE)];
    const isDataValue = pieces.length === 1 && path[0] === 'document' && path[1] === 'data';
    const wanted = isDataValue ? typeAt(schema, path.slice(2)) : undefined;
    const parts = pieces.map(([piece, name]) => {
      if (name !== undefined) return noteColumn(name, path, wanted, inRows);
      if (piece === '{' || piece === '}')
        refuse(path, `has a lone ${piece}; write {column}, or ${piece}${piece} for the brace itself`);
      return piece === '{{' || piece === '}}' ? piece.slice(1) : piece;
    });
    if (parts.every((part) => typeof part === 'string')) return { kind: 'constant', value: parts.join('') };
    return { kind: 'text', parts, keepsType: wanted?.kind === 'number' || wanted?.kind === 'boolean' };
  }

  function compile(value: unknown, path: Path, inRows: boolean): SpecNode {
    if (typeof value === 'string') return compileText(value.normalize('NFC'), path, inRows);
    if (typeof value !== 'object' || value === null) return { kind: 'constant', value };
    if (Array.isArray(value)) {
      return { kind: 'list', items: value.map((item, index) => compile(item, [...path, index], inRows)) };
    }
    const entries = Object.entries(value);
    if ('$rows' in value) {
      if (inRows || entries.length > 1) refuse(path, '$rows must stand alone, and not inside another $rows');
      return { kind: 'rows', item: compile(value.$rows, [...path, 0], true) };
    }
    if (entries.length === 1 && entries[0]?.[1] === null) {
      refuse(
        path,
        `is read by YAML as a mapping with no value; if it is a column, put it in quotes: "{${entries[0][0]}}"`,
      );
    }
    return {
      kind: 'object',
      entries: entries.map(([name, item]) => [name, compile(item, [...path, name], inRows)]),
    };
  }

  const root = compile(normaliseJson('spec', command), [], false);
  const [subject, key] = [compile(command.subject, ['subject'], false), compile(command.key, ['key'], false)];
  if (key.kind === 'constant') {
    refuse(['key'], 'must name the columns that identify a document, such as "invoice-{number}"');
  }
  if (document.template?.includes('{')) {
    refuse(['document', 'template'], 'cannot come from a column; run one batch for each template');
  }
  for (const [name, expression] of Object.entries($patterns)) {
    const column = columns[indexOf(name)];
    if (column) column.pattern = expression;
    else refuse(['$patterns', name], 'is not a column that the spec uses; correct or remove it');
  }
  const distinct = [...new Map(problems.map((problem) => [problem.field, problem])).values()];
  if (distinct.length) throw new InvalidInputError('spec', distinct);
  return { command: root, subject, key, columns, template: document.template };
}
