import { join } from 'node:path';
import staticFiles from '@fastify/static';
import type { FastifyInstance } from 'fastify';
import { packageFile } from '../../config/package-file';
import { HttpProblem, sendProblem } from './problems';

/** Serves the built web app. Its pages hold no data, so they need no session. */
export async function mountPages(app: FastifyInstance): Promise<void> {
  const root = packageFile('dist', 'apps', 'web');
  // An asset's name holds its digest, so it never changes.
  await app.register(staticFiles, {
    root: join(root, 'assets'),
    prefix: '/assets/',
    immutable: true,
    maxAge: '1y',
  });
  app.setNotFoundHandler((request, reply) => {
    const isPage = request.method === 'GET' && !/^\/(v1|assets)\b/.test(request.url);
    if (isPage && (request.url === '/' || request.headers.accept?.includes('text/html')))
      return reply.header('cache-control', 'no-cache').sendFile('index.html', root, { cacheControl: false });
    return sendProblem(reply, new HttpProblem('no-route', 'There is no such route; see /openapi.json.'));
  });
}
