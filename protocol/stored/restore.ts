// The records by which a store that has lost its latest writes is noticed, and then used again. Frozen like v1.ts.
import { z } from 'zod';
import * as v1 from './v1';
import * as v2 from './v2';

const v = z.literal(3);
const text = z.string();

/** `restores` names each restore that an operator has accepted, oldest first. */
export const checkpoint = z.object({ v, at: text, restores: z.array(text) });

/** In each journal entry but the first: a short hash of who wrote the one before it. */
export const link = z.object({ follows: text.optional() });

/** What Temporal last showed of a step that may have moved in the lost time. */
const lostStep = z.object({
  id: text,
  revision: z.int(),
  generation: z.int(),
  seal: z.object({ state: z.enum(['failed', 'cancelled', 'skipped']), reason: v1.reason }).optional(),
  /** With `document`, the digest of what the destination took. */
  receipt: z.object({ at: text, document: text, ...v1.proof }).optional(),
  reports: z.array(v2.report.extend({ at: text })).optional(),
  withdrawalGeneration: z.int().optional(),
});

/** `command` is the start of the command's digest. An express row has no `steps`: any may have been sent. */
export const lostDelivery = z.object({ v, command: text, steps: z.array(lostStep).optional() });
