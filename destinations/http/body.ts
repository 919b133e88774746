// The three forms of a request's body. Each is the same, byte for byte, on every attempt.
import contentDisposition from 'content-disposition';
import { z } from 'zod';
import { filesOf } from '../../protocol/files';
import { shortHash } from '../../protocol/identity';
import { mediaTypeOf } from '../../protocol/media-types';
import type { Sending, SentFile } from '../adapter';
import { fill, PLACEHOLDERS, placeholderAdvice, placeholdersIn, placeholderValues } from '../placeholders';

const DOCUMENT = '{document}';
const ATTACHMENTS = '{attachments}';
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

export const hasAttachments = (fields: unknown): boolean => textsIn(fields).includes(ATTACHMENTS);

function fieldsProblem({ type, fields }: BodyShape): string | undefined {
  if (type === 'raw')
    return Object.keys(fields).length ? 'need a body of the type multipart or json; set "type"' : undefined;
  const texts = textsIn(fields);
  const known = [...PLACEHOLDERS, 'document', 'attachments'];
  const unknown = texts
    .flatMap(placeholdersIn)
    .find((name) => !known.includes(name) && !name.startsWith(PARAM));
  if (unknown) return placeholderAdvice(unknown, [...known, 'params.NAME']);
  const whole: unknown[] = type === 'multipart' ? Object.values(fields) : texts;
  if (texts.some((text) => text.includes(ATTACHMENTS) && (text !== ATTACHMENTS || !whole.includes(text))))
    return `must have "${ATTACHMENTS}" as the whole value of a field`;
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
      type: z
        .enum(['raw', 'multipart', 'json'])
        .describe('Sends the document as `raw` bytes, in a `multipart` form or in `json`.'),
      fields: z
        .record(fieldName, z.json())
        .optional()
        .describe(
          'The fields of a form or of JSON. `"{document}"` stands for the file, or its base64 in JSON, and `"{attachments}"` for further files.',
        ),
    }),
  )
  .transform(({ type, fields }): BodyShape => ({ type, fields: fields ?? DEFAULT_FIELDS[type] }))
  .superRefine((shape, context) => {
    const message = fieldsProblem(shape);
    if (message) context.addIssue({ code: 'custom', path: ['fields'], message });
  })
  .prefault('raw')
  .describe('The form of the request: a type alone, or a `type` with `fields`.');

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

const base64 = ({ bytes }: SentFile): string => Buffer.from(bytes).toString('base64');

export function buildBody({ type, fields }: BodyShape, sending: Sending<Record<string, unknown>>): Body {
  const { document, attachments = [], params } = sending;
  if (type === 'raw') {
    const fallback = document.filename.replace(/[^\x20-\x7e]/gu, '_');
    const disposition = contentDisposition(document.filename, { fallback });
    return {
      headers: { 'content-type': mediaTypeOf(document), 'content-disposition': disposition },
      bytes: document.bytes,
    };
  }
  const placed = placedParams(fields);
  const others = sortedEntries(params).filter(([name]) => !placed.includes(name));
  const values = {
    ...placeholderValues(sending),
    ...Object.fromEntries(placed.map((name) => [PARAM + name, params[name]])),
    ...(type === 'json' && {
      document: base64(document),
      attachments: attachments.map((file) => ({
        filename: file.filename,
        contentType: mediaTypeOf(file),
        content: base64(file),
      })),
    }),
  };
  const stated = Object.entries(fields).filter(
    ([, value]) => type === 'json' || (value !== DOCUMENT && value !== ATTACHMENTS),
  );
  const entries = [
    ...stated.map(([name, value]): [string, unknown] => [name, filled(value, values)]),
    ...others,
  ];
  if (type === 'multipart') {
    const files = Object.entries(fields).flatMap(([name, value]) =>
      (value === DOCUMENT ? [document] : value === ATTACHMENTS ? attachments : []).map((file) => ({
        name,
        file,
      })),
    );
    return multipart(entries, files, sending);
  }
  return {
    headers: { 'content-type': 'application/json' },
    bytes: Buffer.from(JSON.stringify(Object.fromEntries(entries))),
  };
}

/** Not `FormData`, whose boundary is random. Files go last, as servers that stream them require. */
function multipart(
  fields: [string, unknown][],
  files: { name: string; file: SentFile }[],
  sending: Sending<unknown>,
): Body {
  const facts = filesOf(sending).flatMap(({ filename, digest }) => [filename, digest]);
  // A hash of the parts, so that no part can hold it.
  const boundary = `z29c-${shortHash(sending.effectKey, fields, ...facts)}`;
  const part = (about: string, content: Uint8Array): Uint8Array[] => [
    Buffer.from(`--${boundary}\r\nContent-Disposition: form-data; ${about}\r\n\r\n`),
    content,
    Buffer.from('\r\n'),
  ];
  const parts = [
    ...fields.flatMap(([name, value]) =>
      part(`name="${name}"`, Buffer.from(typeof value === 'string' ? value : JSON.stringify(value))),
    ),
    ...files.flatMap(({ name, file }) =>
      part(`name="${name}"; filename="${file.filename}"\r\nContent-Type: ${mediaTypeOf(file)}`, file.bytes),
    ),
  ];
  return {
    headers: { 'content-type': `multipart/form-data; boundary=${boundary}` },
    bytes: Buffer.concat([...parts, Buffer.from(`--${boundary}--\r\n`)]),
  };
}
