import type { FastifyReply, FastifyRequest } from 'fastify';
import { isLocalRequest } from '../../config/local-request';
import { bearerToken, MIN_TOKEN_CHARACTERS } from '../../config/tokens';
import { SECOND } from '../../protocol/duration';
import { isSignedOut } from '../../store/sign-outs';
import type { Caller } from './access';
import { HttpProblem, unavailable } from './problems';
import type { Services } from './services';
import { type GatewaySettings, isExposed } from './settings';

export const SESSION_COOKIE = 'z29c_session';
export const CALLER_HEADER = 'z29c-caller';

/** A cookie goes with no TLS only to this machine, or where the operator has allowed it. */
export function needsHttps(settings: GatewaySettings, { headers }: Pick<FastifyRequest, 'headers'>): boolean {
  const { publicUrl, insecure } = settings;
  if (publicUrl?.startsWith('https:') || headers.origin?.startsWith('https:')) return true;
  if (publicUrl) return !insecure && !isLocalRequest(headers);
  return isExposed(settings) || !isLocalRequest(headers);
}

export const sessionCookie = (settings: GatewaySettings, request: FastifyRequest) =>
  ({ path: '/v1', httpOnly: true, sameSite: 'strict', secure: needsHttps(settings, request) }) as const;

export const setSession = (reply: FastifyReply, settings: GatewaySettings, value: string): FastifyReply =>
  reply.setCookie(SESSION_COOKIE, value, {
    ...sessionCookie(settings, reply.request),
    maxAge: Math.ceil(settings.session / SECOND),
  });

/** The cookie counts only when there is no `Authorization` header. */
export const cookieInUse = ({ headers, cookies }: FastifyRequest): string | undefined =>
  headers.authorization === undefined ? cookies[SESSION_COOKIE] : undefined;

export function throwStoreUnavailable(cause: unknown): never {
  throw Object.assign(unavailable('The store, which knows of sessions, did not answer. Try again.'), {
    cause,
  });
}

async function findSessionCaller({ access, store }: Services, cookie: string): Promise<Caller | undefined> {
  const session = access.bySession(cookie);
  if (!session) return undefined;
  const signedOut = await isSignedOut(store, session).catch((error: unknown) => {
    // Those who are at work go on through an outage, which is when they most need to see their deliveries.
    if (access.sessionsInUse.has(session.id)) return false;
    return throwStoreUnavailable(error);
  });
  access.sessionsInUse.set(session.id, signedOut ? undefined : true);
  return signedOut ? undefined : session.caller;
}

/** By the browser's cookie or the bearer token. `isInvited`: its page may use that cookie. */
export async function authenticate(
  services: Services,
  request: FastifyRequest,
  isInvited = false,
): Promise<Caller> {
  const { headers, method } = request;
  const [session, token = ''] = [cookieInUse(request), bearerToken(headers)];
  // A gateway on loopback takes short tokens, and does not know that a proxy has been put before it.
  const isGuessable = token.length < MIN_TOKEN_CHARACTERS && !isLocalRequest(headers);
  const caller = session
    ? await findSessionCaller(services, session)
    : !isGuessable && services.access.byToken(token);
  if (!caller) {
    const detail = session
      ? 'The session has ended.'
      : `Send "Authorization: Bearer" and a token that the config's "access" has${token && isGuessable ? `, of at least ${MIN_TOKEN_CHARACTERS} characters` : ''}.`;
    throw new HttpProblem('unauthenticated', detail);
  }

  // Another tab may have signed in as someone else, under whose subject the key would be a new intent.
  const expected = headers[CALLER_HEADER];
  if (expected !== undefined && expected !== caller.id)
    throw new HttpProblem('unauthenticated', 'This browser is now signed in as someone else.');
  // SameSite still trusts other ports and subdomains. Their pages cannot set a header, since CORS is off.
  const foreign = (headers['sec-fetch-site'] ?? 'same-origin') !== 'same-origin';
  if (session && !isInvited && method !== 'GET' && method !== 'HEAD' && (foreign || expected === undefined))
    throw new HttpProblem('forbidden', "A session changes things only from the web app's own pages.");
  return caller;
}
