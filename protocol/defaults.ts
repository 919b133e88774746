// A subject's defaults lie under a command's data, as a JSON merge patch (RFC 7396) has it: objects merge, and lists
// are replaced. A `null` removes only what has a default, so data means the same as before where there is none.

type Fields = Record<string, unknown>;

const isObject = (value: unknown): value is Fields =>
  typeof value === 'object' && value !== null && !Array.isArray(value);
const own = (fields: Fields, name: string): unknown =>
  Object.hasOwn(fields, name) ? fields[name] : undefined;
const namesOf = (...all: Fields[]): string[] => [...new Set(all.flatMap(Object.keys))];

export function withDefaults<Data>(data: Data, defaults: unknown): Data {
  if (!isObject(data) || !isObject(defaults)) return data;
  const entries = namesOf(defaults, data).flatMap((name): [string, unknown][] => {
    const [value, fallback] = [own(data, name), own(defaults, name)];
    if (value === null && fallback !== undefined) return [];
    return [[name, value === undefined ? fallback : withDefaults(value, fallback)]];
  });
  return Object.fromEntries(entries) as Data;
}

/** The least data that `withDefaults` makes into `whole`. */
export function withoutDefaults<Data>(whole: Data, defaults: unknown): Data {
  if (!isObject(whole) || !isObject(defaults)) return whole;
  const entries = namesOf(whole, defaults).flatMap((name): [string, unknown][] => {
    const [value, fallback] = [own(whole, name), own(defaults, name)];
    if (value === undefined) return fallback === undefined ? [] : [[name, null]];
    const rest = withoutDefaults(value, fallback);
    const isSame =
      isObject(rest) && isObject(fallback)
        ? !Object.keys(rest).length
        : JSON.stringify(value) === JSON.stringify(fallback);
    return isSame ? [] : [[name, rest]];
  });
  return Object.fromEntries(entries) as Data;
}

/** The paths at which `withDefaults` takes a whole value from the defaults. */
export function defaultedPaths(data: unknown, defaults: unknown): string[][] {
  if (!isObject(data) || !isObject(defaults)) return [];
  return Object.entries(defaults).flatMap(([name, fallback]) =>
    own(data, name) === undefined
      ? [[name]]
      : defaultedPaths(data[name], fallback).map((path) => [name, ...path]),
  );
}
