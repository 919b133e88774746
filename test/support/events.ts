import { randomUUID } from 'node:crypto';
import { Webhook } from 'standardwebhooks';

export const EVENT_SECRET = `whsec_${'B'.repeat(32)}`;

/** The options of a gateway's `call`, for an event that is signed as Standard Webhooks. */
export function signed(event: object, { secret = EVENT_SECRET, prefix = 'webhook', at = new Date() } = {}) {
  const [id, body] = [randomUUID(), JSON.stringify(event)];
  const headers = {
    [`${prefix}-id`]: id,
    [`${prefix}-timestamp`]: String(Math.floor(at.getTime() / 1000)),
    [`${prefix}-signature`]: new Webhook(secret).sign(id, at, body),
  };
  return { as: null, body, headers };
}
