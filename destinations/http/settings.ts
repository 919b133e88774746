import { z } from 'zod';
import { insecureSetting, requireTls } from '../../config/insecure';
import { signedEvents } from '../events';
import { onlyPlaceholders, PLACEHOLDERS } from '../placeholders';
import {
  commonSettings,
  contractSettings,
  lookupClause,
  oneOrMore,
  webhookSecret,
  withdrawClause,
} from '../settings';
import { bodySettings } from './body';

export const httpUrl = z
  .url({
    protocol: /^https?$/,
    abort: true,
    error: (issue) => (issue.input === undefined ? undefined : 'must be an http:// or https:// URL'),
  })
  .refine((url) => !new URL(url).username, 'must not hold a user or password; put them in "headers"');

const urlWith = (placeholders: string[], known: readonly string[]): z.ZodType<string> =>
  httpUrl
    .check(onlyPlaceholders(known))
    .refine(
      (url) => placeholders.some((placeholder) => url.includes(placeholder)),
      `must hold ${placeholders.join(' or ')}, or it would be the same for every document`,
    );

const headerName = z.string().regex(/^[\w!#$%&'*+.^`|~-]+$/, 'is not a valid header name');

/** These frame a request, so a fixed value would break it or cut the document short. */
const FRAMING_HEADER = /^(content-length|transfer-encoding|connection|keep-alive|upgrade|expect)$/i;

export const httpHeaders = z.record(
  headerName.refine((name) => !FRAMING_HEADER.test(name), 'is set for each request; remove it'),
  z.string().regex(/^[\t\x20-\x7e]*$/, 'must be one line of ASCII text'),
);

const method = (usual: string, ...others: string[]): z.ZodDefault<z.ZodType<string>> =>
  z
    .string()
    .toUpperCase()
    .pipe(z.enum([usual, ...others]))
    .default(usual);

/** A way into a JSON reply, such as `data.items.0.id`. A lone dot is the whole reply. */
const fieldPath = z.string().regex(/^(\.|[^.]+(\.[^.]+)*)$/, 'must be a path such as data.id');

const STATUS_ADVICE = 'must be a status such as 409, or a class such as 4xx';
const statusPattern = z
  .union([z.number(), z.string()], { error: STATUS_ADVICE })
  .transform((status) => String(status).toLowerCase())
  .refine((status) => /^[2-5](\d\d|xx)$/.test(status), STATUS_ADVICE);

const replyRule = z
  .strictObject({
    status: oneOrMore(statusPattern),
    field: fieldPath.optional(),
    equals: oneOrMore(z.union([z.string(), z.number(), z.boolean(), z.null()])).optional(),
    means: z.enum(['accepted', 'refused', 'try-later', 'blocked', 'unknown']),
  })
  .refine(({ field, equals }) => field || !equals, {
    path: ['field'],
    error: 'is required with "equals"; add it',
  });
export type ReplyRule = z.output<typeof replyRule>;

const referenceSource = z
  .strictObject({ field: fieldPath.optional(), header: headerName.toLowerCase().optional() })
  .refine(({ field, header }) => field || header, 'needs "field" or "header"');
export type ReferenceSource = z.output<typeof referenceSource>;

const httpLookup = lookupClause
  .extend({
    url: urlWith(['{effectKey}'], PLACEHOLDERS),
    list: fieldPath.optional(),
    match: fieldPath.optional(),
    reference: referenceSource.optional(),
  })
  // An API that does not know a filter ignores it, and lists every document.
  .refine(({ list, match }) => match || !list, {
    path: ['match'],
    error: 'is required with "list"; name the field of an item that holds the effect key',
  });
export type HttpLookup = z.output<typeof httpLookup>;

const httpWithdraw = withdrawClause.extend({
  url: urlWith(['{reference}', '{effectKey}'], [...PLACEHOLDERS, 'reference']),
  method: method('DELETE', 'POST', 'PUT', 'PATCH'),
  replies: z.array(replyRule).default([]),
});

export const httpSettings = commonSettings
  .extend({
    url: httpUrl.check(onlyPlaceholders(PLACEHOLDERS)),
    insecure: insecureSetting,
    method: method('POST', 'PUT', 'PATCH'),
    headers: httpHeaders.default({}),
    body: bodySettings,
    key: z
      .strictObject({
        header: headerName.toLowerCase().default('idempotency-key'),
        quoted: z.boolean().default(false),
      })
      .prefault({}),
    reference: referenceSource.optional(),
    events: signedEvents,
    signing: z.strictObject({ secret: oneOrMore(webhookSecret) }).optional(),
    contract: contractSettings
      .extend({
        replies: z.array(replyRule).default([]),
        lookup: httpLookup.optional(),
        withdraw: httpWithdraw.optional(),
      })
      .optional(),
  })
  .check(
    requireTls(({ url, contract }) => ({
      url,
      'contract.lookup.url': contract?.lookup?.url,
      'contract.withdraw.url': contract?.withdraw?.url,
    })),
  );
export type HttpSettings = z.output<typeof httpSettings>;
