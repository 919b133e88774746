// A company's OpenID provider: node oidc-provider.mjs ISSUER REDIRECT_URI SECRET. It takes any password.

import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import Provider from 'oidc-provider';

const [issuer, redirect, secret] = process.argv.slice(2);
const ACCOUNTS = {
  ana: { email: 'Ana@example.com', groups: ['staff', 'billing', 'finance'] },
  dee: { email: 'dee@example.com', groups: ['finance'] },
  cy: { email: 'cy@example.org', groups: ['other-company'] },
  guest: { email: 'guest@example.com', groups: ['staff'] },
  unconfirmed: { email: 'dee@example.com', email_verified: false, groups: ['finance'] },
};

const provider = new Provider(issuer, {
  clients: [{ client_id: 'z29c', client_secret: secret, redirect_uris: [redirect] }],
  claims: { email: ['email', 'email_verified'], profile: ['groups'] },
  pkce: { required: () => true },
  cookies: { keys: [secret] },
  // Its own pages load a font from the internet.
  features: { devInteractions: { enabled: false } },
  findAccount: (_, sub) => ({ accountId: sub, claims: () => ({ sub, ...ACCOUNTS[sub] }) }),
});

async function interact(request, response) {
  const { prompt, session, params } = await provider.interactionDetails(request, response);
  if (prompt.name === 'login' && request.method === 'GET')
    return response
      .setHeader('content-type', 'text/html')
      .end('<form method="post"><input name="who" aria-label="Account"></form>');
  if (prompt.name === 'login') {
    const accountId = new URLSearchParams(await text(request)).get('who');
    return provider.interactionFinished(request, response, { login: { accountId } });
  }
  const grant = new provider.Grant({ accountId: session.accountId, clientId: 'z29c' });
  grant.addOIDCScope(params.scope);
  return provider.interactionFinished(request, response, { consent: { grantId: await grant.save() } });
}

const answer = provider.callback();
const { hostname, port } = new URL(issuer);
createServer((request, response) =>
  (request.url.startsWith('/interaction/') ? interact : answer)(request, response),
).listen(Number(port), hostname, () => console.log('ready'));
