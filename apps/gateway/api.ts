// Mounts the routes behind authentication, the limits on rate and size, and the subjects' turns.

import { isUtf8 } from 'node:buffer';
import type { FastifyInstance, FastifyReply, FastifyRequest } from 'fastify';
import { parseJson } from '../../config/json-file';
import { inSpan } from '../../config/tracing';
import { MAX_FORM_BYTES } from '../../protocol/batch-api';
import { MINUTE } from '../../protocol/duration';
import { MAX_INPUT_BYTES } from '../../protocol/json';
import { MAX_UPLOAD_BYTES } from '../../protocol/upload';
import type { Limiter, Load } from '../service/limiter';
import type { Caller } from './access';
import { authenticate } from './authenticate';
import { HttpProblem, invalidRequest, toProblem } from './problems';
import type { Exchange, Route } from './route';
import type { Services } from './services';

declare module 'fastify' {
  interface FastifyRequest {
    caller: Caller;
    /** The route's work, which goes on when the caller has left. */
    work?: Promise<unknown>;
  }
}

/** For each address. A good token is never counted here, so a stranger cannot lock anyone out. */
const REFUSALS_PER_MINUTE = 120;

/** Temporal's largest event, in base64. */
const MAX_PAYLOADS_BYTES = 6 * 2 ** 20;
const FILE_LIMITS = { file: MAX_UPLOAD_BYTES, sheet: MAX_FORM_BYTES };
const FILE_LOADS = { file: 'uploads', sheet: 'sheets' } as const;
/** Requests with no token take their turns together. No subject has an empty name. */
const NO_SUBJECT = '';

function parseJsonBody(body: Buffer): unknown {
  if (!isUtf8(body)) throw invalidRequest('body', 'is not UTF-8 text; send it as UTF-8');
  const text = new TextDecoder().decode(body);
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

/** The place is kept until the answer has gone and the work has ended, so that hanging up frees nothing early. */
async function takePlace(
  limiter: Limiter,
  request: FastifyRequest,
  reply: FastifyReply,
  load: Load,
): Promise<void> {
  const leave = await limiter.admit(request.caller.subject, load);
  const { socket } = request.raw;
  if (socket.destroyed) return leave();
  const end = (): void => {
    socket.off('close', end);
    reply.raw.off('finish', end);
    void Promise.allSettled([request.work]).then(leave);
  };
  socket.once('close', end);
  reply.raw.once('finish', end);
}

export function mountApi(app: FastifyInstance, routes: Route[], services: Services): void {
  const { limiter } = services;
  const limitRate = (max: number, keyGenerator: (request: FastifyRequest) => string) => {
    const check = app.createRateLimit({ max, timeWindow: MINUTE, keyGenerator });
    return async (request: FastifyRequest): Promise<void> => {
      const limit = await check(request);
      if (limit.isAllowed || !limit.isExceeded) return;
      const detail = `The limit is ${max} a minute. Nothing was done; repeat later with the same key.`;
      throw new HttpProblem('rate-limited', detail, {}, limit.ttlInSeconds);
    };
  };
  const limitCaller = limitRate(services.settings.requestsPerMinute, ({ caller }) => caller.id);
  const limitRefusals = limitRate(REFUSALS_PER_MINUTE, ({ ip }) => ip);

  // Before the body is read, so that a stranger's upload takes no memory.
  const admit = async (
    request: FastifyRequest,
    reply: FastifyReply,
    { role, forTemporalUi, body }: Route,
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
    await takePlace(limiter, request, reply, typeof body === 'string' ? FILE_LOADS[body] : 'requests');
  };

  app.decorateRequest('caller');
  app.decorateRequest('work');
  for (const route of routes) {
    const fileLimit = typeof route.body === 'string' && FILE_LIMITS[route.body];
    void app.register(async (scope) => {
      scope.removeAllContentTypeParsers();
      // An upload is known by its bytes and by the name that a command gives it, so it may come under any type.
      const takesBytes = fileLimit || route.authenticatesItself;
      // A sheet's form is left unread, for its route to write to disk.
      if (route.body === 'sheet') scope.addContentTypeParser('*', (_, __, done) => done(null));
      else
        scope.addContentTypeParser(
          takesBytes ? '*' : 'application/json',
          { parseAs: 'buffer' },
          (_, body, done) => done(null, body),
        );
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
        handler: (request, reply) => {
          const { caller, raw } = request;
          const body = request.body as Buffer | undefined;
          const size = { bytes: body?.length ?? 0, isJson: !fileLimit };
          request.work = limiter.inTurn(
            route.authenticatesItself ? NO_SUBJECT : caller.subject,
            size,
            async () => {
              // Its caller left while it waited.
              if (raw.socket.destroyed) return void reply.hijack();
              if (body && !takesBytes) request.body = parseJsonBody(body);
              return handle(route, { ...services, request, reply, caller });
            },
          );
          return request.work.catch(async (error: unknown) => {
            if (route.authenticatesItself && toProblem(error).code === 'unauthenticated')
              await limitRefusals(request);
            throw error;
          });
        },
      });
    });
  }
}
