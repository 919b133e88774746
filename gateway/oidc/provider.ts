// The code flow with PKCE, at the company's OpenID provider.
import * as openid from 'openid-client';
import { exchange } from '../../destinations/http/exchange';
import { MINUTE } from '../../protocol/duration';
import type { Claims } from './people';
import type { OidcSettings } from './settings';

export interface Challenge {
  state: string;
  nonce: string;
  verifier: string;
}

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

  /** `again`: the provider is to ask who it is, even if it remembers someone. */
  async begin(again: boolean): Promise<Challenge & { url: string }> {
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
      ...(again && { prompt: 'login' }),
    });
    return { url, state, nonce, verifier };
  }

  async finish(query: string, { state, nonce, verifier }: Challenge): Promise<Claims> {
    const provider = await this.discover();
    const tokens = await openid.authorizationCodeGrant(provider, new URL(query, this.redirectUri), {
      expectedState: state,
      expectedNonce: nonce,
      pkceCodeVerifier: verifier,
    });
    const claims = tokens.claims() as Claims;
    // Providers differ in which of the two holds the groups and the address.
    return provider.serverMetadata().userinfo_endpoint
      ? { ...(await openid.fetchUserInfo(provider, tokens.access_token, claims.sub)), ...claims }
      : claims;
  }

  /** At the first sign-in, so that tokens work while the provider is away. */
  async discover(): Promise<openid.Configuration> {
    const { issuer, clientId, clientSecret } = this.settings;
    this.known ??= await openid.discovery(
      new URL(issuer),
      clientId,
      undefined,
      authentication(clientSecret),
      {
        [openid.customFetch]: send,
        // The settings allow plain HTTP only on loopback.
        execute: issuer.startsWith('http:') ? [openid.allowInsecureRequests] : [],
      },
    );
    return this.known;
  }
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
