// What the HTTP API adds to commands, actions and statuses. The gateway and the web app share it.
import { z } from 'zod';
import { ACTIONS } from './action-table';
import { commandSchema } from './command';
import { digest, jsonObject } from './fields';
import { startResultSchema, statusSchema } from './status';

export const requestSchema = commandSchema.omit({ subject: true, key: true });
/** A command less what the token and the `Idempotency-Key` supply. */
export type DeliveryRequest = z.input<typeof requestSchema>;

export const submitAnswerSchema = z.object({
  status: z.enum(['accepted', 'already-accepted']),
  workflowId: z.string(),
  receiptRevision: z.int(),
  keyExpiresAt: z.string(),
  url: z.string().describe("The delivery's page in the web app."),
});
export type SubmitAnswer = z.output<typeof submitAnswerSchema>;

export const checkAnswerSchema = z.object({
  status: z.literal('checked'),
  known: startResultSchema.optional().describe("The store's answer, if its key has been used."),
});

export const uploadAnswerSchema = z.object({ upload: digest });

export const warningsSchema = z.object({
  warnings: z.array(z.object({ field: z.string(), message: z.string() })),
});

export const messageSchema = z.object({
  subject: z.string(),
  text: z.string().optional(),
  html: z.string().optional(),
});

export const problemSchema = z.object({
  type: z.string(),
  title: z.string(),
  status: z.int(),
  detail: z.string(),
  code: z.string().describe('The last part of `type`.'),
  problems: z.array(z.object({ field: z.string(), message: z.string() })).optional(),
  key: z.string().optional(),
  workflowId: z.string().optional(),
  expectedDigest: z.string().optional(),
  expiredAt: z.string().optional(),
});
export type ProblemDetails = z.output<typeof problemSchema>;

export const pageSchema = z.object({
  deliveries: z.array(statusSchema),
  next: z.string().optional().describe('The `cursor` of the next page. Missing on the last.'),
  total: z
    .int()
    .optional()
    .describe('With `total=true`: the deliveries on all pages, where they can be counted.'),
  indexing: z
    .boolean()
    .optional()
    .describe('The index has yet to catch up, so a delivery that is missing here may well exist.'),
});
export type DeliveryPage = z.output<typeof pageSchema>;

export const ROLES = ['sender', 'reviewer', 'approver'] as const;
export type Role = (typeof ROLES)[number];

export const sessionSchema = z.object({
  id: z.string().describe('Who it is, whatever their name. It is the value for the `Z29c-Caller` header.'),
  identity: z.string().describe('The `senderIdentity` of what it sends.'),
  subject: z.string(),
  name: z.string(),
  roles: z.array(z.enum(ROLES)),
  actions: z.array(z.enum(ACTIONS)).describe('Those that its roles allow.'),
  now: z.string().describe("The gateway's clock."),
  browser: z
    .object({
      endsAt: z.string(),
      storageKey: z.string().describe('Encrypts what the web app keeps for this caller.'),
    })
    .optional()
    .describe('Only with the cookie.'),
});
export type Session = z.output<typeof sessionSchema>;

export const lockRequestSchema = z.strictObject({ owner: z.string().max(64).describe("A session's `id`.") });
export const lockSchema = z.object({
  salt: z.string(),
  key: z.string().describe("The HMAC-SHA-256 of `salt` under the owner's `storageKey`."),
});
export type Lock = z.output<typeof lockSchema>;

export const signInWaysSchema = z.object({ oidc: z.boolean() });
export type SignInRefusal =
  'stale' | 'provider' | 'not-asked' | 'no-name' | 'no-role' | 'unverified' | 'too-many-groups';

export const destinationInfoSchema = z.object({
  name: z.string(),
  type: z.string(),
  contract: z.object({
    version: z.string(),
    dedupe: z.object({ windowMs: z.number() }).optional(),
    lookup: z.object({ settleMs: z.number(), provesAbsence: z.boolean() }).optional(),
    withdraw: z.object({ limits: z.string().optional() }).optional(),
    reports: z.object({ waitMs: z.number() }).optional().describe('It says later what became of a document.'),
    notes: z.string().optional(),
  }),
  params: jsonObject.describe("The JSON Schema of a delivery's `params`."),
  needsApproval: z.boolean().optional(),
  mail: z.boolean().optional().describe('It sends every file by default, and takes `params.message`.'),
  severalFiles: z.boolean().optional().describe('One step can send more than one file.'),
  sandbox: z.boolean().optional(),
});
export type DestinationInfo = z.output<typeof destinationInfoSchema>;

export const capabilitiesSchema = z.object({
  templates: z.array(
    z.object({
      name: z.string(),
      digest: z.string(),
      schema: jsonObject,
      sample: z.unknown(),
      messages: z.array(z.string()).optional().describe('The names for `params.message`.'),
      titles: z
        .record(z.string(), z.record(z.string(), z.string()))
        .optional()
        .describe('By language, what its documents are called.'),
      defaults: jsonObject.optional().describe("The subject's, which lie under a command's data."),
    }),
  ),
  uploadMessages: z.array(z.string()).optional().describe('The same names, for an upload that has `about`.'),
  destinations: z.array(destinationInfoSchema),
  keyWindowMs: z.number(),
  limits: z.object({
    commandBytes: z.int(),
    uploadBytes: z.int().describe('For one upload, and for all that a command uploads or copies.'),
    attachments: z.int().optional(),
    deliveries: z.int(),
    keyCharacters: z.int(),
    noteCharacters: z.int(),
    requestsPerMinute: z.int(),
  }),
  search: z
    .boolean()
    .optional()
    .describe('There is an index, so `q`, `from`, `to`, `attention` and exports work.'),
  temporalWorkflowsUrl: z.string().optional().describe("Add a workflow ID for its page in Temporal's UI."),
});
export type Capabilities = z.output<typeof capabilitiesSchema>;

export const figuresSchema = z.object({
  sample: z.object({
    deliveries: z.int(),
    steps: z.int(),
    from: z.string().describe('Every delivery recorded since then is counted.'),
    to: z.string(),
    complete: z
      .boolean()
      .describe(
        'False while `indexing`, or when, with no index, the period reaches past the retention of Temporal.',
      ),
  }),
  indexing: z
    .boolean()
    .optional()
    .describe('The index is still catching up, so the counts may be out of date.'),
  states: z.record(z.string(), z.int()),
  outcomes: z
    .record(z.string(), z.int())
    .describe(
      'As `states`, but with `duplicated`, `possibly-duplicated` and the like apart from `delivered`.',
    ),
  attempts: z.record(z.string(), z.int()).describe('Steps, by their number of attempts.'),
  duplicatedSteps: z.int(),
  possibleDuplicates: z.int().describe('Other steps that may have had more than one effect.'),
  resolved: z.object({
    replay: z.int(),
    lookup: z.int(),
    report: z.int(),
    review: z.int(),
    waived: z.int(),
    lateOutcome: z.int(),
  }),
  inDoubt: z
    .object({ inReview: z.int(), checking: z.int() })
    .describe('Steps whose reply was lost, and which nothing has settled yet.'),
  timeToReceipt: z
    .object({ steps: z.int(), medianMs: z.number(), p95Ms: z.number() })
    .optional()
    .describe("From `confirmedAt`, or else `recordedAt`, less each step's `heldMs`."),
  expiredWindows: z.int().describe('Steps now in review because a dedupe window passed.'),
  reviews: z
    .object({ open: z.int(), oldestSince: z.string().optional() })
    .describe('Deliveries in review now, of any period.'),
  submissions: z
    .object({ since: z.string(), results: z.record(z.string(), z.int()) })
    .describe('Counted by this gateway process alone, since statuses keep no trace of a repeat.'),
});
export type Figures = z.output<typeof figuresSchema>;

export const sandboxEffectSchema = z.object({
  step: z.string(),
  kind: z.string(),
  reference: z.string(),
  key: z.string(),
  at: z.string(),
});
export type SandboxEffect = z.output<typeof sandboxEffectSchema>;
