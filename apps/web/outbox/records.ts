// What the browser keeps in IndexedDB, once it is unsealed. A later release must read these as they are: add a version, never a
// changed meaning. They borrow no schema from the protocol, whose rules may tighten.

import { bytesToHex, randomBytes } from '@noble/ciphers/utils.js';
import { z } from 'zod';
import { ACTIONS } from '../../../protocol/action-table';

const object = z.record(z.string(), z.unknown());
const instant = z.iso.datetime();

const deliverySchema = z.looseObject({
  id: z.string().optional(),
  destination: z.string(),
  after: z.array(z.string()).optional(),
  fallbackFor: z.string().optional(),
  fallbackWithin: z.string().optional(),
  params: object.optional(),
  files: z.array(z.string()).optional(),
});

/** A draft names a step's files by `id`, since their names change as one types. The document's is `document`. */
const draftDeliverySchema = deliverySchema.extend({ fileIds: z.array(z.string()).optional() });
export type DraftDelivery = z.output<typeof draftDeliverySchema>;

const documentSchema = z.looseObject({
  template: z.string().optional(),
  data: object.optional(),
  upload: z.string().optional(),
  from: z.string().optional(),
  about: z.record(z.string(), z.string().optional()).optional(),
  filename: z.string().optional(),
});

const attachmentSchema = documentSchema.extend({ fromFile: z.string().optional() });
/** A chosen file is in the draft at once, and gets its `upload` or its `failure` later. */
const draftAttachmentSchema = attachmentSchema.extend({
  id: z.string(),
  bytes: z.number().optional(),
  failure: z.string().optional(),
});
export type DraftAttachment = z.output<typeof draftAttachmentSchema>;

/** The body of `POST /v1/deliveries`. Loose, so that it is sent again exactly as it was saved. */
const savedRequestSchema = z.looseObject({
  document: documentSchema,
  attachments: z.array(attachmentSchema).optional(),
  deliveries: z.array(deliverySchema),
  corrects: z.string().optional(),
  deadline: z.string().optional(),
  notBefore: z.string().optional(),
  approval: z.boolean().optional(),
  metadata: object.optional(),
});
export type SavedRequest = z.output<typeof savedRequestSchema>;

const owned = z.object({
  v: z.literal(1),
  /** The session's `id`. Under anyone else a key would name another intent. */
  caller: z.string(),
  savedAt: instant,
});

const endingSchema = z.object({
  is: z.enum(['applied', 'refused', 'conflict', 'expired']),
  reason: z.string().optional(),
  problems: z.array(z.object({ field: z.string(), message: z.string() })).optional(),
});
/** Why nothing more is sent. */
export type Ending = z.output<typeof endingSchema>;

const queued = owned.extend({
  key: z.string(),
  /** After this a repeat could no longer be told from a new request, so none is sent. */
  expiresAt: instant,
  /** Counted before each send, so that a page which dies leaves word of it. */
  tries: z.int(),
  lastTryAt: instant.optional(),
  /** Why the last try settled nothing. */
  trouble: z.string().optional(),
  ending: endingSchema.optional(),
});

const requestEntrySchema = queued.extend({
  kind: z.literal('request'),
  formId: z.string(),
  request: savedRequestSchema,
  /** It replaced a refused request under this key, so finding the key would not prove which was recorded. */
  revised: z.boolean().optional(),
  /** It fixes an address. A colleague derives the same key, so finding that would prove nothing either. */
  isFix: z.boolean().optional(),
  /** What has not yet gone of the delivery that it corrects is cancelled first. */
  stopsOriginal: z.boolean().optional(),
});
export type RequestEntry = z.output<typeof requestEntrySchema>;

const actionEntrySchema = queued.extend({
  kind: z.literal('action'),
  workflowId: z.string(),
  /** Names the delivery to the person. */
  title: z.string(),
  label: z.string(),
  action: z.looseObject({ action: z.enum(ACTIONS), step: z.string().optional() }),
});
export type ActionEntry = z.output<typeof actionEntrySchema>;

export const entrySchema = z.discriminatedUnion('kind', [
  requestEntrySchema,
  actionEntrySchema,
  /** All that stays of a request once the server has it. */
  owned.extend({ kind: z.literal('receipt'), key: z.string(), workflowId: z.string() }),
]);
export type Entry = z.output<typeof entrySchema>;
export type QueuedEntry = RequestEntry | ActionEntry;

const draftSchema = savedRequestSchema.extend({
  /** The name of the chosen PDF, which is used unless another is typed. */
  uploadName: z.string().optional(),
  /** The time to send it, as it was typed. */
  schedule: z.object({ local: z.string(), zone: z.string() }).optional(),
  /** What was typed for other templates, and for destinations that were unticked. Neither is sent. */
  otherDocuments: z.array(documentSchema).optional(),
  otherDeliveries: z.array(draftDeliverySchema).optional(),
  attachments: z.array(draftAttachmentSchema).optional(),
  deliveries: z.array(draftDeliverySchema),
  /** Of the document that it copies, whose messages it can use. */
  originalTemplate: z.string().optional(),
  /** The rest of the delivery that it corrects should still go. */
  keepsOriginal: z.boolean().optional(),
  /** All that a fix has: the new address for each that was missed. */
  addresses: z.record(z.string(), z.string()).optional(),
});
/** It has the shape of a request, and holds whatever has been typed so far. */
export type Draft = z.output<typeof draftSchema>;

export const formSchema = owned.extend({
  id: z.string(),
  /** As typed so far. It goes when the receipt comes. */
  draft: draftSchema.optional(),
  /** New at each change of the draft, so that a tab can tell whether the form holds what it shows. */
  revision: z.string().optional(),
  /** The `id` of the first form, if two tabs made this one of it. */
  copyOf: z.string().optional(),
  /** Made at the first confirmation, and never changed. */
  key: z.string().optional(),
  /** Where the key waits once its refused request has been removed, and the form is a draft again. */
  refusedKey: z.string().optional(),
});
export type Form = z.output<typeof formSchema>;

/** A chosen file, kept for the preview and in case its upload expires before the request is recorded. */
export const fileSchema = owned.extend({
  digest: z.string(),
  content: z.instanceof(Blob),
  type: z.string().optional(),
});
export type SavedFile = z.output<typeof fileSchema>;

export const isPending = (entry: Entry): entry is QueuedEntry => entry.kind !== 'receipt' && !entry.ending;

/** `randomUUID` exists only on HTTPS and localhost. */
export const randomId = (): string => bytesToHex(randomBytes(16));
