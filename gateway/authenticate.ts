import type { FastifyReply, FastifyRequest } from 'fastify';
import { SECOND } from '../protocol/duration';
import { isSignedOut } from '../store/sign-outs';
import type { Caller } from './access';
import { HttpProblem } from './problems';
import type { Services } from './services';
import type { GatewaySettings } from './settings';

export const SESSION_COOKIE = 'z29c_session';
export const CALLER_HEADER = 'z29c-caller';

export const sessionCookie = ({ publicUrl }: GatewaySettings) =>
  ({
    path: '/v1',
    httpOnly: true,
    sameSite: 'strict',
    secure: publicUrl?.startsWith('https:') ?? false,
  }) as const;

export const setSession = (reply: FastifyReply, settings: GatewaySettings, value: string): FastifyReply =>
  reply.setCookie(SESSION_COOKIE, value, {
    ...sessionCookie(settings),
    maxAge: Math.ceil(settings.session / SECOND),
  });

export const bearerToken = ({ headers }: FastifyRequest): string | undefined =>
  /^Bearer +(\S+)$/i.exec(headers.authorization ?? '')?.[1];

export const storeUnavailable = (cause: unknown): HttpProblem =>
  Object.assign(
    new HttpProblem('unavailable', 'The store, which knows of sign-outs, did not answer. Try again.', {}, 1),
    { cause },
  );

async function callerOf({ access, store }: Services, cookie: string): Promise<Caller | undefined> {
  const session = access.bySession(cookie);
  if (!session) return undefined;
  const signedOut = await isSignedOut(store, session).catch((error: unknown) => {
    // Those who are at work go on through an outage, which is when they most need to see their deliveries.
    if (access.sessionsInUse.has(session.id)) return false;
    throw storeUnavailable(error);
  });
  access.sessionsInUse.set(session.id, signedOut ? undefined : true);
  return signedOut ? undefined : session.caller;
}

/** By the bearer token if there is an `Authorization` header, else by the browser's cookie. `isInvited`: its page may use that cookie. */
export async function authenticate(
  services: Services,
  request: FastifyRequest,
  isInvited = false,
): Promise<Caller> {
  const { headers, cookies, method } = request;
  const session = headers.authorization === undefined ? cookies[SESSION_COOKIE] : undefined;
  const caller = session
    ? await callerOf(services, session)
    : services.access.byToken(bearerToken(request) ?? '');
  if (!caller) {
    const detail = session
      ? 'The session has ended.'
      : 'Send "Authorization: Bearer" and a token of the config.';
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
