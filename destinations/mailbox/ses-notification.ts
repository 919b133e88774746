// Amazon SES can mail its notifications, as JSON. Like any report with no status part, one cannot prove a delivery.
import { z } from 'zod';
import type { Verdict } from '../../protocol/journal';

const text = z.string().optional();
const recipients = z.array(z.object({ emailAddress: z.string(), status: text, diagnosticCode: text }));
const notification = z.object({
  bounce: z.object({ bounceType: z.string(), bouncedRecipients: recipients }).optional(),
  complaint: z.object({ complainedRecipients: recipients }).optional(),
});

/** A long line is broken with "!", and a footer follows the last brace. */
function parseObject(json: string): { Message?: unknown } | undefined {
  try {
    return JSON.parse(json.slice(0, json.lastIndexOf('}') + 1).replace(/!\r?\n ?/g, ''));
  } catch {
    return undefined;
  }
}

export function readSesNotification(body: string): Verdict[] {
  const outer = body.startsWith('{') ? parseObject(body) : undefined;
  const inner = typeof outer?.Message === 'string' ? parseObject(outer.Message) : outer;
  const { bounce, complaint } = notification.safeParse(inner).data ?? {};
  if (complaint)
    return complaint.complainedRecipients.map(({ emailAddress }) => ({
      status: 'complained',
      recipient: emailAddress,
    }));
  // One that is not permanent and has no code may be an auto-reply.
  return (bounce?.bouncedRecipients ?? [])
    .filter(({ status }) => status || bounce?.bounceType === 'Permanent')
    .map(({ emailAddress, status, diagnosticCode }) => ({
      status: 'bounced',
      recipient: emailAddress,
      detail: diagnosticCode?.replace(/^smtp; */, '') ?? status,
    }));
}
