import { randomUUID } from 'node:crypto';
import { DateTime } from 'luxon';
import { proxied, QUICK, type Said, serveHttp } from './serving';
import { filesOfMails } from './smtp';

const TOKEN = 'a-server-token';

/** As Postmark writes a time: in New York. */
export const postmarkTime = (ms: number) => DateTime.fromMillis(ms, { zone: 'America/New_York' }).toISO();

/** Answers as Postmark's reference says that it does. `script` holds answers to give first. */
export async function postmarkRig({ finds = true } = {}) {
  const emails: any[] = [];
  const script: Said[] = [];
  /** Newest first, as it lists them. */
  const bounces: any[] = [];
  const suppressions: object[] = [];
  const api = await serveHttp(({ method, url, headers, body }) => {
    if (script.length) return script.shift()!;
    if (headers['x-postmark-server-token'] !== TOKEN)
      return [401, { ErrorCode: 10, Message: 'Bad or missing API token' }];
    if (url.pathname.endsWith('/suppressions/dump')) return [200, { Suppressions: suppressions }];
    if (url.pathname === '/bounces') {
      const { count, offset, fromdate, todate } = Object.fromEntries(url.searchParams);
      if (+count + +offset > 10_000) return [422, { ErrorCode: 1000, Message: 'Too far' }];
      const found = bounces.filter(
        ({ BouncedAt }) => BouncedAt.slice(0, 19) >= fromdate && BouncedAt.slice(0, 19) <= todate,
      );
      return [200, { TotalCount: found.length, Bounces: found.slice(+offset, +offset + +count) }];
    }
    if (method === 'GET') {
      const found = emails.filter(({ Tag }) => finds && Tag === url.searchParams.get('tag'));
      return [
        200,
        {
          TotalCount: found.length,
          Messages: found.map(({ Tag, MessageID, ReceivedAt }) => ({ Tag, MessageID, ReceivedAt })),
        },
      ];
    }
    const email = { ...JSON.parse(body.toString()), MessageID: randomUUID(), ReceivedAt: new Date() };
    if (!email.From || !email.To || !(email.TextBody || email.HtmlBody))
      return [422, { ErrorCode: 300, Message: 'Invalid email request' }];
    emails.push(email);
    return [200, { ErrorCode: 0, Message: 'OK', MessageID: email.MessageID }];
  });
  const { proxy, goDown } = await proxied(api.port);
  const contract = { lookup: { settle: '0s' } };
  return {
    emails,
    bounces,
    suppressions,
    script,
    goDown,
    settings: {
      type: 'postmark',
      url: `http://127.0.0.1:${proxy.port}`,
      serverToken: TOKEN,
      from: 'billing@example.com',
      contract,
      ...QUICK,
    },
    params: { to: 'ana@example.com' },
    wrongCredentials: { serverToken: 'a-revoked-token' },
    held: () =>
      filesOfMails(
        emails.map(({ Attachments }) => ({
          attachments: Attachments.map(({ Name, Content }) => ({ filename: Name, content: Content })),
        })),
        'base64',
      ),
    loseReply: () =>
      proxy.loseReply(({ text, request }) => text.startsWith('HTTP/1.1 200') && !request.startsWith('GET')),
    close: () => Promise.all([proxy.close(), api.close()]),
  };
}
