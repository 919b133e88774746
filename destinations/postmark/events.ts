import { z } from 'zod';
import { isSameSecret } from '../../config/tokens';
import type { ReportStatus } from '../../protocol/reports';
import type { EventRequest, IncomingReport } from '../adapter';
import { parseEvent } from '../events';
import { KEY_TAG } from '../mail/provider';

/** Postmark signs nothing, so the webhook's URL holds a password. Any user name goes with it. */
export function hasPassword({ headers }: EventRequest, passwords: string[]): boolean {
  const [, encoded = ''] = /^Basic (\S+)$/i.exec(String(headers.authorization)) ?? [];
  const login = Buffer.from(encoded, 'base64').toString();
  return passwords.some((password) => isSameSecret(password, login.replace(/^[^:]*:/, '')));
}

/** Postmark calls every answer to a mail a bounce. These say nothing of whether it arrived. */
const OTHER_ANSWERS = [
  'AutoResponder',
  'AddressChange',
  'ChallengeVerification',
  'Subscribe',
  'Unsubscribe',
  'OpenRelayTest',
];

const text = z
  .string()
  .nullish()
  .transform((value) => value || undefined);
export const bounce = z.object({
  MessageID: text,
  Type: text,
  Recipient: text,
  Email: text,
  Description: text,
  Details: text,
});
const event = bounce.extend({
  RecordType: z.string(),
  Metadata: z.record(z.string(), z.unknown()).nullish(),
});

function readStatus({ RecordType, Type }: z.output<typeof event>): ReportStatus | undefined {
  if (RecordType === 'Delivery') return 'delivered';
  if (RecordType === 'SpamComplaint') return 'complained';
  if (RecordType !== 'Bounce' || OTHER_ANSWERS.includes(Type ?? '')) return undefined;
  if (Type === 'SpamComplaint') return 'complained';
  return Type === 'Transient' ? 'deferred' : 'bounced';
}

/** None for an event of another kind, or about a mail that something else sent through the server. */
export function toReports(heard: z.output<typeof event>, effectKey: unknown): IncomingReport[] {
  const status = readStatus(heard);
  if (!status || typeof effectKey !== 'string') return [];
  const detail = [heard.Details, heard.Description].filter(Boolean).join(' ');
  return [
    { effectKey, status, recipient: heard.Recipient ?? heard.Email, reference: heard.MessageID, detail },
  ];
}

export function readReports(request: EventRequest): IncomingReport[] {
  const heard = parseEvent(event, request);
  return toReports(heard, heard.Metadata?.[KEY_TAG]);
}
