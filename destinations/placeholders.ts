// `{effectKey}` and its like, in names, URLs and fields of the config.

import { z } from 'zod';
import { withoutExtension } from '../protocol/filename';
import type { Shipment } from './adapter';

const PLACEHOLDER = /\{([A-Za-z][\w.-]*)\}/g;

/** Each is the same on every attempt under one key. Dates are those of the recording, in UTC. */
const READERS: Record<string, (shipment: Shipment<unknown>) => string> = {
  effectKey: ({ effectKey }) => effectKey,
  workflowId: ({ workflowId }) => workflowId,
  stepId: ({ stepId }) => stepId,
  filename: ({ document }) => document.filename,
  stem: ({ document }) => withoutExtension(document.filename),
  extension: ({ document: { filename } }) => filename.slice(withoutExtension(filename).length + 1),
  sha256: ({ document }) => document.digest.replace('sha256:', ''),
  year: ({ recordedAt }) => recordedAt.slice(0, 4),
  month: ({ recordedAt }) => recordedAt.slice(5, 7),
  day: ({ recordedAt }) => recordedAt.slice(8, 10),
};

export const PLACEHOLDERS = Object.keys(READERS);

export const placeholderValues = (shipment: Shipment<unknown>): Record<string, string> =>
  Object.fromEntries(Object.entries(READERS).map(([name, read]) => [name, read(shipment)]));

export const placeholdersIn = (text: string): string[] =>
  [...text.matchAll(PLACEHOLDER)].map(([, name = '']) => name);

/** In one pass, so that braces in a user's text stay text. */
export const fill = (
  template: string,
  values: Record<string, unknown>,
  encode: (value: string) => string = String,
): string =>
  template.replace(PLACEHOLDER, (placeholder, name: string) =>
    Object.hasOwn(values, name) ? encode(String(values[name])) : placeholder,
  );

/** A check that refuses a misspelt placeholder, which would otherwise be sent as it stands. */
export const onlyPlaceholders = (known: readonly string[]): z.core.$ZodCheck<string> =>
  z.superRefine((text: string, context) => {
    const unknown = placeholdersIn(text).find((name) => !known.includes(name));
    if (unknown) context.addIssue({ code: 'custom', message: placeholderAdvice(unknown, known) });
  });

export const placeholderAdvice = (unknown: string, known: readonly string[]): string =>
  `{${unknown}} is not a placeholder here; use one of: ${known.map((name) => `{${name}}`).join(', ')}`;

export const nameTemplate = z
  .string({ error: 'must be text in quotes, such as "{stem}-{effectKey}.{extension}"' })
  .check(onlyPlaceholders(PLACEHOLDERS))
  .refine(
    (name) => /\{(effectKey|workflowId|filename|stem|sha256)\}/.test(name),
    'must hold {filename}, {stem}, {effectKey}, {workflowId} or {sha256}, or every document would have one name',
  )
  .describe("The document's name at the destination, with placeholders.");

/** Whether two different documents could get one name, so that only the server keeps them apart. */
export const needsOverwriteCheck = (settings: { name: string; overwriteCheck: boolean }): boolean =>
  settings.overwriteCheck && !/\{(effectKey|workflowId|sha256)\}/.test(settings.name);

export const OVERWRITE_ADVICE =
  'so one document could destroy another of the same name. Put {effectKey} in "name", or set "overwriteCheck: false" if no two can share a name';
