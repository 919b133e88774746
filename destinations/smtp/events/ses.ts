import { z } from 'zod';
import { parseInput } from '../../../protocol/problems';
import type { IncomingReport } from '../../adapter';
import { httpUrl } from '../../http/settings';
import { KEY_TAG } from '../../mail/provider';
import { readSesEvent, sesEvent } from '../../mail/ses-event';
import { identifyMail, TOKEN_HEADER } from '../../mailbox/token';
import { reportWait } from '../../settings';
import { type Provider, tryParseJson } from './provider';
import { SnsTopic, topicArn } from './sns';

export const sesSettings = z.strictObject({
  from: z.literal('ses'),
  topic: topicArn.describe('The ARN of the SNS topic that carries the events.'),
  configurationSet: z
    .string()
    .regex(/^[\w-]{1,64}$/, "must be the set's name, of letters, digits, hyphens and underscores")
    .optional()
    .describe('The configuration set, unless the identity has a default one.'),
  url: httpUrl.optional().describe("Replaces the address of SNS in the topic's region."),
  wait: reportWait,
});

function readReports(message: string): IncomingReport[] {
  const json = tryParseJson(message);
  // SES tries a new topic with a plain sentence, and others may publish there too.
  if (!Object(json).mail) return [];
  const event = parseInput('event', sesEvent, json);
  const { tags, headers, messageId: reference } = event.mail ?? {};
  // An identity's own notifications have no tags.
  const token = headers?.find(({ name }) => name?.toLowerCase() === TOKEN_HEADER.toLowerCase())?.value;
  const effectKey = tags?.[KEY_TAG]?.[0] ?? identifyMail(token ?? '')?.effectKey;
  return effectKey ? readSesEvent(event).map((verdict) => ({ ...verdict, effectKey, reference })) : [];
}

export function openSes({ topic: arn, configurationSet, url }: z.output<typeof sesSettings>): Provider {
  const topic = new SnsTopic(arn, url);
  return {
    mark: (effectKey) => [
      `X-SES-MESSAGE-TAGS: ${KEY_TAG}=${effectKey}`,
      ...(configurationSet ? [`X-SES-CONFIGURATION-SET: ${configurationSet}`] : []),
    ],
    async readEvent({ body }) {
      const message = await topic.authenticate(body);
      if (message?.Type === 'SubscriptionConfirmation') await topic.confirmSubscription(message);
      return message && readReports(message.Message);
    },
  };
}
