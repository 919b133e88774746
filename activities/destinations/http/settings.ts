import { z } from 'zod';
import { commonSettings, contractSettings, lookupClause, withdrawClause } from '../settings';

export const httpUrl = z
  .url({
    protocol: /^https?$/,
    abort: true,
    error: (issue) => (issue.input === undefined ? undefined : 'must be an http:// or https:// URL'),
  })
  .refine((url) => !new URL(url).username, 'must not hold a user or password; put them in "headers"');

const urlWith = (...placeholders: string[]): z.ZodType<string> =>
  httpUrl.refine(
    (url) => placeholders.some((placeholder) => url.includes(placeholder)),
    `must hold ${placeholders.join(' or ')}, or it would be the same for every document`,
  );

export const httpHeaders = z.record(
  z.string().regex(/^[\w!#$%&'*+.^`|~-]+$/, 'is not a valid header name'),
  z.string().regex(/^[\t\x20-\x7e]*$/, 'must be one line of ASCII text'),
);

export const httpSettings = commonSettings.extend({
  url: httpUrl,
  headers: httpHeaders.default({}),
  contract: contractSettings
    .extend({
      lookup: lookupClause.extend({ url: urlWith('{effectKey}') }).optional(),
      withdraw: withdrawClause.extend({ url: urlWith('{reference}', '{effectKey}') }).optional(),
    })
    .optional(),
});
export type HttpSettings = z.output<typeof httpSettings>;

export const httpParams = z.record(
  z.string().min(1),
  z.union([z.string(), z.number(), z.boolean()], { error: 'must be text, a number, true or false' }),
);
export type HttpParams = z.output<typeof httpParams>;
