import { z } from 'zod';
import { count, timeoutSetting } from '../config/numbers';
import { subjectsSetting } from '../config/subjects';
import { duration, parseDuration, positiveDuration, SECOND } from '../protocol/duration';

export const dedupeClause = z.strictObject({
  window: positiveDuration.describe('For this long, the destination drops a repeat that has the same key.'),
});

export const lookupClause = z.strictObject({
  settle: duration
    .prefault('1m')
    .describe('A document can be found at the latest this long after it was sent.'),
  provesAbsence: z
    .boolean()
    .default(false)
    .describe('A document that is not found by then never arrived, so it may be sent again.'),
});

export const withdrawClause = z.strictObject({
  limits: z
    .string()
    .max(300)
    .optional()
    .describe('Tells reviewers when a withdrawal works, in at most 300 characters.'),
  /** Stated apart from the send's, since few APIs honour a key on a DELETE. */
  dedupe: z
    .strictObject({
      window: positiveDuration.describe('For this long, a withdrawal can safely be repeated.'),
    })
    .optional(),
});

export const contractSettings = z.strictObject({
  version: z
    .string()
    .min(1)
    .max(64)
    .default('unversioned')
    .describe('A label of at most 64 characters, which receipts keep.'),
  dedupe: dedupeClause.optional(),
  lookup: lookupClause.optional().describe('States that a document can be found by its key.'),
  withdraw: withdrawClause.optional().describe('States that a document can be taken back.'),
  clockSkew: duration
    .prefault('0s')
    .describe('How far the clocks may differ. It shortens the window and lengthens `settle`.'),
  notes: z.string().optional().describe('A text for reviewers.'),
});

/** A clause that this kind of destination cannot keep, whatever the operator states. */
export const neverClause = (why: string): z.ZodOptional<z.ZodNever> =>
  z.never({ error: `cannot be promised, since ${why}; remove it` }).optional();

/** For a folder, here or on a server. */
export const folderContract = contractSettings.extend({
  dedupe: neverClause('a file carries no key; if files stay where they are put, state "lookup" instead'),
  withdraw: withdrawClause
    .extend({ dedupe: neverClause('a file that is gone may have been taken') })
    .optional(),
});

export const mailContract = contractSettings.extend({
  withdraw: neverClause('an e-mail cannot be taken back'),
});

/** One value, or a list of them. */
export const oneOrMore = <Item extends z.ZodType>(item: Item): z.ZodType<z.output<Item>[]> =>
  z.preprocess(
    (value) => (Array.isArray(value) ? value : [value]),
    z.array(item).min(1, 'must not be empty'),
  );

export const webhookSecret = z
  .string()
  .refine(
    (secret) => /^whsec_.{16}/.test(secret) && z.base64().safeParse(secret.slice('whsec_'.length)).success,
    'must be "whsec_" and base64; make one with: echo whsec_$(openssl rand -base64 32)',
  );

/** Long enough for a relay's first try at each recipient, and a reading of the mailbox. */
export const reportWait = duration
  .prefault('10m')
  .describe('How long a lost reply waits for a report before its review begins.');

export const readingInterval = positiveDuration.refine((ms) => ms >= SECOND, 'must be at least 1s');

/** Settings with such a name may change while a send is in doubt, so that a password can be rotated. */
export const CREDENTIAL_NAME = /auth|cookie|token|secret|key|signature|password/i;

const RATE_ADVICE = 'must be requests a second, such as 5, or a count and a period, such as 100/m or 20/10s';

/** Requests a second. */
const rate = z.union([z.number(), z.string()], { error: RATE_ADVICE }).transform((value, context) => {
  const [, amount, period = 's'] = /^(\d+(?:\.\d+)?)(?: ?\/ ?(\S+))?$/.exec(String(value)) ?? [];
  const periodMs = parseDuration(/^\d/.test(period) ? period : `1${period}`);
  const perSecond = periodMs ? (Number(amount) * SECOND) / periodMs : 0;
  if (!(perSecond > 0)) context.addIssue({ code: 'custom', message: RATE_ADVICE });
  return perSecond;
});

export const approvalSetting = z
  .literal('required', 'must be "required", or be left out')
  .optional()
  .describe('With `required`, every step waits for an approval.');

/** What every destination has. A type extends it with its own. */
export const commonSettings = z.strictObject({
  type: z.string().describe('One of the types below.'),
  timeout: timeoutSetting.prefault('30s').describe('The time limit of one call, at most `30m`.'),
  retry: z
    .strictObject({
      attempts: count
        .default(8)
        .describe(
          'After this many tries a step is blocked or, if its send is in doubt, looked up or reviewed.',
        ),
      initial: positiveDuration
        .prefault('1s')
        .describe('The first wait between tries. It doubles each time, with jitter.'),
      max: positiveDuration
        .prefault('5m')
        .describe(
          "The longest wait between tries. A blocked step's wait starts here and grows to 12 times as long.",
        ),
      giveUpAfter: positiveDuration
        .optional()
        .describe('A step fails once it has been blocked for this long. By default it never does.'),
    })
    .prefault({}),
  subjects: subjectsSetting,
  approval: approvalSetting,
  concurrency: count.optional().describe('How many calls each worker makes at once. The default is 116.'),
  rate: rate
    .optional()
    .describe(
      'Limits the calls of all workers together, such as `5` a second or `100/m`. Short bursts are allowed.',
    ),
  contract: contractSettings.optional(),
});
export type CommonSettings = z.output<typeof commonSettings>;
