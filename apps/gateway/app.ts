import cookie from '@fastify/cookie';
import helmet from '@fastify/helmet';
import rateLimit from '@fastify/rate-limit';
import fastify, { type FastifyBaseLogger, type FastifyInstance, LogController } from 'fastify';
import { rootMessage } from '../../client/errors';
import { MINUTE } from '../../protocol/duration';
import { MAX_LABEL_CHARACTERS } from '../../protocol/names';
import { mountApi } from './api';
import { mountHealth } from './health';
import { mountMailFrame } from './mail-frame';
import { openApi } from './openapi';
import { mountPages } from './pages';
import { HttpProblem, PROBLEMS, sendProblem, toProblem } from './problems';
import type { Route } from './route';
import { deliveryActionRoute } from './routes/act';
import { batchUploadRoutes } from './routes/batch-uploads';
import { batchRoutes } from './routes/batches';
import { capabilitiesRoute } from './routes/capabilities';
import { codecRoutes } from './routes/codec';
import { eventRoute } from './routes/events';
import { exportRoutes } from './routes/exports';
import { figuresRoute } from './routes/figures';
import { previewRoutes } from './routes/previews';
import { readRoutes } from './routes/read';
import { sandboxRoute } from './routes/sandbox';
import { sessionRoutes } from './routes/session';
import { signInRoutes } from './routes/sign-in';
import { stopRoutes } from './routes/stops';
import { submitRoutes } from './routes/submit';
import type { Services } from './services';

/** A key's character takes up to nine in a path. */
const MAX_PARAMETER_CHARACTERS = MAX_LABEL_CHARACTERS * 9;
/** Enough for the largest upload on a slow line. */
const REQUEST_TIMEOUT_MS = 5 * MINUTE;

const SELF = ["'self'"];
const NONE = ["'none'"];
const CONTENT_POLICY = {
  defaultSrc: NONE,
  scriptSrc: SELF,
  styleSrc: SELF,
  imgSrc: SELF,
  fontSrc: SELF,
  connectSrc: SELF,
  workerSrc: SELF,
  frameSrc: SELF,
  baseUri: NONE,
  formAction: NONE,
  frameAncestors: NONE,
};

const listRoutes = (services: Services): Route[] => [
  ...submitRoutes(services),
  ...readRoutes,
  deliveryActionRoute,
  ...batchRoutes,
  ...batchUploadRoutes,
  capabilitiesRoute,
  ...previewRoutes,
  ...stopRoutes,
  eventRoute,
  figuresRoute,
  ...exportRoutes,
  ...sessionRoutes,
  ...signInRoutes(services),
  ...codecRoutes,
  ...(services.sandbox ? [sandboxRoute] : []),
];

export async function createApp(services: Services, log: FastifyBaseLogger): Promise<FastifyInstance> {
  const app = fastify({
    loggerInstance: log,
    // Its own lines hold the URL, and so users' keys and filters.
    logController: new LogController({ disableRequestLogging: true }),
    requestTimeout: REQUEST_TIMEOUT_MS,
    return503OnClosing: false,
    routerOptions: { maxParamLength: MAX_PARAMETER_CHARACTERS },
    frameworkErrors: (_error, _request, reply) =>
      void sendProblem(
        reply,
        new HttpProblem('invalid', 'The path must be percent-encoded UTF-8, and not too long.'),
      ),
  });
  await app.register(helmet, {
    contentSecurityPolicy: { useDefaults: false, directives: CONTENT_POLICY },
    frameguard: { action: 'deny' },
    hsts: services.settings.publicUrl?.startsWith('https:') ? { includeSubDomains: false } : false,
  });
  await app.register(cookie);
  await app.register(rateLimit, { global: false });

  app.setErrorHandler((error, request, reply) => {
    const problem = toProblem(error, request.routeOptions.bodyLimit);
    // A refusal's text may quote the input, so only the cause of our own failure is logged.
    const cause = PROBLEMS[problem.code][0] >= 500 ? rootMessage(error) : undefined;
    request.log = request.log.child({ problem: problem.code, cause });
    return sendProblem(reply, problem);
  });
  app.addHook('onResponse', async ({ log, method, routeOptions }, { statusCode, elapsedTime }) => {
    const fields = { method, route: routeOptions.url, status: statusCode, ms: Math.round(elapsedTime) };
    // Open pages poll, and would drown the rest.
    const routine = method === 'GET' && statusCode < 400;
    log[statusCode >= 500 ? 'warn' : routine ? 'debug' : 'info'](fields, 'request');
  });

  const routes = listRoutes(services);
  const description = openApi(routes);
  app.get('/openapi.json', async () => description);
  mountHealth(app, services);
  mountApi(app, routes, services);
  mountMailFrame(app);
  await mountPages(app);
  return app;
}
