/** What a template's schema wants from a column. `places` is the fewest decimal places to write. */
export type ColumnType =
  { kind: 'text' | 'date' | 'number' | 'boolean' } | { kind: 'decimal' | 'percent'; places: number };

// biome-ignore lint/suspicious/noExplicitAny: Ajv has already found the schema well formed
type Schema = Record<string, any>;

/** The schemas that apply to one value: itself, and those it refers to or is combined from. */
function expand(root: Schema, schema: unknown, seen = new Set<unknown>()): Schema[] {
  if (typeof schema !== 'object' || !schema || seen.has(schema)) return [];
  seen.add(schema);
  const { $ref, allOf = [], anyOf = [], oneOf = [] } = schema as Schema;
  const pointer = typeof $ref === 'string' && $ref.startsWith('#') ? $ref.split('/').slice(1) : undefined;
  const target = pointer?.reduce((node, part) => node?.[decodeURIComponent(part)], root);
  return [schema, ...[target, ...allOf, ...anyOf, ...oneOf].flatMap((other) => expand(root, other, seen))];
}

const childOf = (schema: Schema, part: string | number): unknown =>
  typeof part === 'string'
    ? (schema.properties?.[part] ?? schema.additionalProperties)
    : (schema.prefixItems?.[part] ?? (Array.isArray(schema.items) ? schema.items[part] : schema.items));

/** `path` is inside the document's data. */
export function typeAt(root: Schema, path: (string | number)[]): ColumnType {
  const schemas = path.reduce<Schema[]>(
    (parents, part) => parents.flatMap((parent) => expand(root, childOf(parent, part))),
    expand(root, root),
  );
  const types = schemas.flatMap(({ type }) => type ?? []);
  const format = schemas.find((schema) => schema.format)?.format;
  if (format === 'date') return { kind: 'date' };
  if (!types.includes('string')) {
    if (types.includes('number') || types.includes('integer')) return { kind: 'number' };
    if (types.includes('boolean')) return { kind: 'boolean' };
  }
  if (format !== 'decimal' && format !== 'percent') return { kind: 'text' };
  return { kind: format, places: schemas.map((schema) => schema['x-places']).find(Number.isInteger) ?? 0 };
}
