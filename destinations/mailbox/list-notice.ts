// A mailing list, such as accounts@, takes a mail from its server and only then refuses or holds it.
import { anyOf } from '../../protocol/any-of';
import type { Verdict } from '../../protocol/journal';
import { findAddresses } from './addresses';
import { splitLines } from './notice-entries';

/** The addresses from which list managers write, made from the list's own. */
const MANAGER = /^owner-|-(owner|admin|bounces|request)(?=@)/i;
const REJECTED = /\b(message|mail|post(ing)?) (was|has been) (automatically )?rejected|rejected by the list/i;
const HELD = /\b(held|await\w*|moderat\w+|approval)\b/i;
const NOT_ALLOWED = anyOf(
  /\bnot (a (member|subscriber) of|subscribed to|(allowed|permitted) to post)\b/,
  /\bonly (members|subscribers) (may|can) post\b/,
);

/** A mail that waits for the moderator may still arrive, whatever the reason given. */
export function readListNotice(from: string, text: string): Verdict[] {
  if (!MANAGER.test(from)) return [];
  const detail = splitLines(text).join(' ').replace(/ +/g, ' ').trim();
  const isRejected = REJECTED.test(detail);
  if (!/\blist\b/i.test(detail) || !(isRejected || HELD.test(detail) || NOT_ALLOWED.test(detail))) return [];
  const [named] = findAddresses(/\blist <[^<>]{1,254}>/i.exec(detail)?.[0]);
  const recipient = named ?? from.replace(MANAGER, '');
  return !isRejected && HELD.test(detail)
    ? [{ status: 'deferred', recipient, detail }]
    : [{ status: 'bounced', recipient, detail, cause: 'sender-refused' }];
}
