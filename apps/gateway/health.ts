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

  app.get('/healthz', async () => ({ status: 'ok' }));
  app.get('/readyz', async (_, reply) => {
    const { namespace } = temporal;
    const answers = temporal.call(({ workflowService }) => workflowService.describeNamespace({ namespace }));
    const checks = await Promise.all([answers.then(Boolean, () => false), takesWrites()]);
    const [temporalState, storeState] = checks.map((ok) => (ok ? 'ok' : 'unavailable'));
    const ready = checks.every(Boolean);
    reply.code(ready ? 200 : 503);
    return { status: ready ? 'ready' : 'unavailable', temporal: temporalState, store: storeState };
  });
  app.get('/metrics', async ({ headers }, reply) => {
    if (!mayReadMetrics(headers)) throw new HttpProblem('unauthenticated', METRICS_REFUSAL);
    return reply.type(metrics.registry.contentType).send(await metrics.registry.metrics());
  });
}
