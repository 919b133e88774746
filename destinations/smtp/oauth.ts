// Access tokens for SMTP and IMAP, by client credentials or by a refresh token (RFC 6749).
import { Mutex } from 'async-mutex';
import { z } from 'zod';
import { redactor } from '../../config/redactor';
import { MINUTE, SECOND } from '../../protocol/duration';
import { messageOf } from '../../protocol/problems';
import { exchange } from '../http/exchange';
import { httpUrl } from '../http/settings';

const TIMEOUT_MS = 30 * SECOND;
/** A token is not used so near its end that it could lapse during a sign-in. */
const MARGIN_MS = MINUTE;
/** For an answer that does not say how long its token lasts. */
const USUAL_SECONDS = 600;

const text = z.string().min(1);
export const oauthSettings = z
  .strictObject({
    tokenUrl: httpUrl,
    clientId: text,
    clientSecret: text.optional(),
    refreshToken: text.optional(),
    scope: text.optional(),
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
  private current?: { token: string; until: number };
  /** Some servers replace it at each use. The config's is used again after a restart. */
  private refreshToken?: string;
  private readonly turn = new Mutex();

  constructor(private readonly settings: OAuthSettings) {
    this.refreshToken = settings.refreshToken;
  }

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
      // It may have been revoked. These are nodemailer's and imapflow's signs of a refused sign-in.
      if ((fields.code === 'EAUTH' || fields.authenticationFailed) && this.current?.token === token)
        this.current = undefined;
      for (const name of ['message', 'stack', 'response', 'responseText'])
        if (typeof fields[name] === 'string')
          Object.defineProperty(fields, name, { value: redact(fields[name]) });
      throw error;
    }
  }

  private async get(): Promise<string> {
    if (this.current && Date.now() < this.current.until) return this.current.token;
    const answer = await this.ask().catch((error: unknown) => {
      const cause = redactor([this.refreshToken ?? ''])(messageOf(error));
      throw new NoTokenError(
        `no OAuth token could be had from ${new URL(this.settings.tokenUrl).host}: ${cause}`,
      );
    });
    this.refreshToken &&= answer.refresh_token ?? this.refreshToken;
    this.current = { token: answer.access_token, until: Date.now() + answer.expires_in * SECOND - MARGIN_MS };
    return answer.access_token;
  }

  private async ask(): Promise<z.output<typeof granted>> {
    const { tokenUrl, clientId, clientSecret, scope } = this.settings;
    const form = new URLSearchParams({
      ...(this.refreshToken
        ? { grant_type: 'refresh_token', refresh_token: this.refreshToken }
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
    if (answer && reply.status === 200) return answer;
    const { error = 'its answer holds no token', error_description: why } = denied.safeParse(json).data ?? {};
    throw new Error(`HTTP ${reply.status}, ${error}${why ? `: ${why}` : ''}`);
  }
}
