// The code flow with PKCE, at the company's OpenID provider.
import * as openid from 'openid-client';
import { isInClear } from '../../../config/insecure';
import { exchange } from '../../../destinations/http/exchange';
import { MINUTE, SECOND } from '../../../protocol/duration';
import type { Account, Refusal } from './claims';
import type { OidcSettings } from './settings';

export interface Challenge {
  state: string;
  nonce: string;
  verifier: string;
  begunAt: number;
}

/** A token's times are whole seconds, and another gateway may have begun the sign-in. */
const SLACK_MS = 2 * SECOND;

/** Through the same proxy as every other request of ours. */
const send: openid.CustomFetch = async (url, { method, headers, body, signal }) => {
  const request = { method, url: new URL(url), headers, body: body ? Buffer.from(String(body)) : undefined };
  const reply = await exchange(request, { signal: signal ?? AbortSignal.timeout(MINUTE) });
  return new Response(reply.text, { status: reply.status, headers: reply.headers as Record<string, string> });
};

export class Provider {
  private known?: openid.Configuration;

  constructor(
    private readonly settings: OidcSettings,
    private readonly redirectUri: string,
  ) {}

  async begin(): Promise<Challenge & { url: string }> {
    const [state, nonce, verifier] = [
      openid.randomState(),
      openid.randomNonce(),
      openid.randomPKCECodeVerifier(),
    ];
    const { href: url } = openid.buildAuthorizationUrl(await this.discover(), {
      redirect_uri: this.redirectUri,
      scope: this.settings.scope,
      state,
      nonce,
      code_challenge: await openid.calculatePKCECodeChallenge(verifier),
      code_challenge_method: 'S256',
      // `max_age` obliges the provider to say when it asked.
      ...(!this.settings.trustProviderSession && { prompt: 'login', max_age: '0' }),
    });
    return { url, state, nonce, verifier, begunAt: Date.now() };
  }

  async finish(query: string, { state, nonce, verifier, begunAt }: Challenge): Promise<Account | Refusal> {
    const provider = await this.discover();
    const tokens = await openid.authorizationCodeGrant(provider, new URL(query, this.redirectUri), {
      expectedState: state,
      expectedNonce: nonce,
      pkceCodeVerifier: verifier,
    });
    const idToken = tokens.claims() as openid.IDToken;
    if (!this.settings.trustProviderSession && !wasAsked(idToken, begunAt)) {
      const cause = `the ID token's "auth_time" is ${idToken.auth_time ? 'from before this sign-in' : 'missing'}. If the provider cannot ask again, and nobody shares a browser, add "trustProviderSession: true" to gateway.oidc`;
      return { refusal: 'not-asked', cause };
    }
    // Providers differ in which of the two holds the groups and the address.
    const userInfo = provider.serverMetadata().userinfo_endpoint
      ? await openid.fetchUserInfo(provider, tokens.access_token, idToken.sub).catch(asRefusal)
      : undefined;
    return { idToken, userInfo };
  }

  /** At the first sign-in, so that tokens work while the provider is away. */
  async discover(): Promise<openid.Configuration> {
    const { issuer, clientId, clientSecret } = this.settings;
    if (this.known) return this.known;
    const found = await openid.discovery(new URL(issuer), clientId, undefined, authentication(clientSecret), {
      [openid.customFetch]: send,
      // The settings allow plain HTTP only on loopback.
      execute: issuer.startsWith('http:') ? [openid.allowInsecureRequests] : [],
    });
    const { authorization_endpoint, token_endpoint, userinfo_endpoint } = found.serverMetadata();
    const inClear = [authorization_endpoint, token_endpoint, userinfo_endpoint].find(isInClear);
    if (inClear) throw new Error(`it names ${inClear}, where secrets would cross the network in clear`);
    this.known = found;
    return found;
  }
}

/** Anyone can take `prompt` out of the address, and a provider may ignore it. Its clock need not agree with ours. */
const wasAsked = ({ iat, auth_time }: openid.IDToken, begunAt: number): boolean =>
  auth_time !== undefined && (iat - auth_time) * SECOND <= Date.now() - begunAt + SLACK_MS;

/** Some providers issue the access token for another audience than their own user-info endpoint. */
function asRefusal(error: { status?: number; cause?: { status?: number } }): 'refused' {
  if ([401, 403].includes(error.status ?? error.cause?.status ?? 0)) return 'refused';
  throw error;
}

/** Basic is what a client is registered with unless it asks otherwise, but not every provider offers it. */
const authentication =
  (secret: string): openid.ClientAuth =>
  (server, client, body, headers) => {
    if (server.token_endpoint_auth_methods_supported?.includes('client_secret_basic') === false)
      return openid.ClientSecretPost(secret)(server, client, body, headers);
    // The library's own also escapes "-" and ".", which Google does not undo.
    headers.set(
      'authorization',
      `Basic ${btoa([client.client_id, secret].map(encodeURIComponent).join(':'))}`,
    );
  };
