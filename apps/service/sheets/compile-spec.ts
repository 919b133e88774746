import { isCurrency, isLocale } from '../../../documents/locales';
import { ABOUT_JSON_SCHEMA } from '../../../protocol/about';
import { normaliseJson } from '../../../protocol/json';
import { fieldName, InvalidInputError, type Problem } from '../../../protocol/problems';
import { normaliseText } from '../../../protocol/unicode';
import type { Cell } from './cell';
import { type ColumnType, requiredAt, typeAt } from './column-types';
import { columnName } from './header';
import { htmlEscaper } from './mail-cells';
import type { Column, OptionalGroup, Spec, SpecNode, Spelling, Use } from './spec';
import { identifies, inData, isInside, type Path, paramAt } from './spec-paths';
import { parseSettings, withoutSettings } from './spec-settings';

const PIECE = /\{\{|\}\}|\{([^{}]+)\}|[{}]|[^{}]+/g;

const PLACEHOLDER = /^(.*?)(\??)(?:\s*\|\s*(date|number|money|html)\s*(\??))?$/s;

const FILE_SOURCES = ['file', 'upload', 'from'];
const ADDRESS_PARAMS = ['to', 'cc', 'bcc', 'replyTo'];
const MESSAGE_PARAMS = ['subject', 'text', 'html'];

/** `wanted` is the schema's type, in the document's data. `before` is the spec's text up to the cell. */
function spellingAt(path: Path, wanted: ColumnType | undefined, isWhole: boolean, before: string): Spelling {
  if (identifies(path)) return 'key';
  if (!wanted) return MESSAGE_PARAMS.includes(paramAt(path)) ? 'shown' : 'plain';
  switch (wanted.kind) {
    case 'percent':
      return isWhole ? 'rate' : 'in-percent';
    case 'decimal':
    case 'number':
      return isWhole ? 'plain' : before.endsWith('-') ? 'in-negative' : 'in-decimal';
    case 'date':
      return isWhole ? 'plain' : 'in-date';
    case 'text':
    case 'boolean':
      return isWhole ? ('code' in wanted ? 'plain' : 'data') : 'shown';
  }
}

const usesIn = (node: SpecNode): number[] => {
  if (node.kind === 'text') return node.parts.filter((part) => typeof part === 'number');
  if (node.kind === 'object') return node.entries.flatMap(([, item]) => usesIn(item));
  if (node.kind === 'list') return node.items.flatMap(usesIn);
  return node.kind === 'rows' ? usesIn(node.item) : [];
};

/** A number of the spec is read like a workbook's, whatever the sheet's locale. */
const toCell = (value: string | number | boolean): Cell =>
  typeof value === 'number' ? { kind: 'number', value, text: String(value) } : String(value);

const toComparable = (text: string): string => normaliseText(text).trim().toLowerCase();

interface SpecContext {
  /** The JSON Schema of each template, by name. */
  schemas: ReadonlyMap<string, Record<string, unknown>>;
  /** False for a destination that is known not to be one. */
  mayBeMail(destination: string): boolean;
  /** The config has some, so the currency may come from there. */
  hasDefaults?: boolean;
}

export function compileSpec(input: unknown, { schemas, mayBeMail, hasDefaults }: SpecContext): Spec {
  const { $patterns, $values, $only, $total, $locale, $currency, document } = parseSettings(input);
  const command = withoutSettings(input as object);
  const schemaAt = ([, index = 0]: Path): Record<string, unknown> => {
    if (index === 'about') return ABOUT_JSON_SCHEMA;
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
  const groups: [Path, Extract<SpecNode, { kind: 'object' }>][] = [];

  function wantedAt(path: Path): ColumnType | undefined {
    const place = inData(path);
    return path[0] === '$total' ? { kind: 'decimal', places: 2 } : place && typeAt(schemaAt(path), place);
  }

  /** `wanted` is the schema's type, where the cell alone is a value of the document's data. */
  function noteColumn(name: string, path: Path, wanted: ColumnType | undefined, inRows: boolean): Column {
    if (indexOf(name) < 0) {
      const flags = { identifies: false, shared: false, inRows: false, required: false, isMoney: false };
      positions.set(columnName(name), columns.length);
      columns.push({ name, type: { kind: 'text' }, paths: [], ...flags });
    }
    const column = columns[indexOf(name)] as Column;
    // One type for all its uses, so that a date in a key is the same however the sheet spells it.
    if (wanted && column.type.kind === 'text') column.type = { ...column.type, ...wanted };
    column.paths.push(path);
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
    const wanted = wantedAt(path);
    const kind = wanted?.kind ?? 'text';
    const isAmount = (kind === 'decimal' || kind === 'number') && path.at(-1) !== 'quantity';
    const parts = pieces.map(({ 0: piece, 1: placeholder, index }) => {
      if (piece === '{' || piece === '}')
        refuse(path, `has a lone ${piece}; write {column}, or ${piece}${piece} for the brace itself`);
      if (placeholder === undefined) return piece === '{{' || piece === '}}' ? piece.slice(1) : piece;

      const [, name = '', before, format, after] = PLACEHOLDER.exec(placeholder) ?? [];
      if (format && (identifies(path) || kind !== 'text'))
        refuse(path, `has one spelling, whoever reads it; remove |${format}`);
      const column = noteColumn(name.trim(), path, isWhole ? wanted : undefined, inRows);
      // The template's schema says whether a text of its data may be left out.
      column.required ||= !before && !after && !(isWhole && wanted?.kind === 'text');
      column.isMoney ||= isAmount || format === 'money';
      // A cell that is the whole of the HTML is the message, not a text in it.
      const isEscaped = paramAt(path) === 'html' && !isWhole && format !== 'html';
      return noteUse({
        column: indexOf(column.name),
        spelling:
          format && format !== 'html'
            ? (format as Spelling)
            : spellingAt(path, wanted, isWhole, text.slice(0, index)),
        escapeHtml: isEscaped ? htmlEscaper(text.slice(0, index)) : undefined,
      });
    });
    if (parts.every((part) => typeof part === 'string')) return { kind: 'constant', value: parts.join('') };
    if (!isWhole) {
      const as = kind === 'percent' ? 'decimal' : kind;
      return { kind: 'text', parts, as: as === 'text' || as === 'boolean' ? undefined : as };
    }
    if (kind === 'number' || kind === 'boolean') return { kind: 'text', parts, as: 'typed' };
    return { kind: 'text', parts, as: takesAddresses(path) ? 'addresses' : undefined };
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
    const node: SpecNode = {
      kind: 'object',
      entries: entries.map(([name, item]) => [name, compile(item, [...path, name], inRows)]),
      needs:
        path.length === 2 && path[0] === 'attachments'
          ? FILE_SOURCES.find((name) => name in value)
          : undefined,
    };
    if (inData(path)?.length) groups.push([path, node]);
    return node;
  }

  /** Only a group that would be invalid without its cells, and only where no filled cell is lost with it. */
  function findOptional(path: Path, entries: [string, SpecNode][]): OptionalGroup | undefined {
    const [schema, place = []] = [schemaAt(path), inData(path)];
    const required = requiredAt(schema, place);
    const vanishes = (node: SpecNode): boolean =>
      node.kind === 'text' && (node.as !== undefined || node.parts.every((part) => typeof part === 'number'));
    const isNeeded = requiredAt(schema, place.slice(0, -1)).includes(String(place.at(-1)));
    const vital = entries.filter(([name, node]) => required.includes(name) && vanishes(node));
    if (isNeeded || !vital.length) return undefined;
    const isOwn = (use: number): boolean =>
      (columns[(uses[use] as Use).column] as Column).paths.every((each) => isInside(each, path));
    return {
      uses: entries.flatMap((entry) => usesIn(entry[1]).filter((use) => vital.includes(entry) || isOwn(use))),
      place: path[0] === 'document' ? place : undefined,
    };
  }

  function namedColumn(setting: string, name: string): Partial<Column> {
    const column = columns[indexOf(name)];
    if (!column) refuse([setting, name], 'is not a column that the spec uses; correct or remove it');
    return column ?? {};
  }

  const root = compile(normaliseJson('spec', command), [], false);
  const [subject, key] = [compile(command.subject, ['subject'], false), compile(command.key, ['key'], false)];
  const content = document.about ? 'about' : 'data';
  const data = (document[content] ?? {}) as Record<string, unknown>;
  const setting = (name: string, own: string | undefined): SpecNode =>
    own === undefined
      ? compile(data[name], ['document', content, name], false)
      : compile(own, [`$${name}`], false);
  const [locale, currency] = [setting('locale', $locale), setting('currency', $currency)];
  const total = compile($total, ['$total'], false);
  if ($locale !== undefined && locale.kind === 'constant' && !isLocale($locale))
    refuse(['$locale'], 'must be a language tag such as en-GB, de or pt-BR');
  const writesMoney = uses.some(({ spelling }) => spelling === 'money');
  const isUnknown = currency.kind === 'constant' && !isCurrency(String(currency.value));
  if (writesMoney && isUnknown && (currency.value !== undefined || !hasDefaults))
    refuse(['$currency'], 'must be a code such as EUR, since |money needs one and the document gives none');
  if (key.kind === 'constant') {
    refuse(['key'], 'must name the columns that identify a document, such as "invoice-{number}"');
  }
  if ($total !== undefined && total.kind === 'constant')
    refuse(['$total'], 'must name the column with the total of each document, such as "{Total}"');
  if (document.template?.includes('{')) {
    refuse(['document', 'template'], 'cannot come from a column; run one batch for each template');
  }
  for (const [path, node] of groups) node.optional = findOptional(path, node.entries);
  for (const [name, texts] of Object.entries($only)) {
    const column = noteColumn(name, ['$only', name], undefined, false);
    column.required = true;
    column.only = new Set(texts.map(toComparable));
  }
  for (const [name, expression] of Object.entries($patterns))
    namedColumn('$patterns', name).pattern = expression;
  for (const [name, values] of Object.entries($values)) {
    const meanings = Object.entries(values).map(
      ([text, value]) => [toComparable(text), toCell(value)] as const,
    );
    namedColumn('$values', name).meanings = new Map(meanings);
  }
  const distinct = [...new Map(problems.map((problem) => [problem.field, problem])).values()];
  if (distinct.length) throw new InvalidInputError('spec', distinct);
  const schema = schemaAt(['document', content]);
  return {
    command: root,
    subject,
    key,
    locale,
    currency,
    total,
    columns,
    uses,
    template: document.template,
    schema,
  };
}
