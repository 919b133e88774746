// A mapping is a spec: a command in which {column} stands for a cell. The editor changes it field by field, and so
// keeps whatever else a loaded one holds.

import type { Capabilities } from '../../../protocol/api';
import { UPLOAD_TEMPLATE } from '../../../protocol/files';
import { askAbout, type Question, readAmount } from '../send/amounts';
import { templateNamed } from '../send/draft';
import { chooseKind, isObject, readItems, readProperties, readSchema, type Schema } from '../send/schema';
import type { Step } from '../send/steps';

export type Spec = Record<string, unknown>;
export type Path = (string | number)[];

/** One place of a spec that takes a column or a text. */
export interface MappedField {
  path: Path;
  /** Its titles, from the outside in. */
  titles: string[];
  required: boolean;
  schema: Schema;
  /** The subject's default, which stands unless the field is set. */
  fallback?: unknown;
  /** It, or what it lies in, is one of the template's extra fields. */
  isExtra?: boolean;
  /** The texts that it can take. */
  choices?: string[];
}

/** A schema may contain itself. */
const MAX_DEPTH = 4;

export const valueAt = (root: unknown, path: Path): unknown =>
  path.reduce(
    (node, part) =>
      node && typeof node === 'object' && Object.hasOwn(node, part) ? (node as Spec)[part] : undefined,
    root,
  );

export function withValue<Node>(root: Node, [part, ...rest]: Path, value: unknown): Node {
  if (part === undefined) return value as Node;
  const changed = withValue(valueAt(root, [part]), rest, value);
  if (typeof part === 'string') return { ...(isObject(root) ? root : {}), [part]: changed } as Node;
  return Object.assign(Array.isArray(root) ? [...root] : [], { [part]: changed }) as Node;
}

/** An optional field may have empty cells. */
export const toPlaceholder = (column: string, { required }: Pick<MappedField, 'required'>): string =>
  `{${column}${required ? '' : '?'}}`;

/** The column, if the value is one and nothing else. */
export const columnIn = (value: unknown): string | undefined =>
  /^\{([^{}|]+?)\??\}$/.exec(String(value))?.[1];

/** A placeholder could not name any other. */
export const isUsable = ({ name }: { name: string }): boolean => !/[{}|]|\?$/.test(name);

function fieldsIn(spec: Spec, field: MappedField): MappedField[] {
  const { path, titles, required, schema } = field;
  const value = valueAt(spec, path);
  if (titles.length > MAX_DEPTH) return [];
  switch (chooseKind(schema)) {
    case 'group':
      return readProperties(schema).flatMap(([name, child]) =>
        fieldsIn(spec, {
          path: [...path, name],
          titles: [...titles, child.title ?? name],
          required: required && Boolean(schema.required?.includes(name)),
          schema: child,
          isExtra: field.isExtra || Boolean(child['x-extra']),
        }),
      );
    case 'list':
      return Array.isArray(value) || path.includes('$rows')
        ? []
        : fieldsIn(spec, { ...field, path: [...path, '$rows'], schema: readItems(schema) });
    case 'lines': {
      if (typeof value === 'string' || path[0] === 'deliveries')
        return Array.isArray(value) && value.length > 1
          ? listLineFields(field, value.length)
          : [{ ...field, path: Array.isArray(value) ? [...path, 0] : path }];
      const used = Array.isArray(value) ? value.findLastIndex((line) => line !== undefined) + 1 : 0;
      return listLineFields(field, Math.min(used + 1, schema.maxItems ?? used + 1));
    }
    case 'json':
    case 'image':
      return [];
    default:
      return [field];
  }
}

const listLineFields = ({ path, titles, required, schema }: MappedField, count: number): MappedField[] =>
  Array.from({ length: count }, (_, line) => ({
    path: [...path, line],
    titles: titles.with(-1, `${titles.at(-1)}, line ${line + 1}`),
    required: required && !line,
    schema: readItems(schema),
  }));

export const FILE: Path = ['document', 'file'];

/** Each row has a PDF of its own, and no template makes one. */
export const hasOwnFiles = (spec: Spec): boolean =>
  ['template', 'upload', 'from'].every((source) => valueAt(spec, ['document', source]) === undefined);

export const readAttachments = ({ attachments }: Spec): Spec[] =>
  Array.isArray(attachments) ? attachments.filter(isObject) : [];

export const needsZip = (spec: Spec): boolean =>
  hasOwnFiles(spec) || readAttachments(spec).some(({ file }) => file);

export const readTemplate = (spec: Spec): string =>
  hasOwnFiles(spec) ? UPLOAD_TEMPLATE : String(valueAt(spec, ['document', 'template']) ?? '');

export const blankDocument = (template?: string): Spec => (template === UPLOAD_TEMPLATE ? {} : { template });

/** Where the document's fields lie. */
export const findDataPath = (spec: Spec): Path => ['document', hasOwnFiles(spec) ? 'about' : 'data'];

/** As in the form, a number needs its title, and an amount its currency. */
function listOwnFileFields(spec: Spec, about: MappedField[]): MappedField[] {
  const has = (name: string): boolean => Boolean(valueAt(spec, ['document', 'about', name]));
  const needed: unknown[] = [has('number') && 'title', has('amount') && 'currency'];
  return [
    { path: FILE, titles: ['PDF'], required: true, schema: readSchema({}) },
    ...about.map((field) => ({ ...field, required: needed.includes(field.path.at(-1)) })),
  ];
}

export const readSteps = (spec: Spec): Step[] =>
  Array.isArray(spec.deliveries) ? (spec.deliveries.filter(isObject) as unknown as Step[]) : [];

export function documentFields(spec: Spec, capabilities: Capabilities): MappedField[] {
  const { schema, defaults } = templateNamed(readTemplate(spec), capabilities) ?? {};
  const fields = fieldsIn(spec, {
    path: findDataPath(spec),
    titles: [],
    required: true,
    schema: readSchema(schema),
  });
  if (hasOwnFiles(spec)) return listOwnFileFields(spec, fields);
  return fields.map((field) => {
    const fallback = valueAt(defaults, field.path.slice(2));
    const choices = field.schema['x-titles'] && Object.keys(field.schema['x-titles']);
    return { ...field, choices, ...(fallback !== undefined && { required: false, fallback }) };
  });
}

export function stepFields(spec: Spec, index: number, capabilities: Capabilities): MappedField[] {
  const { params, mail } =
    capabilities.destinations.find(({ name }) => name === readSteps(spec)[index]?.destination) ?? {};
  const choices = templateNamed(readTemplate(spec), capabilities)?.messages ?? [];
  const fields = fieldsIn(spec, {
    path: ['deliveries', index, 'params'],
    titles: [],
    required: true,
    schema: readSchema(params),
  });
  return fields.flatMap((field) => {
    if (!mail || field.path[3] !== 'message') return field;
    return choices.length || valueAt(spec, field.path) ? { ...field, choices } : [];
  });
}

/** An amount that is typed for every row is read as in the form for one document. */
export function askAboutText(
  spec: Spec,
  { path, schema }: MappedField,
  capabilities: Capabilities,
): Question | undefined {
  const { defaults } = templateNamed(readTemplate(spec), capabilities) ?? {};
  const locales = [
    valueAt(spec, ['$file', 'locale']),
    valueAt(spec, [...findDataPath(spec), 'locale']) ?? defaults?.locale,
  ];
  return askAbout(valueAt(spec, path), schema.format, locales);
}

function pruned(node: unknown): unknown {
  if (node === '' || node === null) return undefined;
  if (typeof node !== 'object') return node;
  const entries = Object.entries(node).flatMap(([name, item]) =>
    pruned(item) === undefined ? [] : [[name, pruned(item)] as const],
  );
  if (!entries.length) return undefined;
  return Array.isArray(node) ? entries.map(([, item]) => item) : Object.fromEntries(entries);
}

/** The spec as it is sent and saved: with nothing empty in it, and a fixed number or truth as such. */
export function finishedSpec(spec: Spec, capabilities: Capabilities): Spec {
  const typed = documentFields(spec, capabilities).reduce((result, { path, schema }) => {
    const value = valueAt(spec, path);
    if (typeof value !== 'string') return result;
    const isLiteral = /^(true|false|-?(0|[1-9]\d*)(\.\d+)?)$/.test(value);
    const isTyped = isLiteral && (chooseKind(schema) === 'number' || schema.type === 'boolean');
    return withValue(result, path, isTyped ? JSON.parse(value) : readAmount(value, schema.format));
  }, spec);
  const finished = (pruned(typed) ?? {}) as Spec;
  const path = findDataPath(spec);
  return withValue(finished, path, valueAt(finished, path) ?? {});
}
