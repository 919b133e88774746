// Access tokens for SMTP and IMAP, by client credentials or by a refresh token (RFC 6749).
import { Mutex } from 'async-mutex';
import { z } from 'zod';
import { redactor } from '../../config/redactor';
import { MINUTE, SECOND } from '../../protocol/duration';
import { messageOf } from '../../protocol/problems';
import type { Vault } from '../adapter';
import { exchange } from '../http/exchange';
import { httpUrl } from '../http/settings';
import { type AccessToken, SharedTokens } from './shared-tokens';

const TIMEOUT_MS = 30 * SECOND;
/** A token is not used so near its end that it could lapse during a sign-in. */
const MARGIN_MS = MINUTE;
/** For an answer that does not say how long its token lasts. */
const USUAL_SECONDS = 600;

const text = z.string().min(1);
export const oauthSettings = z
  .strictObject({
    tokenUrl: httpUrl.describe("The provider's token endpoint."),
    clientId: text.describe("The application's ID at the provider."),
    clientSecret: text
      .optional()
      .describe("The application's secret. With no `refreshToken`, Z29C asks by client credentials."),
    refreshToken: text.optional().describe('Signs in for a person who has consented.'),
    scope: text.optional().describe('The scopes to ask for.'),
  })
  .refine(
    ({ clientSecret, refreshToken }) => clientSecret || refreshToken,
    'needs "clientSecret", "refreshToken" or both',
  );
export type OAuthSettings = z.output<typeof oauthSettings>;

const granted = z.object({
  access_token: z.string().regex(/^[\x21-\x7e]+$/),
  expires_in: z.coerce.number().catch(USUAL_SECONDS),
  refresh_token: z.string().optional(),
});
const denied = z.object({ error: z.string(), error_description: z.string().optional() });

export class NoTokenError extends Error {
  override readonly name = 'NoTokenError';
}

export class Tokens {
  private current?: AccessToken;
  private rejected?: string;
  private shared?: SharedTokens;
  private readonly turn = new Mutex();

  constructor(
    private readonly settings: OAuthSettings,
    private readonly vault?: Vault,
  ) {}

  /** Runs a sign-in and what follows it. No error that comes of it holds the token. */
  async use<Result>(
    user: string,
    work: (token: string, redact: (text: string) => string) => Promise<Result>,
  ): Promise<Result> {
    const token = await this.turn.runExclusive(() => this.get());
    const encoded = Buffer.from(`user=${user}\x01auth=Bearer ${token}\x01\x01`).toString('base64');
    const redact = redactor([token, encoded]);
    try {
      return await work(token, redact);
    } catch (error) {
      const fields = error as Record<string, unknown>;
      // These are nodemailer's and imapflow's signs of a refused sign-in. A 4xx says nothing about the token.
      const isRefused =
        (fields.code === 'EAUTH' && !(Number(fields.responseCode) < 500)) || fields.authenticationFailed;
      if (isRefused && this.current?.token === token) this.rejected = token;
      for (const name of ['message', 'stack', 'response', 'responseText'])
        if (typeof fields[name] === 'string')
          Object.defineProperty(fields, name, { value: redact(fields[name]) });
      throw error;
    }
  }

  private async get(): Promise<string> {
    const isUsable = ({ token, until, scope }: AccessToken): boolean =>
      Date.now() < until && token !== this.rejected && scope === this.settings.scope;
    if (this.current && isUsable(this.current)) return this.current.token;
    this.current = await this.renew(isUsable).catch((error: unknown) => {
      const { host } = new URL(this.settings.tokenUrl);
      throw new NoTokenError(`no OAuth token could be had from ${host}: ${messageOf(error)}`);
    });
    // A server may give the same token again.
    this.rejected = undefined;
    return this.current.token;
  }

  private async renew(isUsable: (access: AccessToken) => boolean): Promise<AccessToken> {
    const { refreshToken } = this.settings;
    if (!refreshToken) return (await this.ask()).access;
    if (!this.vault) throw new Error('there is no store to keep the next refresh token in');
    this.shared ??= new SharedTokens(await this.vault(refreshToken), refreshToken);
    return this.shared.get(isUsable, (newest) => this.ask(newest));
  }

  /** Not by openid-client, which refuses an answer whose ID token it cannot check, and so would drop its refresh token. */
  private async ask(refreshToken?: string): Promise<{ access: AccessToken; refreshToken?: string }> {
    const { tokenUrl, clientId, clientSecret, scope } = this.settings;
    const form = new URLSearchParams({
      ...(refreshToken
        ? { grant_type: 'refresh_token', refresh_token: refreshToken }
        : { grant_type: 'client_credentials' }),
      client_id: clientId,
      ...(clientSecret && { client_secret: clientSecret }),
      ...(scope && { scope }),
    });
    const headers = { 'content-type': 'application/x-www-form-urlencoded', accept: 'application/json' };
    const request = { method: 'POST', url: new URL(tokenUrl), headers, body: Buffer.from(String(form)) };
    const reply = await exchange(request, { signal: AbortSignal.timeout(TIMEOUT_MS) });
    // The body is never quoted as it is, since it may hold a token.
    const json = await new Response(reply.text).json().catch(() => undefined);
    const answer = granted.safeParse(json).data;
    if (answer && reply.status === 200) {
      const until = Date.now() + answer.expires_in * SECOND - MARGIN_MS;
      return {
        access: { token: answer.access_token, until, scope },
        refreshToken: answer.refresh_token || undefined,
      };
    }
    const { error = 'its answer holds no token', error_description: why } = denied.safeParse(json).data ?? {};
    throw new Error(redactor([refreshToken ?? ''])(`HTTP ${reply.status}, ${error}${why ? `: ${why}` : ''}`));
  }
}
