// What Amazon SES says of a mail, whether SNS posts it or mails it.
import { z } from 'zod';
import type { Verdict } from '../../protocol/journal';
import { bareAddress } from '../../protocol/recipients';
import { optionalText as text } from '../events';
import { readSesBounce } from './ses-bounce';

const recipient = z.object({ emailAddress: z.string(), action: text, status: text, diagnosticCode: text });
const recipients = z.array(recipient);

export const sesEvent = z.object({
  /** A configuration set's events have the first, and an identity's notifications the second. */
  eventType: text,
  notificationType: text,
  mail: z
    .object({
      messageId: text,
      destination: z.array(z.string()).nullish(),
      headers: z.array(z.object({ name: text, value: text })).nullish(),
      tags: z.record(z.string(), z.array(z.string())).nullish().catch(undefined),
    })
    .optional(),
  bounce: z.object({ bounceType: z.string(), bounceSubType: text, bouncedRecipients: recipients }).nullish(),
  complaint: z
    .object({ complaintSubType: text, complaintFeedbackType: text, complainedRecipients: recipients })
    .nullish(),
  delivery: z.object({ recipients: z.array(z.string()), smtpResponse: text }).nullish(),
  deliveryDelay: z.object({ delayedRecipients: recipients }).nullish(),
  reject: z.object({ reason: text }).nullish(),
});
type SesEvent = z.output<typeof sesEvent>;

function quote({ status = '', diagnosticCode = '' }: z.output<typeof recipient>): string | undefined {
  const said = diagnosticCode.replace(/^smtp; */i, '');
  return (said.includes(status) ? said : `${status} ${said}`.trim()) || undefined;
}

function readComplaint({
  complaintSubType = '',
  complaintFeedbackType,
}: NonNullable<SesEvent['complaint']>): Verdict | undefined {
  // An earlier complaint put the address on a list, and this mail was never sent.
  if (/suppress/i.test(complaintSubType))
    return { status: 'bounced', cause: 'suppressed', detail: complaintSubType };
  const isComplaint = complaintFeedbackType !== 'not-spam' && complaintFeedbackType !== 'auth-failure';
  return isComplaint ? { status: 'complained' } : undefined;
}

/** None for an open, a click or a change of subscription. */
export function readSesEvent(event: SesEvent): Verdict[] {
  const { eventType, mail, bounce, complaint, delivery, deliveryDelay, reject } = event;
  const about = (address: string, verdict?: Verdict): Verdict[] =>
    verdict ? [{ ...verdict, recipient: bareAddress(address) }] : [];
  const delayed = (each: z.output<typeof recipient>): Verdict => ({
    status: 'deferred',
    detail: quote(each),
  });
  if (bounce)
    return bounce.bouncedRecipients.flatMap((each) =>
      about(
        each.emailAddress,
        each.action === 'delayed'
          ? delayed(each)
          : readSesBounce(bounce.bounceType, bounce.bounceSubType, quote(each)),
      ),
    );
  if (complaint)
    return complaint.complainedRecipients.flatMap((each) =>
      about(each.emailAddress, readComplaint(complaint)),
    );
  if (delivery)
    return delivery.recipients.flatMap((each) =>
      about(each, { status: 'delivered', detail: delivery.smtpResponse }),
    );
  if (deliveryDelay)
    return deliveryDelay.delayedRecipients.flatMap((each) => about(each.emailAddress, delayed(each)));
  // SES found a virus, and sent the mail to nobody.
  if (reject)
    return (mail?.destination ?? []).flatMap((each) =>
      about(each, { status: 'bounced', cause: 'content-refused', detail: reject.reason }),
    );
  return eventType === 'Send' ? [{ status: 'accepted' }] : [];
}
