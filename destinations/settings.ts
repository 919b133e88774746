import { z } from 'zod';
import { count, timeoutSetting } from '../config/numbers';
import { subjectsSetting } from '../config/subjects';
import { duration, parseDuration, positiveDuration, SECOND } from '../protocol/duration';

export const dedupeClause = z.strictObject({ window: positiveDuration });

export const lookupClause = z.strictObject({
  settle: duration.prefault('1m'),
  provesAbsence: z.boolean().default(false),
});

export const withdrawClause = z.strictObject({
  limits: z.string().max(300).optional(),
  /** Stated apart from the send's, since few APIs honour a key on a DELETE. */
  dedupe: dedupeClause.optional(),
});

export const contractSettings = z.strictObject({
  version: z.string().min(1).max(64).default('unversioned'),
  dedupe: dedupeClause.optional(),
  lookup: lookupClause.optional(),
  withdraw: withdrawClause.optional(),
  clockSkew: duration.prefault('0s'),
  notes: z.string().optional(),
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
export const reportWait = duration.prefault('10m');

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

export const approvalSetting = z.literal('required', 'must be "required", or be left out').optional();

/** What every destination has. A type extends it with its own. */
export const commonSettings = z.strictObject({
  type: z.string(),
  timeout: timeoutSetting.prefault('30s'),
  retry: z
    .strictObject({
      attempts: count.default(8),
      initial: positiveDuration.prefault('1s'),
      max: positiveDuration.prefault('5m'),
      giveUpAfter: positiveDuration.optional(),
    })
    .prefault({}),
  subjects: subjectsSetting,
  approval: approvalSetting,
  concurrency: count.optional(),
  rate: rate.optional(),
  contract: contractSettings.optional(),
});
export type CommonSettings = z.output<typeof commonSettings>;
