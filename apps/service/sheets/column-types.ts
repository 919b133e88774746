import type { Path } from './spec-paths';

/** What a template's schema wants from a column. `places` is the fewest decimal places to write. */
export type ColumnType =
  | { kind: 'text'; code?: 'currency' | 'country' }
  | { kind: 'date' | 'number' | 'boolean' }
  | { kind: 'decimal' | 'percent'; places: number };

// biome-ignore lint/suspicious/noExplicitAny: Ajv has already found the schema well formed
type Schema = Record<string, any>;

/** The schemas that apply to one value: itself, and those it refers to or is combined from. */
function expand(root: Schema, schema: unknown, isCertain: boolean, seen = new Set<unknown>()): Schema[] {
  if (typeof schema !== 'object' || !schema || seen.has(schema)) return [];
  seen.add(schema);
  const { $ref, allOf = [], anyOf = [], oneOf = [] } = schema as Schema;
  const pointer = typeof $ref === 'string' && $ref.startsWith('#') ? $ref.split('/').slice(1) : undefined;
  const target = pointer?.reduce((node, part) => node?.[decodeURIComponent(part)], root);
  const others = [target, ...allOf, ...(isCertain ? [] : [...anyOf, ...oneOf])];
  return [schema, ...others.flatMap((other) => expand(root, other, isCertain, seen))];
}

const childOf = (schema: Schema, part: string | number): unknown =>
  typeof part === 'string'
    ? (schema.properties?.[part] ?? schema.additionalProperties)
    : (schema.prefixItems?.[part] ?? (Array.isArray(schema.items) ? schema.items[part] : schema.items));

/** `path` is inside the document's data. `isCertain` leaves out what is only one of several alternatives. */
const schemasAt = (root: Schema, path: Path, isCertain = false): Schema[] =>
  path.reduce<Schema[]>(
    (parents, part) => parents.flatMap((parent) => expand(root, childOf(parent, part), isCertain)),
    expand(root, root, isCertain),
  );

/** The fields that the object at `path` must have. */
export const requiredAt = (root: Schema, path: Path): string[] =>
  schemasAt(root, path, true).flatMap(({ required }) => required ?? []);

export const titleAt = (root: Schema, path: Path): string | undefined =>
  schemasAt(root, path).find(({ title }) => typeof title === 'string')?.title;

export function typeAt(root: Schema, path: Path): ColumnType {
  const schemas = schemasAt(root, path);
  const types = schemas.flatMap(({ type }) => type ?? []);
  const format = schemas.find((schema) => schema.format)?.format;
  if (format === 'date') return { kind: 'date' };
  // Where the schema takes a name too, the name stays: it may be in the key of a row that was sent.
  const certain = schemasAt(root, path, true);
  if (certain.some((schema) => schema.format === 'currency')) return { kind: 'text', code: 'currency' };
  if (/country/i.test(String(path.at(-1))) && certain.some(({ pattern }) => pattern === '^[A-Z]{2}$'))
    return { kind: 'text', code: 'country' };
  if (!types.includes('string')) {
    if (types.includes('number') || types.includes('integer')) return { kind: 'number' };
    if (types.includes('boolean')) return { kind: 'boolean' };
  }
  if (format !== 'decimal' && format !== 'percent') return { kind: 'text' };
  return { kind: format, places: schemas.map((schema) => schema['x-places']).find(Number.isInteger) ?? 0 };
}
