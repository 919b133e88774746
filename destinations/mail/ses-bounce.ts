// A bounce in Amazon SES's terms, which Resend passes on as they are.
import { type BounceCause, readCause, readSeverity } from '../../protocol/bounce-causes';
import type { Verdict } from '../../protocol/journal';

const SUBTYPES = new Map<unknown, BounceCause>([
  ['MailboxFull', 'mailbox-full'],
  ['MessageTooLarge', 'too-large'],
  ['ContentRejected', 'content-refused'],
  ['AttachmentRejected', 'content-refused'],
]);

/** SES reports a transient bounce only once it has stopped trying. */
export function readSesBounce(type: string | undefined, subType = '', detail?: string): Verdict {
  const stated = /suppress/i.test(subType) ? 'suppressed' : SUBTYPES.get(subType);
  const isPassing = type === 'Transient' || type === 'Temporary';
  const isCertain = !type || type === 'Permanent' || stated || readSeverity(detail ?? '');
  // An auto-reply comes as a transient bounce with no server's code. It shows only that the mail was passed on.
  if (!isCertain) return isPassing ? { status: 'accepted' } : { status: 'bounced', detail, unclear: true };
  const cause = stated ?? readCause(detail, isPassing);
  return {
    status: 'bounced',
    detail,
    cause: cause === 'unknown' && type === 'Permanent' ? 'no-mailbox' : cause,
  };
}
