import { Webhook } from 'standardwebhooks';
import { z } from 'zod';
import type { Config } from '../config/config';
import { insecureSetting, requireTls } from '../config/insecure';
import { loadDelivery, type Sources } from '../delivery/load';
import { exchange } from '../destinations/http/exchange';
import { httpHeaders, httpUrl } from '../destinations/http/settings';
import { webhookSecret } from '../destinations/settings';
import type { BatchNotice, Notice } from '../protocol/activities';
import { SECOND } from '../protocol/duration';
import { shortHash } from '../protocol/identity';
import { stepOf } from '../protocol/notices';
import { presentStatus } from '../protocol/present';
import { REASONS, type ReasonCode } from '../protocol/reasons';
import { batchEntry } from '../protocol/stored/approvals';
import { reportText } from '../protocol/words/reports';
import { Journal } from '../store/journal';
import { journalStem } from '../store/layout';
import { readIntent, readRecord } from '../store/records';
import type { Store } from '../store/store';

/** A receiver should only queue the event, which takes far less than this. */
const TIMEOUT_MS = 15 * SECOND;
const EVENTS = [
  'needs-review',
  'needs-approval',
  'blocked',
  'settled',
  'bounced',
  'batch-needs-approval',
  'batch-ended',
] as const;

export const notificationSettings = z
  .strictObject({
    url: httpUrl.describe('Where notifications are posted.'),
    insecure: insecureSetting,
    secret: webhookSecret.describe('The signing key. Make one with `echo whsec_$(openssl rand -base64 32)`.'),
    events: z
      .array(z.enum(EVENTS))
      .default([...EVENTS])
      .describe('The events to post, all by default.'),
    headers: httpHeaders.default({}),
  })
  .check(requireTls(({ url }) => ({ url })))
  .optional();

export const readNotifications = (config: Config): z.output<typeof notificationSettings> =>
  config.read(['notifications'], notificationSettings);

async function bounceOf(store: Store, { workflowId, step = '', episode }: Notice): Promise<object> {
  const { reports } = (await new Journal(store, journalStem(workflowId, step)).refresh()).ledger;
  const { report } = reports.find(({ position }) => position === Number(episode))?.entry ?? {};
  const { recipient, detail, unclear } = report ?? {};
  return { recipient, reason: `${reportText({ ...report, status: 'bounced' })}.`, detail, unclear };
}

/** As they are now, which is later than the notice if the webhook was down. */
async function stepsOf(sources: Sources, workflowId: string): Promise<object[] | undefined> {
  const stored = await loadDelivery(sources, workflowId).catch(() => undefined);
  if (!stored || !('snapshot' in stored)) return undefined;
  return presentStatus(workflowId, stored.snapshot).steps.map(
    ({ id, destination, state, reasonCode, reason, fallbackFor, fallbackCause }) => ({
      id,
      destination,
      state,
      reasonCode,
      reason,
      fallbackFor,
      fallbackCause,
    }),
  );
}

/** A store that is down is one of the things to tell of, so a message goes without what it holds. */
async function contentOf(
  sources: Sources,
  notice: Notice | BatchNotice,
): Promise<{ type: string; data: object }> {
  const { store } = sources;
  if ('log' in notice) {
    const { type, workflowId, run, state, total, counts } = notice;
    const { subject, name } = (await readRecord(store, notice.log, batchEntry).catch(() => undefined)) ?? {};
    return { type: type.replace('-', '.'), data: { workflowId, subject, name, run, state, total, counts } };
  }
  const { type, workflowId, state, step, reasonCode } = notice;
  const { subject, key } = (await readIntent(store, workflowId).catch(() => undefined))?.command ?? {};
  const why =
    type === 'bounced'
      ? await bounceOf(store, notice)
      : { reasonCode, reason: REASONS[reasonCode as ReasonCode] };
  const steps = type === 'settled' ? await stepsOf(sources, workflowId) : undefined;
  return { type: `delivery.${type}`, data: { workflowId, subject, key, state, step, ...why, steps } };
}

/** Posts one Standard Webhooks message. A repeat has the same id, by which the receiver can drop it. */
export async function notify(config: Config, sources: Sources, notice: Notice | BatchNotice): Promise<void> {
  const settings = readNotifications(config);
  if (!settings?.events.includes(notice.type)) return;

  const { type, data } = await contentOf(sources, notice);
  const now = new Date();
  const body = JSON.stringify({ type, timestamp: now.toISOString(), data });
  const id = `msg_${shortHash('notification', notice.workflowId, notice.type, stepOf(notice), notice.episode)}`;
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
