import { z } from 'zod';
import type { ReportStatus } from '../../protocol/reports';
import type { EventRequest, IncomingReport } from '../adapter';
import { parseEvent } from '../events';
import { KEY_TAG } from '../mail/provider';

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
const emailEvent = z.object({
  data: z.object({
    email_id: z.string(),
    to: z.array(z.string()).max(100),
    tags: z.record(z.string(), z.unknown()).nullish().catch(undefined),
    bounce: said,
    failed: said,
    suppressed: said,
  }),
});

/** None for an event of another kind, or about a mail that something else sent through the account. */
export function readReports(request: EventRequest): IncomingReport[] {
  const status = STATUSES.get(parseEvent(z.object({ type: z.string() }), request).type);
  if (!status) return [];
  const { email_id: reference, to, tags, bounce, failed, suppressed } = parseEvent(emailEvent, request).data;
  const effectKey = tags?.[KEY_TAG];
  if (typeof effectKey !== 'string') return [];
  const detail = bounce?.message ?? failed?.reason ?? (suppressed && `Suppressed: ${suppressed.message}`);
  // A bounce that lists several recipients does not say whose it is.
  const named = to.length === 1 || status === 'accepted' || failed ? to : [undefined];
  return named.map((address) => ({
    effectKey,
    status,
    recipient: address?.replace(/^.*<|>$/g, ''),
    reference,
    detail,
  }));
}
