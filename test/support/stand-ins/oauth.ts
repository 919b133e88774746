import { randomUUID } from 'node:crypto';
import { serveHttp } from './serving';

export const MAILBOX_USER = 'billing@example.com';

/** A token server, which also says whether a token is good (RFC 7662). A refresh token works once. */
export async function oauthRig() {
  const state = {
    tokens: [] as string[],
    revoked: new Set(),
    refreshToken: 'first-refresh-token',
    isDown: false,
    refusals: 0,
  };
  const api = await serveHttp(({ url, body }) => {
    const form = Object.fromEntries(new URLSearchParams(body.toString()));
    const json = { 'content-type': 'application/json' };
    if (url.pathname === '/introspect')
      return [200, { active: isGood(form.token), email: MAILBOX_USER }, json];
    if (state.isDown) return [503, 'Down for maintenance'];
    const isRefresh = form.grant_type === 'refresh_token';
    if (isRefresh ? form.refresh_token !== state.refreshToken : form.client_secret !== 'the-client-secret') {
      state.refusals++;
      return [
        400,
        { error: 'invalid_grant', error_description: `Not ${form.refresh_token ?? form.client_secret}` },
      ];
    }
    state.tokens.push(`access-${randomUUID()}`);
    if (isRefresh) state.refreshToken = `refresh-${randomUUID()}`;
    return [
      200,
      {
        access_token: state.tokens.at(-1),
        expires_in: '3599',
        ...(isRefresh && { refresh_token: state.refreshToken }),
      },
    ];
  });
  const isGood = (token) => state.tokens.includes(token) && !state.revoked.has(token);
  const settings = {
    tokenUrl: `${api.url}/token`,
    clientId: 'z29c',
    clientSecret: 'the-client-secret',
    scope: 'mail',
  };
  return { state, isGood, settings, url: api.url, close: api.close };
}
