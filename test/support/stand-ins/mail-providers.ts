// Amazon SES, SendGrid and Mailgun, as their manuals describe them. Each makes its events from the headers of a mail
// that the relay in smtp.ts received, and signs them. `sign` gives the options of a gateway's `call`.
import { createHmac, generateKeyPairSync, randomBytes, randomUUID, sign } from 'node:crypto';
import { loopbackCertificate } from './certificate';
import { type Said, serveHttp } from './serving';

const readHeader = (mail, name) => mail.headers.find(({ originalKey }) => originalKey === name)?.value;
const toSeconds = (ms) => String(Math.floor(ms / 1000));
const NO_MAILBOX = '550 5.1.1 No such user';

export const TOPIC = 'arn:aws:sns:eu-west-1:123456789012:mail-events';
export const CERTIFICATE_PATH = '/SimpleNotificationService-0123456789abcdef.pem';

export async function sesStandIn() {
  const { key: ownKey, cert } = loopbackCertificate('rsa:2048');
  /** Answers to give first. */
  const script: Said[] = [];
  const sns = await serveHttp(({ url }) => {
    if (script.length) return script.shift()!;
    if (url.pathname === CERTIFICATE_PATH) return [200, cert];
    return url.searchParams.get('Action') === 'ConfirmSubscription' ? [200, '<Confirmed/>'] : [404];
  });
  const event = (mail, eventType, fields = {}) => {
    const pairs = readHeader(mail, 'X-SES-MESSAGE-TAGS').split(/, */);
    const tags = Object.fromEntries(
      pairs.map((pair) => pair.split('=')).map(([name, value]) => [name, [value]]),
    );
    const headers = mail.headers.map(({ originalKey, value }) => ({ name: originalKey, value }));
    return {
      eventType,
      mail: { messageId: '0102-ses', destination: mail.recipients, headers, tags },
      ...fields,
    };
  };
  return {
    sns,
    script,
    close: sns.close,
    events: { from: 'ses', topic: TOPIC, configurationSet: 'billing', url: sns.url },
    event,
    delivered: (mail) =>
      event(mail, 'Delivery', { delivery: { recipients: mail.recipients, smtpResponse: '250 OK' } }),
    deferred: (mail) =>
      event(mail, 'DeliveryDelay', {
        deliveryDelay: { delayedRecipients: [{ emailAddress: mail.recipients[0], status: '4.4.1' }] },
      }),
    bounced: (mail) =>
      event(mail, 'Bounce', {
        bounce: {
          bounceType: 'Permanent',
          bounceSubType: 'General',
          bouncedRecipients: [
            {
              emailAddress: mail.recipients[0],
              action: 'failed',
              status: '5.1.1',
              diagnosticCode: `smtp; ${NO_MAILBOX}`,
            },
          ],
        },
      }),
    sign(said, { at = Date.now(), isForged = false, ...fields }: any = {}) {
      const message = {
        Type: 'Notification',
        MessageId: randomUUID(),
        TopicArn: TOPIC,
        Message: typeof said === 'string' ? said : JSON.stringify(said),
        Timestamp: new Date(at).toISOString(),
        SignatureVersion: '2',
        SigningCertURL: `https://sns.eu-west-1.amazonaws.com${CERTIFICATE_PATH}`,
        ...fields,
      };
      const names = Object.keys(message).filter((name) => !name.startsWith('Sign'));
      const text = names.sort().map((name) => `${name}\n${message[name]}\n`);
      const key = isForged ? generateKeyPairSync('rsa', { modulusLength: 1024 }).privateKey : ownKey;
      const digest = message.SignatureVersion === '1' ? 'sha1' : 'sha256';
      const Signature = sign(digest, Buffer.from(text.join('')), key).toString('base64');
      const headers = { 'content-type': 'text/plain; charset=UTF-8', 'x-amz-sns-message-type': message.Type };
      return { as: null, headers, body: JSON.stringify({ ...message, Signature }) };
    },
    /** A genuine post's signature, with another event. */
    swap: (post, said) => ({
      ...post,
      body: JSON.stringify({ ...JSON.parse(post.body), Message: JSON.stringify(said) }),
    }),
  };
}

export function sendGridStandIn() {
  const makeKeys = () => generateKeyPairSync('ec', { namedCurve: 'prime256v1' });
  const { publicKey, privateKey } = makeKeys();
  const event = (mail, name, fields = {}) => ({
    ...JSON.parse(readHeader(mail, 'X-SMTPAPI')).unique_args,
    email: mail.recipients[0],
    event: name,
    sg_event_id: randomUUID(),
    sg_message_id: 'Q1.filter-1',
    ...fields,
  });
  const toBatch = (said) =>
    `[${[said]
      .flat()
      .map((each) => JSON.stringify(each))
      .join(',\r\n')}]\r\n`;
  return {
    events: {
      from: 'sendgrid',
      publicKey: publicKey.export({ type: 'spki', format: 'der' }).toString('base64'),
    },
    event,
    delivered: (mail) => event(mail, 'delivered', { response: '250 OK' }),
    deferred: (mail) => event(mail, 'deferred', { response: '451 Try again later', attempt: '1' }),
    bounced: (mail) => event(mail, 'bounce', { type: 'bounce', status: '5.1.1', reason: NO_MAILBOX }),
    sign(said, { at = Date.now(), isForged = false } = {}) {
      const body = toBatch(said);
      const key = isForged ? makeKeys().privateKey : privateKey;
      const signature = sign('sha256', Buffer.from(toSeconds(at) + body), key).toString('base64');
      const headers = {
        'x-twilio-email-event-webhook-timestamp': toSeconds(at),
        'x-twilio-email-event-webhook-signature': signature,
      };
      return { as: null, headers, body };
    },
    swap: (post, said) => ({ ...post, body: toBatch(said) }),
  };
}

export function mailgunStandIn() {
  const secret = randomBytes(16).toString('hex');
  const event = (mail, name, fields = {}) => ({
    event: name,
    id: randomUUID(),
    recipient: mail.recipients[0],
    message: { headers: { 'message-id': mail.messageId.slice(1, -1) } },
    'user-variables': JSON.parse(readHeader(mail, 'X-Mailgun-Variables')),
    ...fields,
  });
  const failed = (mail, severity, reason, code, message) =>
    event(mail, 'failed', { severity, reason, 'delivery-status': { code, message, description: '' } });
  return {
    events: { from: 'mailgun', secret },
    event,
    failed,
    delivered: (mail) => event(mail, 'delivered', { 'delivery-status': { code: 250, message: 'OK' } }),
    deferred: (mail) => failed(mail, 'temporary', 'generic', 451, 'Try again later'),
    bounced: (mail) => failed(mail, 'permanent', 'bounce', 550, NO_MAILBOX),
    sign(said, { at = Date.now(), isForged = false } = {}) {
      const [timestamp, token] = [toSeconds(at), randomBytes(25).toString('hex')];
      const signature = createHmac('sha256', isForged ? 'another key' : secret)
        .update(timestamp + token)
        .digest('hex');
      const body = JSON.stringify({ signature: { timestamp, token, signature }, 'event-data': said });
      return { as: null, headers: {}, body };
    },
    swap: (post, said) => ({
      ...post,
      body: JSON.stringify({ ...JSON.parse(post.body), 'event-data': said }),
    }),
  };
}
