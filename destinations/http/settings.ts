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

export const httpHeaders = z
  .record(
    headerName.refine((name) => !FRAMING_HEADER.test(name), 'is set for each request; remove it'),
    z.string().regex(/^[\t\x20-\x7e]*$/, 'must be one line of ASCII text'),
  )
  .describe('Headers for every request, such as `Authorization`.');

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
    status: oneOrMore(statusPattern).describe(
      'The rule fits this status, such as `409` or `4xx`, or any in a list.',
    ),
    field: fieldPath.optional().describe('This field of the JSON reply must be set, such as `error.code`.'),
    equals: oneOrMore(z.union([z.string(), z.number(), z.boolean(), z.null()]))
      .optional()
      .describe('The field must have this value, or one in a list.'),
    means: z
      .enum(['accepted', 'refused', 'try-later', 'blocked', 'unknown'])
      .describe('What such a reply means.'),
  })
  .refine(({ field, equals }) => field || !equals, {
    path: ['field'],
    error: 'is required with "equals"; add it',
  });
export type ReplyRule = z.output<typeof replyRule>;

const referenceSource = z
  .strictObject({
    field: fieldPath.optional().describe('A field of the JSON reply, such as `data.id`.'),
    header: headerName.toLowerCase().optional().describe('A header of the reply.'),
  })
  .refine(({ field, header }) => field || header, 'needs "field" or "header"');
export type ReferenceSource = z.output<typeof referenceSource>;

const httpLookup = lookupClause
  .extend({
    url: urlWith(['{effectKey}'], PLACEHOLDERS).describe(
      'Z29C gets this URL, which holds `{effectKey}`. A 200 means found, and a 404 absent.',
    ),
    list: fieldPath
      .optional()
      .describe("For a search, the path to the reply's items, or `.` for the whole reply."),
    match: fieldPath.optional().describe('The field of an item that holds the effect key.'),
    reference: referenceSource
      .optional()
      .describe('Has the same fields as `reference`, for a document that is found.'),
  })
  // An API that does not know a filter ignores it, and lists every document.
  .refine(({ list, match }) => match || !list, {
    path: ['match'],
    error: 'is required with "list"; name the field of an item that holds the effect key',
  });
export type HttpLookup = z.output<typeof httpLookup>;

const httpWithdraw = withdrawClause.extend({
  url: urlWith(['{reference}', '{effectKey}'], [...PLACEHOLDERS, 'reference']).describe(
    "The withdrawal's URL, which holds `{reference}` or `{effectKey}`.",
  ),
  method: method('DELETE', 'POST', 'PUT', 'PATCH').describe("The withdrawal's method."),
  replies: z
    .array(replyRule)
    .default([])
    .describe('Rules like those of `contract.replies`, for a withdrawal.'),
});

export const httpSettings = commonSettings
  .extend({
    url: httpUrl
      .check(onlyPlaceholders(PLACEHOLDERS))
      .describe('Where documents are sent. It may hold placeholders.'),
    insecure: insecureSetting,
    method: method('POST', 'PUT', 'PATCH').describe("The request's method."),
    headers: httpHeaders.default({}),
    body: bodySettings,
    key: z
      .strictObject({
        header: headerName
          .toLowerCase()
          .default('idempotency-key')
          .describe('The header that carries the effect key.'),
        quoted: z.boolean().default(false).describe('Puts the key in double quotes.'),
      })
      .prefault({}),
    reference: referenceSource
      .optional()
      .describe(
        "Where the reply has the destination's ID for the document. By default it is `id`, else `Location`.",
      ),
    events: signedEvents,
    signing: z
      .strictObject({
        secret: oneOrMore(webhookSecret).describe(
          'Signs requests as Standard Webhooks, with one `whsec_…` secret or a list. A signature does not stop repeats.',
        ),
      })
      .optional(),
    contract: contractSettings
      .extend({
        replies: z
          .array(replyRule)
          .default([])
          .describe('A list of rules for reading replies. The first that fits decides.'),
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
