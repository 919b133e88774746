import { z } from 'zod';
import { ACTIONS } from './action-table';
import { digest, label, name } from './fields';
import { digestOfJson } from './identity';
import { normaliseJson } from './json';
import { parseInput } from './problems';

export const MAX_NOTE_CHARACTERS = 2000;

const note = z
  .string()
  .max(MAX_NOTE_CHARACTERS, `must be at most ${MAX_NOTE_CHARACTERS} characters; link to the rest`)
  .regex(/\S/, 'must not be empty');
/** The workflow's details show a signal to copy; its blanks must not be recorded as a person's words. */
const filledIn = (text: z.ZodString): z.ZodString =>
  text.refine((value) => !/^<[A-Z ]+>$/.test(value), 'is still a placeholder; fill it in');
const words = filledIn(note);
const reference = filledIn(label);
const stepRevision = z.int().nonnegative();

/** Who, why, and under which key. */
export const signed = z.strictObject({ key: label, author: filledIn(label), reason: words.optional() });

const common = signed.extend({
  step: name.optional(),
  stepRevision: stepRevision.optional(),
  evidence: words.optional(),
});

export const actionSchema = z.discriminatedUnion(
  'action',
  [
    common.extend({ action: z.enum(['check-status', 'retry-safely', 'resume', 'cancel', 'withdraw']) }),
    common.extend({
      action: z.literal('attach-receipt'),
      stepRevision,
      artifactDigest: digest,
      evidence: words,
      reason: words,
      reference: reference.optional(),
    }),
    common.extend({ action: z.literal('authorize-duplicate'), stepRevision, residualRisk: words }),
    common.extend({
      action: z.literal('waive'),
      stepRevision,
      residualRisk: words,
      dependants: z.enum(['skip', 'run']).default('skip'),
    }),
    common.extend({ action: z.literal('link-duplicate'), reference, evidence: words }),
    common.extend({ action: z.literal('approve'), artifactDigest: digest }),
    common.extend({ action: z.literal('dismiss'), reason: words }),
  ],
  { error: `must be an object whose "action" is one of: ${ACTIONS.join(', ')}` },
);
export type ActionInput = z.input<typeof actionSchema>;
export type Action = z.output<typeof actionSchema>;
export type Approval = Extract<Action, { action: 'approve' }>;

export const parseAction = (input: unknown): Action =>
  parseInput('action', actionSchema, normaliseJson('action', input));

export const actionDigest = (action: Action): string => digestOfJson(action);

export const verdictSchema = z.object({
  /** `pending`: no worker has answered yet. Repeat the action with the same key. */
  status: z.enum(['applied', 'already-applied', 'pending', 'rejected', 'key-conflict']),
  reason: z.string().optional(),
});
export type Verdict = z.output<typeof verdictSchema>;
