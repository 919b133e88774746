// What a mail says about an earlier one. Anyone can send it, so nothing here trusts its size or its form.
import PostalMime, { type Email } from 'postal-mime';
import type { ReportStatus } from '../../protocol/reports';

/** A report's own parts and the returned headers come first, so the rest of a long mail is not fetched. */
export const MAX_MAIL_BYTES = 256 * 1024;
const MAX_RECIPIENTS = 100;
const MAX_LINE_CHARACTERS = 1000;
const MAX_NOTICE_CHARACTERS = 20_000;
const PARSING = { forceRfc822Attachments: true, maxNestingDepth: 10, maxPartCount: 100 };

export interface RecipientResult {
  status: ReportStatus;
  recipient?: string;
  aliases?: string[];
  detail?: string;
}

export interface MailedReport {
  results: RecipientResult[];
  /** The part of it that tells which mail it is about. */
  about: string;
}

/** RFC 3464's actions. `relayed` and `expanded` say only that a server passed it on. */
const ACTIONS = new Map<string | undefined, ReportStatus>([
  ['failed', 'bounced'],
  ['failure', 'bounced'],
  ['expired', 'bounced'],
  ['delayed', 'deferred'],
  ['delivered', 'delivered'],
  ['deliverable', 'accepted'],
  ['relayed', 'accepted'],
  ['expanded', 'accepted'],
]);
const ADDRESS = /[^\s<>()[\]"',;:]{1,64}@[\p{L}\d][\p{L}\d.-]{0,250}[\p{L}\d]/gu;
const DAEMON = /^(mail(er)?[-_. ]?daemon|post_?master)\b|mail delivery (sub)?system/i;
const DELAY =
  /\bdelay(ed)?\b|^warning\b|will (keep trying|continue|be retried|retry)|not yet been delivered|warning (message )?only/i;
const FAILURE =
  /undeliver|not be delivered|(n't|not|unable to) (able to )?deliver|fail|returned mail|rejected|error|unknown|not found/i;
const RETURNED_HEADER = /^[> ]*(received|return-path|message-id|dkim-signature):/im;

const addressesIn = (text = ''): string[] => text.match(ADDRESS)?.slice(0, MAX_RECIPIENTS) ?? [];
const readHeader = ({ headers }: Email, name: string): string | undefined =>
  headers.find(({ key }) => key === name)?.value;

const isFromDaemon = ({ from }: Email): boolean =>
  [from?.address, from?.name].some((name) => DAEMON.test(name ?? ''));

function readPart({ attachments }: Email, type: RegExp): string | undefined {
  const part = attachments.find(({ mimeType }) => type.test(mimeType));
  return part && Buffer.from(part.content as ArrayBuffer).toString();
}

/** Some servers leave out the empty line between two recipients, so a field that repeats begins the next. */
function parseGroups(fields: string): Map<string, string>[] {
  const groups = [new Map<string, string>()];
  for (const line of fields.replace(/\r?\n[ \t]+(?=\S)/g, ' ').split(/\r?\n/)) {
    const [, name = '', value = ''] = /^([\w-]+) ?:(.*)/.exec(line.slice(0, MAX_LINE_CHARACTERS)) ?? [];
    const key = name.toLowerCase();
    const last = groups.at(-1);
    const repeats = last?.has(key) && /^(action|(final|original)-recipient)$/.test(key);
    if (repeats || (!line.trim() && last?.has('action'))) groups.push(new Map());
    if (key) groups.at(-1)?.set(key, value.trim());
  }
  return groups;
}

function statusResults(fields: string): RecipientResult[] {
  return parseGroups(fields).flatMap((group) => {
    const status = ACTIONS.get(/^\w+/.exec(group.get('action')?.toLowerCase() ?? '')?.[0]);
    const [recipient, ...aliases] = ['original-recipient', 'final-recipient'].flatMap((name) =>
      addressesIn(group.get(name)),
    );
    const code = group.get('status') ?? '';
    const said = group.get('diagnostic-code')?.replace(/^[\w-]+; */, '') ?? '';
    return status
      ? { status, recipient, aliases, detail: said.includes(code) ? said : `${code} ${said}` }
      : [];
  });
}

/** A mail system's notice in its own words. It can say that a mail did not arrive, and never that one did. */
function noticeResults(mail: Email, notice: string): RecipientResult[] {
  const failed = addressesIn(readHeader(mail, 'x-failed-recipients')?.slice(0, MAX_NOTICE_CHARACTERS));
  const subject = mail.subject?.slice(0, MAX_LINE_CHARACTERS) ?? '';
  if (
    !failed.length &&
    !(isFromDaemon(mail) && [DELAY, FAILURE].some((sign) => sign.test(`${subject}\n${notice}`)))
  )
    return [];
  const status = !failed.length && DELAY.test(`${subject}\n${notice}`) ? 'deferred' : 'bounced';
  const detail = /\b[45]\d\d[ -].{0,200}/.exec(notice)?.[0] ?? subject;
  if (failed.length) return failed.map((recipient) => ({ status, recipient, detail }));
  return [{ status, aliases: addressesIn(notice), detail }];
}

/** RFC 5965. Its other types, such as a failed DMARC check, are no complaint. */
function complaintResults(fields: string): RecipientResult[] {
  const [group] = parseGroups(fields);
  if (!/^(abuse|fraud|other)/i.test(group?.get('feedback-type') ?? '')) return [];
  return [{ status: 'complained', recipient: addressesIn(group?.get('original-rcpt-to'))[0] }];
}

const buildReport = (results: RecipientResult[], about: string): MailedReport | undefined =>
  results.length ? { results: results.slice(0, MAX_RECIPIENTS), about } : undefined;

/** Nothing for a reply, an auto-reply, a read receipt, a forwarded bounce, or a mail that cannot be parsed. */
export async function readReport(whole: Uint8Array): Promise<MailedReport | undefined> {
  const source = whole.subarray(0, MAX_MAIL_BYTES);
  const mail = await PostalMime.parse(source, PARSING).catch(() => undefined);
  if (!mail) return undefined;
  const text = mail.text ?? mail.html ?? '';
  const fields = readPart(mail, /^message\/(global-)?delivery-status$/);
  const feedback = readPart(mail, /^message\/feedback-report$/);
  // Only its headers: the returned mail may be someone's forward of ours.
  const returned = readPart(mail, /^(message\/(rfc822|global(-headers)?)|text\/rfc822-headers)$/)
    ?.trimStart()
    .split(/\r?\n\r?\n/)[0];
  const envelope = /^original-envelope-id:.*/im.exec(fields ?? '')?.[0];
  const about = [envelope, returned ?? `${text}\n${mail.inReplyTo}`].join('\n');
  if (feedback) return buildReport(complaintResults(feedback), about);
  const [notice = ''] = text.slice(0, MAX_NOTICE_CHARACTERS).split(RETURNED_HEADER);
  const stated = statusResults(fields ?? '').map((said) =>
    said.recipient ? said : { ...said, aliases: addressesIn(notice) },
  );
  if (stated.length) return buildReport(stated, about);

  // Gateways wrap a report in another mail, or break its parts. Its fields are then believed only where they say no.
  const raw = isFromDaemon(mail) ? Buffer.from(source).toString() : '';
  const buried = statusResults(raw).filter(({ status }) => status === 'bounced' || status === 'deferred');
  return buildReport(buried, raw) ?? buildReport(noticeResults(mail, notice), about);
}
