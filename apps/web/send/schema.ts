// As much of JSON Schema as a form needs. The gateway validates; whatever has no field here is typed as JSON.
import { z } from 'zod';
import { printableText } from '../../../protocol/printable';
import type { Problem } from '../../../protocol/problems';
import { askAbout, readAmount } from './amounts';

const nodeSchema = z.object({
  $ref: z.string().optional(),
  type: z.union([z.string(), z.array(z.string())]).optional(),
  title: z.string().optional(),
  description: z.string().optional(),
  format: z.string().optional(),
  contentMediaType: z.string().optional(),
  maxLength: z.number().optional(),
  minItems: z.number().optional(),
  maxItems: z.number().optional(),
  default: z.unknown().optional(),
  enum: z.array(z.unknown()).optional(),
  'x-titles': z.record(z.string(), z.string()).optional().catch(undefined),
  /** It lies in a fold of this name, with the others that give it. */
  'x-section': z.string().optional().catch(undefined),
  /** It is folded away, unless one of the data's choices, such as its `format`, is among those listed. */
  'x-extra': z
    .union([z.boolean(), z.array(z.string())])
    .optional()
    .catch(undefined),
  required: z.array(z.string()).optional(),
  properties: z.record(z.string(), z.unknown()).optional(),
  items: z.unknown().optional(),
  anyOf: z.array(z.unknown()).optional(),
  oneOf: z.array(z.unknown()).optional(),
});
export type Schema = z.output<typeof nodeSchema> & { root: unknown };

export type Kind = 'choice' | 'image' | 'text' | 'number' | 'lines' | 'list' | 'group' | 'json';

export const isObject = (value: unknown): value is Record<string, unknown> =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

const pointedAt = (root: unknown, reference: string): unknown =>
  reference
    .split('/')
    .slice(1)
    .reduce((node, part) => (isObject(node) ? node[part] : undefined), root);

export function readSchema(node: unknown, root: unknown = node): Schema {
  const own = nodeSchema.safeParse(node).data ?? {};
  const target = own.$ref?.startsWith('#') ? nodeSchema.safeParse(pointedAt(root, own.$ref)).data : undefined;
  return { ...target, ...own, root };
}

export const readItems = ({ items, root }: Schema): Schema => readSchema(items, root);

export const readProperties = ({ properties = {}, root }: Schema): [string, Schema][] =>
  Object.entries(properties).map(([name, node]) => [name, readSchema(node, root)]);

function listTypes({ type = [], anyOf, oneOf, root }: Schema): string[] {
  const options = (anyOf ?? oneOf ?? []).map((option) => readSchema(option, root).type ?? []);
  return [type, ...options].flat();
}

export const isNeededFor = ({ 'x-extra': extra, root }: Schema, data: Record<string, unknown>): boolean =>
  Array.isArray(extra) &&
  readProperties(readSchema(root)).some(([name, field]) => field.enum && extra.includes(String(data[name])));

export const readChoices = (schema: Schema): unknown[] | undefined =>
  schema.enum ?? (schema.type === 'boolean' ? [true, false] : undefined);

/** Where a schema allows several types, the value at hand picks one; else text, which is exact for decimals. */
export function chooseKind(schema: Schema, value?: unknown): Kind {
  const types = listTypes(schema);
  if (readChoices(schema)) return 'choice';
  if (schema.format === 'image') return 'image';
  if (types.includes('string') && !(typeof value === 'object' && value !== null)) return 'text';
  if (types.includes('number') || types.includes('integer')) return 'number';
  if (types.includes('array') && !isObject(value)) {
    const items = readItems(schema);
    const isLine = (item: unknown): boolean => typeof item === 'string' && !item.includes('\n');
    const allLines = !Array.isArray(value) || value.every(isLine);
    return items.type === 'string' && !items.enum && allLines ? 'lines' : 'list';
  }
  return readProperties(schema).length ? 'group' : 'json';
}

/** Half-typed JSON is kept in the draft under this name, in an object of its own. */
export const UNPARSED = 'z29c:unparsed';
export const unparsedIn = (value: unknown): string | undefined =>
  isObject(value) && UNPARSED in value ? String(value[UNPARSED]) : undefined;

export const isBlank = (item: unknown): boolean =>
  typeof item === 'object' && item !== null
    ? Object.values(item).every(isBlank)
    : item === undefined || item === '';

export const holdsAddresses = (schema: Schema): boolean => readItems(schema).format === 'idn-email';

/** A comma or semicolon after an address starts another. Before it, as in `Lima, Ana <…>`, it is part of a name. */
const addressesIn = (line: string): string[] =>
  (line.match(/(?:"[^"]*"|[^@])*@?[^,;]*/g) ?? []).map((part) => part.replace(/^[,;\s]+/, '').trim());

/** What is sent for what was typed. An empty field is left out, and so is an optional group of empty fields. */
export function cleaned(schema: Schema, value: unknown, required = true): unknown {
  switch (chooseKind(schema, value)) {
    case 'group': {
      const given = isObject(value) ? value : {};
      if (!required && isBlank(given)) return undefined;
      const known = readProperties(schema).map(([name, child]) => [
        name,
        cleaned(child, given[name], schema.required?.includes(name) ?? false),
      ]);
      const entries = Object.entries({ ...given, ...Object.fromEntries(known) });
      return Object.fromEntries(entries.filter(([, item]) => item !== undefined));
    }
    case 'list': {
      const items = listRows(schema, value, required).map((item) => cleaned(readItems(schema), item) ?? null);
      return items.length || required ? items : undefined;
    }
    case 'lines': {
      const typed = [value ?? []].flat().map(String).map(printableText);
      const lines = (holdsAddresses(schema) ? typed.flatMap(addressesIn) : typed).filter((line) =>
        line.trim(),
      );
      return lines.length ? lines : undefined;
    }
    default: {
      if (typeof value !== 'string') return value;
      const text = printableText(value);
      // Space around an amount or a code cannot be seen, and means nothing.
      return (schema.format ? readAmount(text.trim(), schema.format) : text) || undefined;
    }
  }
}

/** The amounts within a value that have two readings. */
export function findQuestions(field: string, schema: Schema, value: unknown, locale: unknown): Problem[] {
  if (Array.isArray(value)) {
    const items = readItems(schema);
    return value.flatMap((item, index) => findQuestions(`${field}[${index}]`, items, item, locale));
  }
  if (isObject(value))
    return readProperties(schema).flatMap(([name, child]) =>
      findQuestions(`${field}.${name}`, child, value[name], locale),
    );
  const question = askAbout(value, schema.format, [locale]);
  return question ? [{ field, message: question.message }] : [];
}

/** A required list starts with the row that it cannot do without. */
export const listRows = ({ minItems }: Schema, value: unknown, required: boolean): unknown[] =>
  Array.isArray(value) ? value : Array.from({ length: required && minItems ? 1 : 0 });
