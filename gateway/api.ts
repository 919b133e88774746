// Mounts the routes behind authentication and the limits on rate and size.

import type { FastifyInstance, FastifyReply, FastifyRequest } from 'fastify';
import { parseJson } from '../config/json-file';
import { inSpan } from '../config/tracing';
import { MAX_SHEET_BYTES } from '../protocol/batch-api';
import { MINUTE } from '../protocol/duration';
import { MAX_INPUT_BYTES } from '../protocol/json';
import { InvalidInputError } from '../protocol/problems';
import { MAX_UPLOAD_BYTES } from '../protocol/upload';
import type { Caller } from './access';
import { authenticate } from './authenticate';
import { HttpProblem, problemOf } from './problems';
import type { Exchange, Route } from './route';
import type { Services } from './services';

declare module 'fastify' {
  interface FastifyRequest {
    caller: Caller;
  }
}

/** For each address. A good token is never counted here, so a stranger cannot lock anyone out. */
const REFUSALS_PER_MINUTE = 120;

/** Temporal's largest event, in base64. */
const MAX_PAYLOADS_BYTES = 6 * 2 ** 20;
const FILE_LIMITS = { file: MAX_UPLOAD_BYTES, sheet: MAX_SHEET_BYTES };

function textOf(body: Buffer): string {
  try {
    return new TextDecoder('utf-8', { fatal: true }).decode(body);
  } catch {
    throw new InvalidInputError('request', [
      { field: 'body', message: 'is not UTF-8 text; send it as UTF-8' },
    ]);
  }
}

async function parseJsonBody(_: FastifyRequest, body: Buffer): Promise<unknown> {
  const text = textOf(body);
  return text ? parseJson('request', 'body', text) : undefined;
}

/** Lets the pages of Temporal's UI read the reply, and no others. Says whether it is one of them. */
function invite({ headers }: FastifyRequest, reply: FastifyReply, { settings }: Services): boolean {
  const isUi = Boolean(settings.temporalUi) && headers.origin === new URL(settings.temporalUi ?? '').origin;
  if (isUi)
    reply.headers({
      'access-control-allow-origin': headers.origin,
      'access-control-allow-credentials': 'true',
      'access-control-allow-headers': 'authorization, authorization-extras, content-type, x-namespace',
    });
  return isUi;
}

/** Open pages poll, so reads have no span. The path is the route's, since a request's may hold a key. */
function handle(route: Route, exchange: Exchange): Promise<unknown> {
  const { method, path } = route;
  if (method === 'GET') return route.handle(exchange);
  const attributes = { 'http.request.method': method, 'http.route': path };
  return inSpan(`${method} ${path}`, { attributes, headers: exchange.request.headers }, () =>
    route.handle(exchange),
  );
}

export function mountApi(app: FastifyInstance, routes: Route[], services: Services): void {
  const limiter = (max: number, keyGenerator: (request: FastifyRequest) => string) => {
    const check = app.createRateLimit({ max, timeWindow: MINUTE, keyGenerator });
    return async (request: FastifyRequest): Promise<void> => {
      const limit = await check(request);
      if (limit.isAllowed || !limit.isExceeded) return;
      const detail = `The limit is ${max} a minute. Nothing was done; repeat later with the same key.`;
      throw new HttpProblem('rate-limited', detail, {}, limit.ttlInSeconds);
    };
  };
  const limitCaller = limiter(services.settings.requestsPerMinute, ({ caller }) => caller.id);
  const limitRefusals = limiter(REFUSALS_PER_MINUTE, ({ ip }) => ip);

  // Before the body is read, so that a stranger's upload takes no memory.
  const admit = async (
    request: FastifyRequest,
    reply: FastifyReply,
    { role, forTemporalUi }: Route,
  ): Promise<void> => {
    try {
      request.caller = await authenticate(
        services,
        request,
        forTemporalUi && invite(request, reply, services),
      );
    } catch (error) {
      if (request.headers.authorization) await limitRefusals(request);
      throw error;
    }
    const { subject, name, roles, operator } = request.caller;
    request.log = request.log.child({ subject, caller: name });
    await limitCaller(request);
    if (role && !roles.includes(role))
      throw new HttpProblem('forbidden', `This needs a token with the role ${role}.`);
    if (forTemporalUi && !operator)
      throw new HttpProblem('forbidden', 'This needs a rule with "operator: true".');
  };

  app.decorateRequest('caller');
  for (const route of routes) {
    const fileLimit = typeof route.body === 'string' && FILE_LIMITS[route.body];
    void app.register(async (scope) => {
      scope.removeAllContentTypeParsers();
      // An upload is known by its bytes and by the name that a command gives it, so it may come under any type.
      if (fileLimit || route.authenticatesItself)
        scope.addContentTypeParser('*', { parseAs: 'buffer' }, (_, body, done) => done(null, body));
      else scope.addContentTypeParser('application/json', { parseAs: 'buffer' }, parseJsonBody);
      if (route.forTemporalUi)
        scope.options(route.path, (request, reply) =>
          reply.code(invite(request, reply, services) ? 204 : 403).send(),
        );
      scope.route<{ Params: Record<string, string> }>({
        method: route.method,
        url: route.path.replace(/\{(\w+)\}/g, ':$1'),
        bodyLimit: fileLimit || (route.forTemporalUi ? MAX_PAYLOADS_BYTES : MAX_INPUT_BYTES),
        onRequest: async (request, reply) => {
          reply.header('cache-control', 'no-store');
          if (!route.authenticatesItself) await admit(request, reply, route);
        },
        handler: (request, reply) =>
          handle(route, { request, reply, caller: request.caller }).catch(async (error: unknown) => {
            if (route.authenticatesItself && problemOf(error).code === 'unauthenticated')
              await limitRefusals(request);
            throw error;
          }),
      });
    });
  }
}
