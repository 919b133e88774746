// Version 2 of the store's records: holds, batches, further files, messages and reports. These too give shapes only.
import { z } from 'zod';
import * as v1 from './v1';

const v = z.literal(2);
const text = z.string();

const source = v1.command.shape.document.extend({ from: text.optional() });

export const command = v1.command.extend({
  document: source,
  attachments: z.array(source.extend({ filename: text, fromFile: text.optional() })).optional(),
  deliveries: z.array(v1.command.shape.deliveries.element.extend({ files: z.array(text).optional() })),
  notBefore: text.optional(),
  approval: z.literal(true).optional(),
});

/** `batchPart`: the position in its batch's log of the entry that added it. */
export const intent = v1.intent.extend({ v, command, batchPart: z.int().optional() });

/** `mediaType` is left out for a PDF. */
export const file = v1.artifact.omit({ v: true, at: true }).extend({ mediaType: text.optional() });

/** The document, and all that was committed with it. `messages` is by name. */
export const artifact = file.extend({
  v,
  at: text,
  attachments: z.array(file).optional(),
  messages: z
    .record(text, z.object({ subject: text, text: text.optional(), html: text.optional() }))
    .optional(),
});

/** What a destination said later of a send. A `lead` could have been forged, and decides nothing. */
export const report = z.object({
  status: z.enum(['accepted', 'deferred', 'delivered', 'complained', 'bounced']),
  recipient: text.optional(),
  detail: text.optional(),
  reference: text.optional(),
  lead: z.literal(true).optional(),
  /** Of a bounce, where more was known than `detail` holds. */
  cause: text.optional(),
  /** A bounce that may be anyone's, or none. It names no recipient. */
  unclear: z.literal(true).optional(),
});

export const reportEntry = z.object({
  v,
  at: text,
  by: text,
  type: z.literal('report'),
  generation: z.int(),
  report,
});

/** Leads from an effect key, which is all that a report returns, to its step. Nobody can guess `secret`. */
export const reportKey = z.object({ v, workflowId: text, stepId: text, generation: z.int(), secret: text });

/** How far a mailbox has been read. `unread`: earlier mails that its server did not return. */
export const mailboxCursor = z.object({
  v,
  at: text,
  uidValidity: text,
  uid: z.int(),
  unread: z.array(z.int()).optional(),
});

/** One version of a secret that changes, under AES-256-GCM. Each part is base64. */
export const sealedValue = z.object({ v, nonce: text, tag: text, data: text });

const signed = z.strictObject({ key: text, author: text, reason: text.optional() });

export const approve = signed.extend({
  action: z.literal('approve'),
  artifactDigest: text,
  step: text.optional(),
  stepRevision: z.int().optional(),
  evidence: text.optional(),
});

const counts = z.record(text, z.int());

export const batchAction = z.discriminatedUnion('action', [
  signed.extend({ action: z.enum(['pause', 'resume', 'cancel']) }),
  signed.extend({ action: z.literal('schedule'), notBefore: text }),
  signed.extend({ action: z.literal('approve'), digest: text.optional(), seenAt: text.optional() }),
]);

/** `ticket` names the request that wrote it. */
const anyEntry = z.object({ v, at: text, subject: text, name: text, ticket: text });

/** An entry of a batch's log. The log outlives erasures, so it holds nothing of any row. */
export const batchEntry = z.discriminatedUnion('type', [
  anyEntry.extend({
    type: z.literal('add'),
    key: text,
    author: text.optional(),
    /** Of what was asked for under the key. */
    requestDigest: text,
    /** Names the folder of its rows. */
    rows: text,
    /** Of the rows. */
    digest: text,
    chunks: z.int(),
    documents: z.int(),
    /** What the rows were expected to come to, and the sums of the new ones by currency. */
    expected: counts,
    totals: z.record(text, text),
    hold: z.boolean(),
    notBefore: text.optional(),
    retry: z.boolean().optional(),
    express: z.boolean().optional(),
    /** Under which its rows were accepted. */
    definition: z.int().optional(),
  }),
  /** One that was rejected is kept too, or a reset could apply its signal after all. */
  anyEntry.extend({
    type: z.literal('action'),
    action: batchAction,
    rejected: text.optional(),
    /** For an approval: when the deliveries that it covers, besides stored rows, were recorded. */
    covers: z.object({ from: text.optional(), until: text }).optional(),
  }),
  anyEntry.extend({ type: z.literal('end'), part: z.int(), counts }),
]);

/** Outlives the rows' commands, so it holds none of their text. */
export const batchManifest = z.object({
  v,
  rows: z.array(
    z.object({
      rows: z.array(z.int()),
      workflowId: text,
      digest: text,
      failedBefore: z.boolean().optional(),
    }),
  ),
});

/** Each as JSON text, since most are never parsed by whoever reads the chunk. */
export const batchCommands = z.object({ v, commands: z.array(text) });

export const batchWarnings = z.object({
  v,
  count: z.int(),
  first: z.array(z.object({ row: z.int().optional(), column: text.optional(), message: text })),
});

/** Written once every row of a chunk has been released. `refusals` is by workflow ID. */
export const batchResult = z.object({ v, counts, refusals: z.record(text, text) });
