// A company's OpenID provider: node oidc-provider.mjs ISSUER REDIRECT_URI SECRET. It takes any password, and
// remembers the last person. "ana new@example.com" signs Ana in under a new address.

import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import Provider from 'oidc-provider';

const [issuer, redirect, secret] = process.argv.slice(2);
const ACCOUNTS = {
  ana: { email: 'Ana@example.com', groups: ['staff', 'billing', 'finance'] },
  namesake: { email: 'ana@example.com', groups: ['billing', 'finance'] },
  dee: { email: 'dee@example.com', groups: ['finance'] },
  cy: { email: 'cy@example.org', email_verified: true, groups: ['other-company'] },
  pretender: { email: 'cy@example.org', groups: [] },
  guest: { email: 'guest@example.com', groups: ['staff'] },
  unconfirmed: { email: 'dee@example.com', email_verified: false, groups: ['finance'] },
};
/** These have their claims in the ID token, and the user-info endpoint answers them with 401. */
const WITHOUT_USER_INFO = {
  lean: { email: 'lean@example.com', groups: ['finance'] },
  crowded: {
    email: 'crowded@example.com',
    _claim_names: { groups: 'src1' },
    _claim_sources: { src1: { endpoint: `${issuer}/groups` } },
  },
};
const addresses = {};

function findAccount(_, sub, token) {
  if (WITHOUT_USER_INFO[sub] && token?.kind === 'AccessToken') return undefined;
  const claims = (use) =>
    use === 'userinfo' ? { ...ACCOUNTS[sub], ...addresses[sub] } : WITHOUT_USER_INFO[sub];
  return { accountId: sub, claims: (use) => ({ sub, ...claims(use) }) };
}

const provider = new Provider(issuer, {
  clients: [{ client_id: 'z29c', client_secret: secret, redirect_uris: [redirect] }],
  claims: { email: ['email', 'email_verified'], profile: ['groups'] },
  pkce: { required: () => true },
  cookies: { keys: [secret] },
  // Its own pages load a font from the internet.
  features: { devInteractions: { enabled: false } },
  conformIdTokenClaims: false,
  findAccount,
});

async function interact(request, response) {
  const { prompt, session, params } = await provider.interactionDetails(request, response);
  if (prompt.name === 'login' && request.method === 'GET')
    return response
      .setHeader('content-type', 'text/html')
      .end('<form method="post"><input name="who" aria-label="Account"></form>');
  if (prompt.name === 'login') {
    const [accountId, email] = new URLSearchParams(await text(request)).get('who').split(' ');
    addresses[accountId] = email && { email };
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
