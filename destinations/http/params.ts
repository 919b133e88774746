import { z } from 'zod';
import { withoutSecrets } from '../../config/secrets';
import type { WrittenDestination } from '../adapter';
import { type BodyShape, bodySettings, fieldName, placedParams } from './body';

export type HttpParams = Record<string, unknown>;

const scalar = z.union([z.string(), z.number(), z.boolean()], {
  error: (issue) =>
    issue.input === undefined ? 'is required; add it' : 'must be text, a number, true or false',
});
const anyValue = z.unknown().refine((value) => value !== undefined, 'is required; add it');

export const httpParams: z.ZodType<HttpParams> = z.record(fieldName, scalar);

export const SET_BY_CONFIG = 'is set by the config; remove it';

/** A sender may add fields, but never replace one that the operator has set. */
export const takenNames = ({ type, fields }: BodyShape, query: URLSearchParams): string[] =>
  type === 'raw'
    ? [...query.keys()]
    : Object.keys(fields).filter((name) => !placedParams(fields).includes(name));

export function httpParamsFor({ written }: WrittenDestination): z.ZodType<HttpParams> {
  // A mistake in the body's settings is reported where the destination is opened.
  const { type, fields } = bodySettings.safeParse(withoutSecrets(written.body)).data ?? {
    type: 'raw',
    fields: {},
  };
  const query = new URLSearchParams(String(written.url).split('?')[1]);
  const placed = placedParams(fields);
  const taken = takenNames({ type, fields }, query);
  const name = fieldName.refine((text) => !taken.includes(text), SET_BY_CONFIG);
  const value = type === 'json' ? anyValue : scalar;
  if (!placed.length) return z.record(name, value);
  return z
    .object(Object.fromEntries(placed.map((title) => [title, value.meta({ title })])))
    .catchall(value)
    .superRefine((params, context) => {
      for (const key of Object.keys(params)) {
        const message = name.safeParse(key).error?.issues[0]?.message;
        if (message) context.addIssue({ code: 'custom', path: [key], message });
      }
    });
}
