// What a mail says about an earlier one. Anyone can send it, so nothing here trusts its size or its form.
import { decodeHTML } from 'entities';
import PostalMime, { type Email } from 'postal-mime';
import { readSeverity } from '../../protocol/bounce-causes';
import type { Verdict } from '../../protocol/journal';
import { findAddresses, MAX_LINE_CHARACTERS, MAX_RECIPIENTS } from './addresses';
import { readListNotice } from './list-notice';
import { type Notice, readNotice, saysNotDelivered } from './notice';
import { MAX_NOTICE_CHARACTERS, splitLines } from './notice-entries';
import { NOT_DELIVERED } from './notice-words';
import { readSesNotification } from './ses-notification';
import { readFeedbackFields, readStatusFields } from './status-fields';

/** A report's own parts and the returned headers come first, so the rest of a long mail is not fetched. */
export const MAX_MAIL_BYTES = 256 * 1024;
const PARSING = { forceRfc822Attachments: true, maxNestingDepth: 10, maxPartCount: 100 };

export interface MailedReport {
  results: Verdict[];
  /** The part of it that tells which mail it is about. */
  about: string;
  /** A person passed it on, and may have changed it. */
  isForwarded?: boolean;
}

const DAEMON = /\b(mail(er)?[-_. ]?daemon|post_?master)\b|mail[ .]delivery[ .](sub)?system/i;
const ROBOT = /^(no[-_.]?reply|do[-_.]?not[-_.]?reply|bounces?|mailer)\b|\b(mail|system) ?administrator/i;
const AUTO_REPLY =
  /^(auto(matic|matische)?[- ]?(reply|respons|antwort)|out of (the )?office|abwesen|away\b)/i;
const FORWARD = /^\[?(fwd?|wg|tr|rv|enc|doorst) ?:/i;
const QUOTED_SENDER = /^[> *]{0,20}(from|von|de|da|van) ?:.{0,200}/gim;
const ATTACHED_MAIL = /^(message\/(rfc822|global(-headers)?)|text\/rfc822-headers)$/;

const parseMail = (source: Uint8Array | string): Promise<Email | undefined> =>
  PostalMime.parse(source, PARSING).catch(() => undefined);

const readHeader = ({ headers }: Email, name: string): string | undefined =>
  headers.find(({ key }) => key === name)?.value.slice(0, MAX_NOTICE_CHARACTERS);

const isFrom = ({ from }: Email, sign: RegExp): boolean =>
  [from?.address, from?.name].some((name) => sign.test(name ?? ''));

function readPart({ attachments }: Email, type: RegExp): string | undefined {
  const part = attachments.find(({ mimeType }) => type.test(mimeType));
  return part && Buffer.from(part.content as ArrayBuffer).toString();
}

/** With no semicolon before its charset, a text is taken for an attachment of an unknown type. */
const readText = (mail: Email): string =>
  readPart(mail, /^text\/plain\s/) ??
  mail.text ??
  decodeHTML(
    (mail.html ?? '').replace(/<\/?([a-z][a-z\d]{0,20})(?:[\s/][^<>]*)?>/gi, (_, name: string) =>
      /^(br|p|div|tr|li|h\d)$/i.test(name) ? '\n' : ' ',
    ),
  );

const toNotice = (mail: Email, text: string): Notice => ({
  subject: mail.subject?.slice(0, MAX_LINE_CHARACTERS) ?? '',
  text,
  failed: findAddresses(readHeader(mail, 'x-failed-recipients')),
  bystanders: ['from', 'to'].flatMap((name) => findAddresses(readHeader(mail, name)?.toLowerCase())),
});

/** An auto-reply may say anything, so an unknown sender also needs a server's code or a bounce's subject. */
function isMailSystem(mail: Email, notice: Notice): boolean {
  if (notice.failed?.length || isFrom(mail, DAEMON)) return true;
  if (AUTO_REPLY.test(notice.subject) || !saysNotDelivered(notice)) return false;
  const isAutomatic =
    /^auto/i.test(readHeader(mail, 'auto-submitted') ?? '') || readHeader(mail, 'return-path') === '<>';
  const words = splitLines(notice.text).join(' ');
  const hasCode = readSeverity(words) && /\b[45]\.\d\.\d|\b5[05]\d[ -]\D/.test(words);
  // After a colon, the subject may repeat ours.
  const [title = ''] = notice.subject.split(':');
  const isRobot = !mail.from?.address || isFrom(mail, ROBOT);
  return Boolean((isRobot && words.includes('@')) || (isAutomatic && (hasCode || NOT_DELIVERED.test(title))));
}

/** Fields outside a status part are believed only where they say no. */
const readLooseFields = (text: string): Verdict[] =>
  readStatusFields(text).filter(({ status }) => status === 'bounced' || status === 'deferred');

/** A report that names nobody is about whomever the returned mail went to, if that is one person. */
function addAddressee(result: Verdict, returned: string): Verdict {
  if (result.recipient || result.unclear) return result;
  const lines = returned.replace(/\r?\n[ \t]+/g, ' ').match(/^(to|cc):.*/gim);
  const aliases = findAddresses(lines?.join(' ').slice(0, MAX_NOTICE_CHARACTERS));
  return aliases.length === 1 ? { ...result, aliases } : result;
}

function readDirect(mail: Email, source: Uint8Array | string): MailedReport | undefined {
  const text = readText(mail);
  const fields = readPart(mail, /^message\/(global-)?delivery-status$/) ?? '';
  const feedback = readPart(mail, /^message\/feedback-report$/);
  // Only its headers: the returned mail may be someone's forward of ours.
  const returned = readPart(mail, ATTACHED_MAIL)
    ?.trimStart()
    .split(/\r?\n\r?\n/)[0];
  const envelope = /^original-envelope-id:.*/im.exec(fields)?.[0];
  const about = [
    envelope,
    returned ?? `${text}\n${mail.inReplyTo ?? mail.references?.split(/\s/).at(-1)}`,
  ].join('\n');
  const report = (results: Verdict[], where = about): MailedReport | undefined =>
    results.length
      ? {
          results: results.slice(0, MAX_RECIPIENTS).map((result) => addAddressee(result, returned ?? text)),
          about: where,
        }
      : undefined;
  if (feedback) return report(readFeedbackFields(feedback));

  const notice = toNotice(mail, text);
  const stated = readStatusFields(fields);
  if (stated.length === 1 && !stated[0]?.recipient) {
    // Only its words say whom it means.
    const [first, ...others] = readNotice(notice);
    const whose =
      others.length || first?.unclear ? { unclear: true as const } : { recipient: first?.recipient };
    return report(stated.map((said) => ({ ...said, ...whose })));
  }
  if (stated.length) return report(stated);
  // Outlook.com's complaints are the mail itself, with one header more.
  const [complainer] = findAddresses(/^x-hmxmroriginalrecipient:.{0,300}/im.exec(returned ?? '')?.[0]);
  if (complainer && /^complaint/i.test(notice.subject))
    return report([{ status: 'complained', recipient: complainer }]);
  if (!isMailSystem(mail, notice))
    return report(readSesNotification(text)) ?? report(readListNotice(mail.from?.address ?? '', text));

  // Gateways wrap a report in another mail, or break its parts.
  const raw = Buffer.from(source).toString();
  const loose = readLooseFields(text).filter(({ recipient }) => recipient);
  return report(loose, `${about}\n${raw}`) ?? report(readLooseFields(raw), raw) ?? report(readNotice(notice));
}

/** The bounce that a person attached, or quoted under its sender's name. */
async function readForwarded(mail: Email): Promise<MailedReport | undefined> {
  const attached = readPart(mail, /^message\/(rfc822|global)$/);
  const inner = attached ? await parseMail(attached) : undefined;
  const report = attached && inner && readDirect(inner, attached);
  if (report) return report;
  const text = readText(mail);
  const sender = [...text.matchAll(QUOTED_SENDER)].find(([line]) => DAEMON.test(line) || ROBOT.test(line));
  if (!sender) return undefined;
  const quoted = text.slice(sender.index).replace(/^[> ]+/gm, '');
  const [head = ''] = quoted.split(/\n\r?\n/, 1);
  const notice = {
    subject: /^(subject|betreff|objet) ?: *(.{0,200})/im.exec(head)?.[2] ?? '',
    text: quoted.slice(head.length),
    bystanders: findAddresses(head.slice(0, MAX_NOTICE_CHARACTERS).toLowerCase()),
  };
  const loose = readLooseFields(notice.text);
  const results = loose.length || !saysNotDelivered(notice) ? loose : readNotice(notice);
  return { results, about: `${notice.text}\n${readPart(mail, ATTACHED_MAIL)}` };
}

/** Nothing for a reply, an auto-reply, a read receipt, or a mail that cannot be parsed. */
export async function readReport(whole: Uint8Array): Promise<MailedReport | undefined> {
  const source = whole.subarray(0, MAX_MAIL_BYTES);
  const mail = await parseMail(source);
  if (!mail) return undefined;
  const direct = readDirect(mail, source);
  const isReport = /^multipart\/report/i.test(readHeader(mail, 'content-type') ?? '');
  if (direct && (isReport || !FORWARD.test(mail.subject ?? ''))) return direct;
  const { results = [], about = '' } = (await readForwarded(mail)) ?? direct ?? {};
  const bounces = results.filter(({ status }) => status === 'bounced').slice(0, MAX_RECIPIENTS);
  return bounces.length ? { results: bounces, about, isForwarded: true } : undefined;
}
