// Signing in at the company's provider. These routes are pages' addresses, so they answer with redirects.
import type { FastifyReply, FastifyRequest } from 'fastify';
import { z } from 'zod';
import { type SignInRefusal, signInWaysSchema } from '../../../protocol/api';
import { MINUTE, SECOND } from '../../../protocol/duration';
import { shortHash } from '../../../protocol/identity';
import { messageOf } from '../../../protocol/problems';
import { needsHttps, setSession } from '../authenticate';
import type { People } from '../oidc/people';
import type { OidcSettings } from '../oidc/settings';
import type { Route } from '../route';
import type { Services } from '../services';
import type { GatewaySettings } from '../settings';

const CALLBACK = '/v1/oidc/callback';
/** Time enough to find a phone for the second factor. */
const ATTEMPT_MS = 15 * MINUTE;
/** So that the cookie stays below the 4 KB that browsers keep. */
const MAX_PATH_CHARACTERS = 2000;

const startQuery = z.object({
  next: z.string().max(MAX_PATH_CHARACTERS).catch('/').describe('The page to come back to.'),
});
const attemptSchema = z.object({
  state: z.string(),
  nonce: z.string(),
  verifier: z.string(),
  begunAt: z.number(),
  page: z.string(),
});

/** One for each attempt, so that two tabs can sign in at once. */
const cookieName = (state: unknown): string => `z29c_sign_in_${shortHash(String(state)).slice(0, 12)}`;

function oidcRoutes(settings: GatewaySettings, oidc: OidcSettings, people: People): Route[] {
  const { publicUrl = '' } = settings;
  const { Provider } = require('../oidc/provider') as typeof import('../oidc/provider');
  const provider = new Provider(oidc, publicUrl + CALLBACK);
  // Lax, since the way back from the provider begins on another site.
  const cookie = (request: FastifyRequest) =>
    ({ path: CALLBACK, httpOnly: true, sameSite: 'lax', secure: needsHttps(settings, request) }) as const;

  function refuse(reply: FastifyReply, page: string, why: SignInRefusal, cause?: unknown): FastifyReply {
    const { error } = Object(cause);
    reply.request.log.warn({ why, cause: cause && messageOf(cause), error }, 'sign-in refused');
    return reply.redirect(`${page}#sign-in=${why}`, 303);
  }

  const redirects: Pick<Route, 'method' | 'authenticatesItself' | 'answers'> = {
    method: 'GET',
    authenticatesItself: true,
    answers: { 303: ['On to the provider, or back to the web app.'] },
  };
  return [
    {
      ...redirects,
      id: 'startSignIn',
      path: '/v1/oidc/start',
      summary: "Send a browser to the company's provider.",
      query: startQuery,
      async handle({ request, reply }) {
        const { next } = startQuery.parse(request.query);
        const { pathname = '/', search = '' } = URL.parse(next, publicUrl) ?? {};
        const page = publicUrl + (pathname.startsWith('/') ? pathname + search : '/');
        try {
          const { url, ...challenge } = await provider.begin();
          const attempt = people.seal('sign-in', { ...challenge, page }, Date.now() + ATTEMPT_MS);
          return reply
            .setCookie(cookieName(challenge.state), attempt, {
              ...cookie(request),
              maxAge: ATTEMPT_MS / SECOND,
            })
            .redirect(url, 303);
        } catch (error) {
          return refuse(reply, page, 'provider', error);
        }
      },
    },
    {
      ...redirects,
      id: 'finishSignIn',
      path: CALLBACK,
      summary: "Take the provider's answer, and open a session.",
      async handle({ request, reply }) {
        const { search, searchParams } = new URL(request.url, publicUrl);
        const name = cookieName(searchParams.get('state'));
        const attempt = people.unseal('sign-in', attemptSchema, request.cookies[name])?.value;
        if (!attempt) return refuse(reply, `${publicUrl}/`, 'stale');
        reply.clearCookie(name, cookie(request));
        try {
          const account = await provider.finish(search, attempt);
          const session =
            'refusal' in account ? account : people.openSession(account, Date.now() + settings.session);
          if ('refusal' in session) return refuse(reply, attempt.page, session.refusal, session.cause);
          return setSession(reply, settings, session.cookie).redirect(attempt.page, 303);
        } catch (error) {
          return refuse(reply, attempt.page, 'provider', error);
        }
      },
    },
  ];
}

export function signInRoutes({ settings, people }: Services): Route[] {
  return [
    {
      id: 'getSignInWays',
      method: 'GET',
      path: '/v1/sign-in',
      summary: 'Say how a person can sign in.',
      authenticatesItself: true,
      answers: { 200: ['Beside a token.', signInWaysSchema] },
      handle: async () => ({ oidc: Boolean(people) }),
    },
    ...(settings.oidc && people ? oidcRoutes(settings, settings.oidc, people) : []),
  ];
}
