// Events that are signed as Standard Webhooks, and the plain form of them that `http` and `module` destinations send.
import { Webhook } from 'standardwebhooks';
import { z } from 'zod';
import { parseJson } from '../config/json-file';
import { parseInput } from '../protocol/problems';
import { REPORT_STATUSES } from '../protocol/reports';
import type { Adapter, EventRequest } from './adapter';
import { oneOrMore, reportWait, webhookSecret } from './settings';

export const signedEvents = z
  .strictObject({
    secret: oneOrMore(webhookSecret).describe(
      'The `whsec_…` secret that signs reports to `/v1/events/NAME`, or a list while you rotate it.',
    ),
    wait: reportWait,
  })
  .optional();

export const parseEvent = <Schema extends z.ZodType>(
  schema: Schema,
  { body }: EventRequest,
): z.output<Schema> => parseInput('event', schema, parseJson('event', 'body', body.toString()));

/** Its time must be within five minutes of ours. `prefix`: some senders have other names for the headers. */
export function isSigned({ headers, body }: EventRequest, secrets: string[], prefix = 'webhook'): boolean {
  const own = ['id', 'timestamp', 'signature'].map((name) => [
    `webhook-${name}`,
    String(headers[`${prefix}-${name}`] ?? ''),
  ]);
  return secrets.some((secret) => {
    try {
      new Webhook(secret).verify(body, Object.fromEntries(own), { jsonParse: false });
      return true;
    } catch {
      return false;
    }
  });
}

/** Providers send null or an empty string for what they lack. */
export const optionalText = z
  .string()
  .nullish()
  .transform((value) => value || undefined);

export const plainEvent = z.object({
  effectKey: z.string(),
  status: z.enum(REPORT_STATUSES),
  recipient: optionalText,
  reference: optionalText,
  detail: optionalText,
});

export const plainEvents = (
  settings: z.output<typeof signedEvents>,
): Pick<Adapter, 'reportWaitMs' | 'readEvent'> =>
  settings
    ? {
        reportWaitMs: settings.wait,
        readEvent: (request) =>
          isSigned(request, settings.secret) ? [parseEvent(plainEvent, request)] : undefined,
      }
    : {};
