import { type Session, sessionSchema } from '../../protocol/api';
import { iso } from '../../protocol/clock';
import { messageOf } from '../../protocol/problems';
import { expireSignOuts, writeSignOut } from '../../store/sign-outs';
import { actionsOf, type Caller } from '../access';
import { bearerToken, SESSION_COOKIE, sessionCookie, setSession, storeUnavailable } from '../authenticate';
import { HttpProblem } from '../problems';
import type { Route } from '../route';
import type { Services } from '../services';

const sessionOf = (caller: Caller): Session => ({
  ...caller,
  actions: actionsOf(caller),
  now: iso(Date.now()),
});

export function sessionRoutes({ access, settings, store }: Services): Route[] {
  return [
    {
      id: 'getSession',
      method: 'GET',
      path: '/v1/session',
      summary: 'Say who the caller is.',
      answers: { 200: ['The caller.', sessionSchema] },
      handle: async ({ caller }) => sessionOf(caller),
    },
    {
      id: 'signIn',
      method: 'PUT',
      path: '/v1/session',
      summary: "Exchange a bearer token for the web app's cookie.",
      answers: { 200: ['The caller, and the cookie.', sessionSchema] },
      async handle({ request, reply, caller }) {
        const token = bearerToken(request);
        if (!token)
          throw new HttpProblem('unauthenticated', 'A session cannot renew itself; send the token.');
        setSession(reply, settings, access.openSession(token, Date.now() + settings.session));
        return sessionOf(caller);
      },
    },
    {
      id: 'signOut',
      method: 'DELETE',
      path: '/v1/session',
      summary: "End the cookie's session on every gateway, and remove the cookie.",
      answers: { 204: ['It has ended.'] },
      problems: ['unavailable'],
      async handle({ request, reply }) {
        const session = access.bySession(request.cookies[SESSION_COOKIE] ?? '');
        if (session) {
          await writeSignOut(store, session).catch((error: unknown) => {
            throw storeUnavailable(error);
          });
          access.sessionsInUse.delete(session.id);
          await expireSignOuts(store, Date.now()).catch((error: unknown) =>
            request.log.warn(`old sign-outs were not cleared: ${messageOf(error)}`),
          );
        }
        return reply.clearCookie(SESSION_COOKIE, sessionCookie(settings)).code(204).send();
      },
    },
  ];
}
