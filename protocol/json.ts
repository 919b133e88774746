import { fieldName, InvalidInputError } from './problems';
import { hasTooManyMarks, MAX_MARKS_IN_A_ROW, normaliseText } from './unicode';

export type Json = string | number | boolean | null | Json[] | { [key: string]: Json };

/** Half of Temporal's limit on one payload, which leaves room for a codec. */
export const MAX_INPUT_BYTES = 1024 * 1024;
/** Deeper than any document's data, and far from any parser's stack limit. */
export const MAX_NESTING = 32;

const LONE_SURROGATE = /\p{Surrogate}/u;

/** A copy in NFC, or an error for anything that JSON or a digest would silently change. */
export function normaliseJson(what: string, input: unknown): Json {
  const path: PropertyKey[] = [];
  const refuse = (message: string): never => {
    throw new InvalidInputError(what, [{ field: fieldName(path), message }]);
  };
  const tooLarge = (): never => {
    path.length = 0;
    return refuse('is larger than the limit of 1 MiB; split it, or upload the PDF instead of its data');
  };
  // A lower bound on the size, so that a huge input is refused before it is copied.
  let seen = 0;

  const text = (value: string): string => {
    seen += value.length;
    if (seen > MAX_INPUT_BYTES) tooLarge();
    if (LONE_SURROGATE.test(value)) refuse('holds half of a character; it was probably cut short');
    const normal = normaliseText(value);
    // Of the result, since NFC splits a few marks in two, and a worker checks the command again.
    if (hasTooManyMarks(normal))
      refuse(`holds more than ${MAX_MARKS_IN_A_ROW} accents or other combining marks in a row; remove them`);
    return normal;
  };
  const child = (part: PropertyKey, value: unknown): Json => {
    path.push(part);
    const result = visit(value);
    path.pop();
    return result;
  };
  const visit = (value: unknown): Json => {
    if (++seen > MAX_INPUT_BYTES) tooLarge();
    if (value === null || typeof value === 'boolean') return value;
    if (typeof value === 'string') return text(value);
    if (typeof value === 'number' && Math.abs(value) <= Number.MAX_SAFE_INTEGER) return value + 0;
    if (typeof value === 'number' || typeof value === 'bigint') {
      return refuse('is a number that JSON cannot hold exactly (the limit is 2^53); send it as a string');
    }
    if (path.length >= MAX_NESTING) refuse(`is nested more than ${MAX_NESTING} levels deep; flatten it`);
    if (Array.isArray(value)) return Array.from(value, (item, index) => child(index, item));
    if (Object.prototype.toString.call(value) !== '[object Object]') {
      return refuse('is not a JSON value; send text, a number, a list or an object');
    }
    const entries = Object.entries(value as object)
      .filter(([, item]) => item !== undefined)
      .map(([key, item]): [string, Json] => [text(key), child(key, item)]);
    const names = new Set(entries.map(([key]) => key));
    if (names.size < entries.length) refuse('has two fields whose names differ only in Unicode form');
    if (names.has('__proto__')) refuse('has a field named __proto__, which parsers drop; rename it');
    return Object.fromEntries(entries);
  };

  const result = visit(input);
  if (Buffer.byteLength(JSON.stringify(result)) > MAX_INPUT_BYTES) tooLarge();
  return result;
}
