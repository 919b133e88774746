// The three forms of a request's body. Each is the same, byte for byte, on every attempt.
import contentDisposition from 'content-disposition';
import { z } from 'zod';
import { shortHash } from '../../protocol/identity';
import type { Sending } from '../adapter';
import { FACTS, factsOf, fill, placeholderAdvice, placeholdersIn } from '../placeholders';

const DOCUMENT = '{document}';
const PARAM = 'params.';
const DEFAULT_FIELDS = {
  raw: {},
  multipart: { file: DOCUMENT },
  json: { filename: '{filename}', document: DOCUMENT },
};

/** It stands between quotes in a multipart header. */
export const fieldName = z
  .string()
  .regex(/^[^\p{Cc}"\\]{1,200}$/u, 'must be a name with no quotes, backslashes or line breaks');

function textsIn(value: unknown): string[] {
  if (typeof value === 'string') return [value];
  return value && typeof value === 'object' ? Object.values(value).flatMap(textsIn) : [];
}

/** The params that `fields` place themselves, with `{params.NAME}`. */
export const placedParams = (fields: unknown): string[] => [
  ...new Set(
    textsIn(fields)
      .flatMap(placeholdersIn)
      .filter((name) => name.startsWith(PARAM))
      .map((name) => name.slice(PARAM.length)),
  ),
];

function fieldsProblem({ type, fields }: BodyShape): string | undefined {
  if (type === 'raw')
    return Object.keys(fields).length ? 'need a body of the type multipart or json; set "type"' : undefined;
  const texts = textsIn(fields);
  const known = [...FACTS, 'document'];
  const unknown = texts
    .flatMap(placeholdersIn)
    .find((name) => !known.includes(name) && !name.startsWith(PARAM));
  if (unknown) return placeholderAdvice(unknown, [...known, 'params.NAME']);
  if (type === 'multipart') {
    const holdsFile = Object.values(fields).includes(DOCUMENT);
    return holdsFile ? undefined : `must hold a field whose value is "${DOCUMENT}", in quotes`;
  }
  return texts.some((text) => text.includes(DOCUMENT)) ? undefined : `must hold "${DOCUMENT}", in quotes`;
}

export interface BodyShape {
  type: keyof typeof DEFAULT_FIELDS;
  fields: Record<string, unknown>;
}

export const bodySettings = z
  .preprocess(
    (body) => (typeof body === 'string' ? { type: body } : body),
    z.strictObject({
      type: z.enum(['raw', 'multipart', 'json']),
      fields: z.record(fieldName, z.json()).optional(),
    }),
  )
  .transform(({ type, fields }): BodyShape => ({ type, fields: fields ?? DEFAULT_FIELDS[type] }))
  .superRefine((shape, context) => {
    const message = fieldsProblem(shape);
    if (message) context.addIssue({ code: 'custom', path: ['fields'], message });
  })
  .prefault('raw');

export interface Body {
  headers: Record<string, string>;
  bytes: Uint8Array;
}

/** A text that is one placeholder becomes that value, so a list or a number keeps its type. */
function filled(template: unknown, values: Record<string, unknown>): unknown {
  if (Array.isArray(template)) return template.map((item) => filled(item, values));
  if (template && typeof template === 'object')
    return Object.fromEntries(Object.entries(template).map(([name, item]) => [name, filled(item, values)]));
  if (typeof template !== 'string') return template;
  const [name = ''] = placeholdersIn(template);
  return template === `{${name}}` && Object.hasOwn(values, name) ? values[name] : fill(template, values);
}

/** By name, since the order of a command's params is no part of its identity. */
export const sortedEntries = (record: Record<string, unknown>): [string, unknown][] =>
  Object.entries(record).sort(([a], [b]) => (a < b ? -1 : 1));

export function bodyOf({ type, fields }: BodyShape, sending: Sending<Record<string, unknown>>): Body {
  const { document, params } = sending;
  if (type === 'raw') {
    const fallback = document.filename.replace(/[^\x20-\x7e]/gu, '_');
    const disposition = contentDisposition(document.filename, { fallback });
    return {
      headers: { 'content-type': 'application/pdf', 'content-disposition': disposition },
      bytes: document.bytes,
    };
  }
  const placed = placedParams(fields);
  const others = sortedEntries(params).filter(([name]) => !placed.includes(name));
  const values = {
    ...factsOf(sending),
    ...Object.fromEntries(placed.map((name) => [PARAM + name, params[name]])),
    ...(type === 'json' && { document: Buffer.from(document.bytes).toString('base64') }),
  };
  const stated = Object.entries(fields).filter(([, value]) => type === 'json' || value !== DOCUMENT);
  const entries = [
    ...stated.map(([name, value]): [string, unknown] => [name, filled(value, values)]),
    ...others,
  ];
  if (type === 'multipart') {
    const files = Object.keys(fields).filter((name) => fields[name] === DOCUMENT);
    return multipart(entries, files, sending);
  }
  return {
    headers: { 'content-type': 'application/json' },
    bytes: Buffer.from(JSON.stringify(Object.fromEntries(entries))),
  };
}

/** Not `FormData`, whose boundary is random. The file goes last, as servers that stream it require. */
function multipart(
  fields: [string, unknown][],
  files: string[],
  { effectKey, document }: Sending<unknown>,
): Body {
  // A hash of the parts, so that no part can hold it.
  const boundary = `z29c-${shortHash(effectKey, fields, document.filename, document.digest)}`;
  const part = (about: string, content: Uint8Array): Uint8Array[] => [
    Buffer.from(`--${boundary}\r\nContent-Disposition: form-data; ${about}\r\n\r\n`),
    content,
    Buffer.from('\r\n'),
  ];
  const parts = [
    ...fields.flatMap(([name, value]) =>
      part(`name="${name}"`, Buffer.from(typeof value === 'string' ? value : JSON.stringify(value))),
    ),
    ...files.flatMap((name) =>
      part(
        `name="${name}"; filename="${document.filename}"\r\nContent-Type: application/pdf`,
        document.bytes,
      ),
    ),
  ];
  return {
    headers: { 'content-type': `multipart/form-data; boundary=${boundary}` },
    bytes: Buffer.concat([...parts, Buffer.from(`--${boundary}--\r\n`)]),
  };
}
