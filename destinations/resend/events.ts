import { z } from 'zod';
import type { Verdict } from '../../protocol/journal';
import type { ReportStatus } from '../../protocol/reports';
import type { EventRequest, IncomingReport } from '../adapter';
import { optionalText, parseEvent } from '../events';
import { KEY_TAG } from '../mail/provider';
import { readSesBounce } from '../mail/ses-bounce';

/** Opens and clicks are left out: they would record what recipients do. */
const STATUSES = new Map<string, ReportStatus>([
  ['email.sent', 'accepted'],
  ['email.delivery_delayed', 'deferred'],
  ['email.delivered', 'delivered'],
  ['email.complained', 'complained'],
  ['email.bounced', 'bounced'],
  ['email.failed', 'bounced'],
  ['email.suppressed', 'bounced'],
]);

const said = z.object({ message: z.string().optional(), reason: z.string().optional() }).optional();
const bounceSchema = z.object({
  type: optionalText,
  subType: optionalText,
  message: optionalText,
  diagnosticCode: z.array(z.string().nullable()).or(z.string()).nullish().catch(undefined),
});
const emailEvent = z.object({
  data: z.object({
    email_id: z.string(),
    to: z.array(z.string()).max(100),
    tags: z.record(z.string(), z.unknown()).nullish().catch(undefined),
    bounce: bounceSchema.optional(),
    failed: said,
    suppressed: said,
  }),
});

function readBounce({ type, subType, message, diagnosticCode }: z.output<typeof bounceSchema>): Verdict {
  const reply = [diagnosticCode].flat().join(' ').trim();
  return readSesBounce(type, subType, reply.replace(/^smtp; */i, '') || message);
}

/** None for an event of another kind, or about a mail that something else sent through the account. */
export function readReports(request: EventRequest): IncomingReport[] {
  const status = STATUSES.get(parseEvent(z.object({ type: z.string() }), request).type);
  if (!status) return [];
  const { email_id: reference, to, tags, bounce, failed, suppressed } = parseEvent(emailEvent, request).data;
  const effectKey = tags?.[KEY_TAG];
  if (typeof effectKey !== 'string') return [];
  let verdict: Verdict = { status, detail: failed?.reason };
  if (suppressed) verdict = { status, detail: `Suppressed: ${suppressed.message}`, cause: 'suppressed' };
  // Resend never sent it, so no server has judged the address.
  else if (failed)
    verdict.cause = /quota|domain|api.key/i.test(failed.reason ?? '') ? 'sender-refused' : 'unknown';
  else if (bounce && status === 'bounced') verdict = readBounce(bounce);
  // A bounce that lists several recipients does not say whose it is.
  const named = to.length === 1 || status === 'accepted' || failed ? to : [undefined];
  return named.map((address) => ({
    ...verdict,
    effectKey,
    recipient: address?.replace(/^.*<|>$/g, ''),
    reference,
  }));
}
