import { Webhook } from 'standardwebhooks';
import { z } from 'zod';
import type { Config } from '../config/config';
import { exchange } from '../destinations/http/exchange';
import { httpHeaders, httpUrl, webhookSecret } from '../destinations/http/settings';
import type { Notice } from '../protocol/activities';
import { SECOND } from '../protocol/duration';
import { shortHash } from '../protocol/identity';
import { REASONS, type ReasonCode } from '../protocol/reasons';
import { readIntent } from '../store/records';
import type { Store } from '../store/store';

/** A receiver should only queue the event, which takes far less than this. */
const TIMEOUT_MS = 15 * SECOND;
const EVENTS = ['needs-review', 'blocked', 'settled'] as const;

const notificationSettings = z
  .strictObject({
    url: httpUrl,
    secret: webhookSecret,
    events: z.array(z.enum(EVENTS)).default([...EVENTS]),
    headers: httpHeaders.default({}),
  })
  .optional();

export const readNotifications = (config: Config): z.output<typeof notificationSettings> =>
  config.read(['notifications'], notificationSettings);

/** Posts one Standard Webhooks message. A repeat has the same id, by which the receiver can drop it. */
export async function notify(config: Config, store: Store, notice: Notice): Promise<void> {
  const settings = readNotifications(config);
  const { type, workflowId, state, step, reasonCode, episode } = notice;
  if (!settings?.events.includes(type)) return;

  // A store that is down is one of the things to tell of, so the message goes without what it holds.
  const intent = await readIntent(store, workflowId).catch(() => undefined);
  const { subject, key } = intent?.command ?? {};
  const reason = REASONS[reasonCode as ReasonCode];
  const now = new Date();
  const body = JSON.stringify({
    type: `delivery.${type}`,
    timestamp: now.toISOString(),
    data: { workflowId, subject, key, state, step, reasonCode, reason },
  });
  const id = `msg_${shortHash('notification', workflowId, type, step, episode)}`;
  const headers = {
    ...settings.headers,
    'content-type': 'application/json',
    'webhook-id': id,
    'webhook-timestamp': String(Math.floor(now.getTime() / SECOND)),
    'webhook-signature': new Webhook(settings.secret).sign(id, now, body),
  };
  const request = { method: 'POST', url: new URL(settings.url), headers, body: Buffer.from(body) };
  const { status } = await exchange(request, { signal: AbortSignal.timeout(TIMEOUT_MS) });
  if (status < 200 || status >= 300) throw new Error(`The notification webhook answered HTTP ${status}`);
}
