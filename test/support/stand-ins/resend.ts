import { randomUUID } from 'node:crypto';
import { setImmediate } from 'node:timers/promises';
import { proxied, QUICK, type Said, serveHttp } from './serving';
import { filesOfMails } from './smtp';

const API_KEY = 're_stand_in_key';
export const resendError = (statusCode: number, name: string, message = name): Said => [
  statusCode,
  { statusCode, name, message },
];

/** Answers as Resend's reference says that `POST /emails` does. `script` holds answers to give first. */
export async function resendRig() {
  const emails: any[] = [];
  const script: Said[] = [];
  const keys = new Map<unknown, { body: Buffer; id?: string }>();
  const api = await serveHttp(async ({ method, url, headers, body }) => {
    if (script.length) return script.shift()!;
    if (method !== 'POST' || url.pathname !== '/emails') return resendError(404, 'not_found');
    if (!headers['user-agent']) return [403, 'error code: 1010'];
    if (!headers.authorization) return resendError(401, 'missing_api_key');
    if (headers.authorization !== `Bearer ${API_KEY}`)
      return resendError(401, 'validation_error', 'API key is invalid');
    const email = JSON.parse(body.toString());
    if (!email.from || !email.to?.length || !email.subject || !(email.text || email.html))
      return resendError(422, 'missing_required_field');

    const key = headers['idempotency-key'] ?? randomUUID();
    const known = keys.get(key);
    if (known && !known.body.equals(body)) return resendError(409, 'invalid_idempotent_request');
    if (known) return known.id ? [200, { id: known.id }] : resendError(409, 'concurrent_idempotent_requests');
    keys.set(key, { body });
    await setImmediate();
    const id = randomUUID();
    keys.set(key, { body, id });
    emails.push({ ...email, id });
    return [200, { id }];
  });
  const { proxy, goDown } = await proxied(api.port);
  return {
    emails,
    script,
    requests: api.requests,
    goDown,
    settings: {
      type: 'resend',
      url: `http://127.0.0.1:${proxy.port}`,
      apiKey: API_KEY,
      from: 'billing@example.com',
      ...QUICK,
    },
    params: { to: 'ana@example.com' },
    wrongCredentials: { apiKey: 're_revoked_key' },
    held: () => filesOfMails(emails, 'base64'),
    loseReply: () => proxy.loseReply(({ text }) => text.startsWith('HTTP/1.1 200')),
    forgetKeys: () => keys.clear(),
    close: () => Promise.all([proxy.close(), api.close()]),
  };
}
