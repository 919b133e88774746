// The fields of a delivery status part (RFC 3464) and of a feedback report (RFC 5965).
import type { Verdict } from '../../protocol/journal';
import type { ReportStatus } from '../../protocol/reports';
import { findAddresses, MAX_LINE_CHARACTERS } from './addresses';

/** `relayed` and `expanded` say only that a server passed it on. */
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

export function readStatusFields(fields: string): Verdict[] {
  return parseGroups(fields).flatMap((group) => {
    const status = ACTIONS.get(/^\w+/.exec(group.get('action')?.toLowerCase() ?? '')?.[0]);
    if (!status) return [];
    const [recipient, ...aliases] = ['final-recipient', 'original-recipient'].flatMap((name) =>
      findAddresses(group.get(name)),
    );
    const code = group.get('status') ?? '';
    const said = group.get('diagnostic-code')?.replace(/^[\w-]+; */, '') ?? '';
    return { status, recipient, aliases, detail: said.includes(code) ? said : `${code} ${said}` };
  });
}

/** Its other types, such as a failed DMARC check, are no complaint. */
export function readFeedbackFields(fields: string): Verdict[] {
  if (!/^feedback-type: *(abuse|fraud|other)/im.test(fields)) return [];
  const recipients = findAddresses(fields.match(/^original-rcpt-to:.*/gim)?.join(' '));
  return (recipients.length ? recipients : [undefined]).map((recipient) => ({
    status: 'complained',
    recipient,
  }));
}
