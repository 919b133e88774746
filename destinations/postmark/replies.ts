// What Postmark's answer to a mail means. Its codes are at https://postmarkapp.com/developer/api/overview.
import { z } from 'zod';
import type { Outcome } from '../adapter';
import type { ReplyRule } from '../http/settings';
import { type Email, listRecipients } from '../mail/email';
import { blocked, unknown } from '../outcomes';

const INACTIVE = 406;
/** A bad field, inactive recipients, and a forbidden type of attachment. Postmark keeps adding codes about the account. */
const MAIL_ERRORS = [300, INACTIVE, 411];
const MAINTENANCE = 100;

export const REPLIES: ReplyRule[] = [
  { status: ['422'], field: 'ErrorCode', equals: MAIL_ERRORS, means: 'refused' },
  { status: ['422', '503'], field: 'ErrorCode', equals: [MAINTENANCE], means: 'try-later' },
  { status: ['400', '422'], means: 'blocked' },
];

export const INACTIVE_REPLY = 'inactive, after an earlier bounce or complaint';

const answer = z.object({ ErrorCode: z.number().catch(0), Message: z.string().catch('') });

/** Postmark takes a mail of which some recipients bounced before, and says so only in words. */
export function refine(outcome: Outcome, json: unknown, email: Email, ownFields: string[]): Outcome {
  const { ErrorCode = 0, Message = '' } = answer.safeParse(json).data ?? {};
  const recipients = listRecipients(email);
  const words = Message.toLowerCase()
    .split(/[\s<>,;:]+/)
    .map((word) => word.replace(/\.$/, ''));
  const named = recipients.filter((address) => words.includes(address.toLowerCase()));
  const isForSome = named.length > 0 && named.length < recipients.length;

  if (outcome.status === 'no-effect') {
    // It is not documented whether the others then get the mail.
    if (ErrorCode === INACTIVE && isForSome) return unknown(outcome.message);
    // A bad address in the config has the code of any other bad field.
    const [, field = ''] = /(?:Invalid|parsing) '(\w+)'/.exec(Message) ?? [];
    return ownFields.includes(field) ? blocked(outcome.message) : outcome;
  }
  if (outcome.status !== 'accepted') return outcome;
  if (json === undefined && recipients.length > 1)
    return unknown('the reply was cut before it said whom Postmark left out');
  if (ErrorCode && ErrorCode !== INACTIVE)
    return unknown(`a success with the error ${ErrorCode}: ${Message}`);
  if (!ErrorCode && !/\bOK,? but\b|inactive/i.test(Message)) return outcome;
  const reply = /inactive/i.test(Message) ? INACTIVE_REPLY : Message;
  const details = named.length
    ? { refused: named.map((address) => ({ address, reply })) }
    : { reply: Message };
  return { ...outcome, partial: true, details };
}
