import { z } from 'zod';
import { isCurrency, isLocale } from '../documents/locales';
import { normaliseJson } from '../protocol/json';
import { fieldName, InvalidInputError, type Problem, parseInput } from '../protocol/problems';
import { normaliseText } from '../protocol/unicode';
import { type ColumnType, typeAt } from './column-types';
import { columnName } from './header';
import { htmlEscaper } from './mail-cells';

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
  /** The names of the data's fields that it gives the value of. */
  fields: string[];
  pattern?: RegExp;
}

/** How a cell is written in one place of the spec. */
export type Spelling =
  | 'plain' // its column's one spelling
  | 'key' // the same, unless the cell has a guard
  | 'data' // a whole value of the data: as the sheet shows it, unless it is a bare number or a date
  | 'shown' // in words for a person: as the sheet shows it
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

/**
 * Text is made of literal pieces and the indexes of uses. Where it is one cell, `as` keeps a number or a boolean,
 * or splits a list of addresses. An object is left out where the entry that it `needs` is.
 */
export type SpecNode =
  | { kind: 'constant'; value: unknown }
  | { kind: 'text'; parts: (string | number)[]; as?: 'typed' | 'addresses' }
  | { kind: 'list'; items: SpecNode[] }
  | { kind: 'object'; entries: [string, SpecNode][]; needs?: string }
  | { kind: 'rows'; item: SpecNode };

export interface Spec {
  command: SpecNode;
  subject: SpecNode;
  key: SpecNode;
  /** Of the dates and amounts that are written for the document's reader. */
  locale: SpecNode;
  currency: SpecNode;
  columns: Column[];
  uses: Use[];
  template: string | undefined;
  /** Of that template. */
  schema: Record<string, unknown>;
}

type Path = (string | number)[];

const PIECE = /\{\{|\}\}|\{([^{}]+)\}|[{}]|[^{}]+/g;

const PLACEHOLDER = /^(.*?)(\??)(?:\s*\|\s*(date|number|money|html)\s*(\??))?$/s;

const SETTINGS = ['$patterns', '$locale', '$currency', '$file'];
const FILE_SOURCES = ['file', 'upload', 'from'];
const ADDRESS_PARAMS = ['to', 'cc', 'bcc', 'replyTo'];
const MESSAGE_PARAMS = ['subject', 'text', 'html'];

const identifies = (path: Path): boolean => path[0] === 'subject' || path[0] === 'key';
/** The way to a value inside the data of the document, or of an attachment. */
function inData(path: Path): Path | undefined {
  const at = path[0] === 'attachments' ? 2 : 1;
  return (at === 2 || path[0] === 'document') && path[at] === 'data' ? path.slice(at + 1) : undefined;
}
const paramAt = (path: Path): string =>
  path[0] === 'deliveries' && path[2] === 'params' ? String(path[3]) : '';

function spellingAt(path: Path, isWhole: boolean): Spelling {
  if (identifies(path)) return 'key';
  if (inData(path)) return isWhole ? 'data' : 'shown';
  return MESSAGE_PARAMS.includes(paramAt(path)) ? 'shown' : 'plain';
}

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
    $locale: z.string().optional(),
    $currency: z.string().optional(),
    $file: z
      .strictObject({ locale: z.string(), encoding: z.string(), sheet: z.string() })
      .partial()
      .default({}),
    document: z.looseObject({ template: z.string().optional() }),
  },
  {
    error: (issue) =>
      issue.path?.length ? undefined : 'must be a command in YAML, with {column} for each cell',
  },
);

/** How the spec says that its file is to be read. */
export const fileSettingsOf = (input: unknown): z.output<typeof outline>['$file'] =>
  parseInput('spec', outline, input).$file;

export interface SpecContext {
  /** The JSON Schema of each template, by name. */
  schemas: ReadonlyMap<string, Record<string, unknown>>;
  /** False for a destination that is known not to be one. */
  mayBeMail(destination: string): boolean;
  /** The config has some, so the currency may come from there. */
  hasDefaults?: boolean;
}

export function compileSpec(input: unknown, { schemas, mayBeMail, hasDefaults }: SpecContext): Spec {
  const { $patterns, $locale, $currency, document } = parseInput('spec', outline, input);
  const command = Object.fromEntries(
    Object.entries(input as object).filter(([name]) => !SETTINGS.includes(name)),
  );
  const schemaAt = ([, index = 0]: Path): Record<string, unknown> => {
    const attachment = (command.attachments as Record<string, unknown>[] | undefined)?.[index as number];
    const { template } = index === 'data' ? document : (attachment ?? {});
    return schemas.get(String(template)) ?? {};
  };
  const columns: Column[] = [];
  const uses: Use[] = [];
  const problems: Problem[] = [];
  const refuse = (path: Path, message: string): void =>
    void problems.push({ field: fieldName(path), message });
  const positions = new Map<string, number>();
  const indexOf = (name: string): number => positions.get(columnName(name)) ?? -1;
  /** For each column, its places in `uses`. */
  const usesOf: number[][] = [];

  /** `wanted` is the schema's type, where the cell alone is a value of the document's data. */
  function noteColumn(name: string, path: Path, wanted: ColumnType | undefined, inRows: boolean): Column {
    if (indexOf(name) < 0) {
      const flags = { identifies: false, shared: false, inRows: false, required: false };
      positions.set(columnName(name), columns.length);
      columns.push({ name, type: { kind: 'text' }, fields: [], ...flags });
    }
    const column = columns[indexOf(name)] as Column;
    // One type for all its uses, so that a date in a key is the same however the sheet spells it.
    if (wanted && column.type.kind === 'text') column.type = wanted;
    if (inData(path)) column.fields.push(String(path.at(-1)));
    column.identifies ||= identifies(path);
    column.shared ||= !inRows;
    column.inRows ||= inRows;
    return column;
  }

  function noteUse(use: Use): number {
    const places = usesOf[use.column] ?? [];
    const known = places.find(
      (at) => uses[at]?.spelling === use.spelling && uses[at]?.escapeHtml === use.escapeHtml,
    );
    if (known !== undefined) return known;
    usesOf[use.column] = [...places, uses.length];
    return uses.push(use) - 1;
  }

  function takesAddresses(path: Path): boolean {
    if (!ADDRESS_PARAMS.includes(paramAt(path)) || path.slice(4).some((part) => typeof part === 'string'))
      return false;
    const step = (command.deliveries as Record<string, { destination?: unknown } | undefined>)[path[1] ?? 0];
    return mayBeMail(String(step?.destination));
  }

  function compileText(text: string, path: Path, inRows: boolean): SpecNode {
    const pieces = [...text.matchAll(PIECE)];
    const isWhole = pieces.length === 1;
    const place = isWhole ? inData(path) : undefined;
    const wanted = place && typeAt(schemaAt(path), place);
    const parts = pieces.map(({ 0: piece, 1: placeholder, index }) => {
      if (piece === '{' || piece === '}')
        refuse(path, `has a lone ${piece}; write {column}, or ${piece}${piece} for the brace itself`);
      if (placeholder === undefined) return piece === '{{' || piece === '}}' ? piece.slice(1) : piece;

      const [, name = '', before, format, after] = PLACEHOLDER.exec(placeholder) ?? [];
      if (format && (identifies(path) || (wanted && wanted.kind !== 'text')))
        refuse(path, `has one spelling, whoever reads it; remove |${format}`);
      const column = noteColumn(name.trim(), path, wanted, inRows);
      // The template's schema says whether a text of its data may be left out.
      column.required ||= !before && !after && wanted?.kind !== 'text';
      // A cell that is the whole of the HTML is the message, not a text in it.
      const isEscaped = paramAt(path) === 'html' && !isWhole && format !== 'html';
      return noteUse({
        column: indexOf(column.name),
        spelling: format && format !== 'html' ? (format as Spelling) : spellingAt(path, isWhole),
        escapeHtml: isEscaped ? htmlEscaper(text.slice(0, index)) : undefined,
      });
    });
    if (parts.every((part) => typeof part === 'string')) return { kind: 'constant', value: parts.join('') };
    if (wanted?.kind === 'number' || wanted?.kind === 'boolean') return { kind: 'text', parts, as: 'typed' };
    return { kind: 'text', parts, as: isWhole && takesAddresses(path) ? 'addresses' : undefined };
  }

  function compile(value: unknown, path: Path, inRows: boolean): SpecNode {
    if (typeof value === 'string') return compileText(normaliseText(value), path, inRows);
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
      needs:
        path.length === 2 && path[0] === 'attachments'
          ? FILE_SOURCES.find((name) => name in value)
          : undefined,
    };
  }

  const root = compile(normaliseJson('spec', command), [], false);
  const [subject, key] = [compile(command.subject, ['subject'], false), compile(command.key, ['key'], false)];
  const data = (document.data ?? {}) as Record<string, unknown>;
  const setting = (name: string, own: string | undefined): SpecNode =>
    own === undefined
      ? compile(data[name], ['document', 'data', name], false)
      : compile(own, [`$${name}`], false);
  const [locale, currency] = [setting('locale', $locale), setting('currency', $currency)];
  if ($locale !== undefined && locale.kind === 'constant' && !isLocale($locale))
    refuse(['$locale'], 'must be a language tag such as en-GB, de or pt-BR');
  const writesMoney = uses.some(({ spelling }) => spelling === 'money');
  const isUnknown = currency.kind === 'constant' && !isCurrency(String(currency.value));
  if (writesMoney && isUnknown && (currency.value !== undefined || !hasDefaults))
    refuse(['$currency'], 'must be a code such as EUR, since |money needs one and the document gives none');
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
  return {
    command: root,
    subject,
    key,
    locale,
    currency,
    columns,
    uses,
    template: document.template,
    schema: schemaAt(['document', 'data']),
  };
}
