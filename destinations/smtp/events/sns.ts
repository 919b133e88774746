// One topic of Amazon SNS, which signs what it posts. Every request goes to the topic's own host.
import { type KeyObject, verify, X509Certificate } from 'node:crypto';
import { LRUCache } from 'lru-cache';
import { z } from 'zod';
import { DAY, SECOND } from '../../../protocol/duration';
import { exchange, type Reply } from '../../http/exchange';
import { isRecent, tryParseJson } from './provider';

/** SNS repeats a post for an hour at most. An operator may take longer to replay its dead letters. */
const MAX_AGE_MS = DAY;
/** SNS waits 15 seconds for our answer. */
const TIMEOUT_MS = 6 * SECOND;
const CERTIFICATES_KEPT = 8;
const CERTIFICATE_PATH = /^\/SimpleNotificationService-\w{1,64}\.pem$/;

export const topicArn = z
  .string()
  .regex(
    /^arn:aws(-cn|-us-gov)?:sns:[a-z]{2}(-[a-z]+)+-\d+:\d{12}:[\w-]{1,256}$/,
    "must be a standard topic's ARN, such as arn:aws:sns:eu-west-1:123456789012:mail-events",
  );

const snsMessage = z.object({
  Type: z.enum(['Notification', 'SubscriptionConfirmation', 'UnsubscribeConfirmation']),
  MessageId: z.string(),
  TopicArn: z.string(),
  Subject: z.string().nullish(),
  Message: z.string(),
  Timestamp: z.string(),
  SubscribeURL: z.string().optional(),
  Token: z.string().optional(),
  SignatureVersion: z.enum(['1', '2']),
  Signature: z.string(),
  SigningCertURL: z.string(),
});
type SnsMessage = z.output<typeof snsMessage>;

const SIGNED_FIELDS = [
  'Message',
  'MessageId',
  'Subject',
  'SubscribeURL',
  'Timestamp',
  'Token',
  'TopicArn',
  'Type',
] as const;

function isSignedBy(key: KeyObject, message: SnsMessage): boolean {
  const lines = SIGNED_FIELDS.map((name) =>
    typeof message[name] === 'string' ? `${name}\n${message[name]}\n` : '',
  );
  const digest = message.SignatureVersion === '1' ? 'sha1' : 'sha256';
  return verify(digest, Buffer.from(lines.join('')), key, Buffer.from(message.Signature, 'base64'));
}

/** Not AWS's `sns-validator`, which fetches from any region that a message names, with no proxy and no timeout. */
export class SnsTopic {
  private readonly origins: string[];
  private readonly keys = new LRUCache<string, KeyObject>({
    max: CERTIFICATES_KEPT,
    // Requests that name made-up certificates push out the oldest, which others may be waiting for.
    ignoreFetchAbort: true,
    fetchMethod: (path) => this.fetchKey(path),
  });

  /** `url` takes the place of the region's endpoint. */
  constructor(
    private readonly arn: string,
    url?: string,
  ) {
    const [, partition, , region] = arn.split(':');
    const regional = `https://sns.${region}.amazonaws.com${partition === 'aws-cn' ? '.cn' : ''}`;
    this.origins = url ? [new URL(url).origin, regional] : [regional];
  }

  /** Nothing unless SNS signed it for this topic. Anyone can have SNS sign for a topic of their own. */
  async authenticate(body: Buffer): Promise<SnsMessage | undefined> {
    const message = snsMessage.safeParse(tryParseJson(body.toString())).data;
    if (message?.TopicArn !== this.arn || !isRecent(Date.parse(message.Timestamp), MAX_AGE_MS))
      return undefined;
    const { origin = '', pathname = '' } = URL.parse(message.SigningCertURL) ?? {};
    if (!this.origins.includes(origin) || !CERTIFICATE_PATH.test(pathname)) return undefined;
    const key = await this.keys.fetch(pathname);
    return key && isSignedBy(key, message) ? message : undefined;
  }

  /** The message's own link is not followed. */
  async confirmSubscription({ Token = '' }: SnsMessage): Promise<void> {
    const query = new URLSearchParams({ Action: 'ConfirmSubscription', TopicArn: this.arn, Token });
    const { status } = await this.get(`/?${query}`);
    if (status !== 200) throw new Error(`SNS answered the subscription's confirmation with HTTP ${status}`);
  }

  /** It is trusted for the host that served it. An outage throws, since SNS repeats a post after a 5xx but not a 401. */
  private async fetchKey(path: string): Promise<KeyObject | undefined> {
    const { status, text } = await this.get(path);
    if (status === 404) return undefined;
    if (status !== 200) throw new Error(`SNS answered the request for its certificate with HTTP ${status}`);
    return new X509Certificate(text).publicKey;
  }

  private get(path: string): Promise<Reply> {
    const request = { method: 'GET', url: new URL(path, this.origins[0]), headers: {} };
    return exchange(request, { signal: AbortSignal.timeout(TIMEOUT_MS) });
  }
}
