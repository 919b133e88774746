/** A later release may write any text as a state or a code, so a table's inherited names must not match. */
export const lookUp = <Value>(table: Partial<Record<string, Value>>, name: string): Value | undefined =>
  Object.hasOwn(table, name) ? table[name] : undefined;
