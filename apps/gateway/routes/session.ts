import { createHmac, randomUUID } from 'node:crypto';
import { isInClear } from '../../../config/insecure';
import { bearerToken } from '../../../config/tokens';
import { type Lock, lockRequestSchema, lockSchema, type Session, sessionSchema } from '../../../protocol/api';
import { iso } from '../../../protocol/clock';
import { messageOf, parseInput } from '../../../protocol/problems';
import type { GatewaySecret } from '../../../store/gateway-secret';
import { expireSignOuts, writeSignOut } from '../../../store/sign-outs';
import { listAllowedActions } from '../access';
import {
  cookieInUse,
  needsHttps,
  SESSION_COOKIE,
  sessionCookie,
  setSession,
  throwStoreUnavailable,
} from '../authenticate';
import { HttpProblem } from '../problems';
import type { Exchange, Route } from '../route';

const loadStorageKey = (secret: GatewaySecret, owner: string): Promise<Buffer> =>
  secret.derive('browser storage', owner).catch(throwStoreUnavailable);

/** `endsAt`: of the cookie, if the caller is a browser. */
async function describe({ caller, secret }: Exchange, endsAt?: number): Promise<Session> {
  const browser = endsAt
    ? { endsAt: iso(endsAt), storageKey: (await loadStorageKey(secret, caller.id)).toString('hex') }
    : undefined;
  return { ...caller, actions: listAllowedActions(caller), now: iso(Date.now()), browser };
}

export const sessionRoutes: Route[] = [
  {
    id: 'getSession',
    method: 'GET',
    path: '/v1/session',
    summary: 'Say who the caller is.',
    answers: { 200: ['The caller.', sessionSchema] },
    async handle(exchange) {
      const cookie = cookieInUse(exchange.request);
      return describe(exchange, cookie ? exchange.access.bySession(cookie)?.expiresAt : undefined);
    },
  },
  {
    id: 'signIn',
    method: 'PUT',
    path: '/v1/session',
    summary: "Exchange a bearer token for the web app's cookie.",
    answers: { 200: ['The caller, and the cookie.', sessionSchema] },
    problems: ['forbidden', 'unavailable'],
    async handle(exchange) {
      const { request, reply, access, settings } = exchange;
      const token = bearerToken(request.headers);
      if (!token) throw new HttpProblem('unauthenticated', 'A session cannot renew itself; send the token.');
      const { origin } = request.headers;
      // The browser would drop the cookie with no word.
      if (isInClear(origin) && needsHttps(settings, request))
        throw new HttpProblem(
          'forbidden',
          `This page came with no TLS, so use its https:// address. To allow plain HTTP, an operator sets gateway: { publicUrl: "${origin}", insecure: true }`,
        );
      const endsAt = Date.now() + settings.session;
      const session = await describe(exchange, endsAt);
      setSession(reply, settings, access.openSession(token, endsAt));
      return session;
    },
  },
  {
    id: 'createLock',
    method: 'POST',
    path: '/v1/session/locks',
    summary:
      'Make a new key that only its owner can get again. The web app encrypts with it what an earlier release left in clear.',
    body: lockRequestSchema,
    answers: { 200: ['It opens nothing that was encrypted before.', lockSchema] },
    problems: ['unavailable'],
    async handle({ request, secret }): Promise<Lock> {
      const { owner } = parseInput('request', lockRequestSchema, request.body);
      const salt = randomUUID();
      const storageKey = await loadStorageKey(secret, owner);
      return { salt, key: createHmac('sha256', storageKey).update(salt).digest('hex') };
    },
  },
  {
    id: 'signOut',
    method: 'DELETE',
    path: '/v1/session',
    summary: "End the cookie's session on every gateway, and remove the cookie.",
    answers: { 204: ['It has ended.'] },
    problems: ['unavailable'],
    async handle({ request, reply, access, settings, store }) {
      const session = access.bySession(request.cookies[SESSION_COOKIE] ?? '');
      if (session) {
        await writeSignOut(store, session).catch(throwStoreUnavailable);
        access.sessionsInUse.delete(session.id);
        await expireSignOuts(store, Date.now()).catch((error: unknown) =>
          request.log.warn(`old sign-outs were not cleared: ${messageOf(error)}`),
        );
      }
      return reply.clearCookie(SESSION_COOKIE, sessionCookie(settings, request)).code(204).send();
    },
  },
];
