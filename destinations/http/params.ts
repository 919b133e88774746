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

export const SET_BY_CONFIG = 'is set by the config; remove it';

/** Many servers match names in any case, and some take `ſ` for `s`. */
const anyCase = (name: string): string => name.toUpperCase().toLowerCase();

/** A sender may add fields, but never replace one that the operator has set. */
export function isSetByConfig(
  { type, fields }: BodyShape,
  query: URLSearchParams,
  fold = anyCase,
): (param: string) => boolean {
  const placed = placedParams(fields);
  const taken = (type === 'raw' ? [...query.keys()] : Object.keys(fields)).map(fold);
  return (param) => !placed.includes(param) && taken.includes(fold(param));
}

export function httpParamsFor({ written, recorded }: WrittenDestination): z.ZodType<HttpParams> {
  // A mistake in the body's settings is reported where the destination is opened.
  const { type, fields } = bodySettings.safeParse(withoutSecrets(written.body)).data ?? {
    type: 'raw',
    fields: {},
  };
  const query = new URLSearchParams(String(written.url).split('?')[1]);
  const placed = placedParams(fields);
  // A step that went out with a param in another case must still be found and withdrawn. A send checks again.
  const isTaken = isSetByConfig({ type, fields }, query, recorded ? String : anyCase);
  const name = fieldName.refine((text) => !isTaken(text), SET_BY_CONFIG);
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
