import { createHmac } from 'node:crypto';
import { SECOND } from '../../protocol/duration';

/**
 * Standard Webhooks headers, with a signature for each secret so that one can be rotated. Not made by the
 * standard's library, which reads the body as text and so would sign other bytes than a PDF's.
 */
export function signatureHeaders(secrets: string[], id: string, body: Uint8Array): Record<string, string> {
  const timestamp = String(Math.floor(Date.now() / SECOND));
  const sign = (secret: string): string =>
    createHmac('sha256', Buffer.from(secret.slice('whsec_'.length), 'base64'))
      .update(`${id}.${timestamp}.`)
      .update(body)
      .digest('base64');
  return {
    'webhook-id': id,
    'webhook-timestamp': timestamp,
    'webhook-signature': secrets.map((secret) => `v1,${sign(secret)}`).join(' '),
  };
}
