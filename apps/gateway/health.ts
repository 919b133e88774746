import type { FastifyInstance } from 'fastify';
import { createMetricsCheck, METRICS_REFUSAL } from '../../config/metrics-access';
import { createWriteCheck } from '../../store/write-check';
import { HttpProblem } from './problems';
import type { Services } from './services';
import { isExposed } from './settings';

/** For a load balancer and Prometheus. They say nothing of any subject. */
export function mountHealth(
  app: FastifyInstance,
  { config, settings, client, store, metrics }: Services,
): void {
  const mayReadMetrics = createMetricsCheck(config, { exposed: isExposed(settings) });
  const { temporal } = client;
  const takesWrites = createWriteCheck(store);
  const verdict = (check: Promise<unknown>): Promise<string> =>
    check.then(
      () => 'ok',
      () => 'unavailable',
    );

  app.get('/healthz', async () => ({ status: 'ok' }));
  app.get('/readyz', async (_, reply) => {
    const { namespace } = temporal;
    const checks = await Promise.all([
      verdict(temporal.call(({ workflowService }) => workflowService.describeNamespace({ namespace }))),
      takesWrites().then((ok) => (ok ? 'ok' : 'unavailable')),
    ]);
    const ready = checks.every((check) => check === 'ok');
    reply.code(ready ? 200 : 503);
    return { status: ready ? 'ready' : 'unavailable', temporal: checks[0], store: checks[1] };
  });
  app.get('/metrics', async ({ headers }, reply) => {
    if (!mayReadMetrics(headers)) throw new HttpProblem('unauthenticated', METRICS_REFUSAL);
    return reply.type(metrics.registry.contentType).send(await metrics.text());
  });
}
