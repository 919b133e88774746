import type { FastifyRequest } from 'fastify';
import type { Access, Caller } from './access';
import { HttpProblem } from './problems';

export const SESSION_COOKIE = 'z29c_session';
export const CALLER_HEADER = 'z29c-caller';

export const bearerToken = ({ headers }: FastifyRequest): string | undefined =>
  /^Bearer +(\S+)$/i.exec(headers.authorization ?? '')?.[1];

/** By the bearer token if there is an `Authorization` header, else by the browser's cookie. */
export function authenticate(access: Access, request: FastifyRequest): Caller {
  const { headers, cookies, method } = request;
  const session = headers.authorization === undefined ? cookies[SESSION_COOKIE] : undefined;
  const caller = session ? access.bySession(session) : access.byToken(bearerToken(request) ?? '');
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
  if (session && method !== 'GET' && method !== 'HEAD' && (foreign || expected === undefined))
    throw new HttpProblem('forbidden', "A session changes things only from the web app's own pages.");
  return caller;
}
