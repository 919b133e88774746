import { once } from 'node:events';
import { createServer, type IncomingMessage } from 'node:http';
import type { Registry } from 'prom-client';
import type { Config } from '../config/config';
import { isLoopback } from '../config/loopback';
import { createMetricsCheck, METRICS_REFUSAL } from '../config/metrics-access';
import type { RunningWorker } from './start-worker';

export interface ProbeOptions {
  config: Config;
  port: number;
  host: string;
  metrics: Registry;
  /** Nothing while the worker is starting. */
  worker(): RunningWorker | undefined;
}

/** Serves `/healthz`, `/readyz` and `/metrics`. Returns how to stop. */
export async function serveProbes({
  config,
  port,
  host,
  metrics,
  worker,
}: ProbeOptions): Promise<() => void> {
  const mayReadMetrics = createMetricsCheck(config, { exposed: !isLoopback(host) });
  async function answer({
    url,
    headers,
  }: IncomingMessage): Promise<[status: number, body: string, type?: string]> {
    const path = url?.split('?')[0];
    if (path === '/healthz') return [200, '{"status":"ok"}'];
    if (path === '/metrics')
      return mayReadMetrics(headers)
        ? [200, await metrics.metrics(), metrics.contentType]
        : [401, METRICS_REFUSAL, 'text/plain'];
    if (path !== '/readyz') return [404, '{"status":"not-found"}'];
    const checks = (await worker()?.check()) ?? { polling: false };
    const ready = Object.values(checks).every(Boolean);
    const words = Object.entries(checks).map(([name, ok]) => [name, ok ? 'ok' : 'unavailable']);
    return [
      ready ? 200 : 503,
      JSON.stringify({ status: ready ? 'ready' : 'unavailable', ...Object.fromEntries(words) }),
    ];
  }

  const server = createServer((request, response) => {
    answer(request).then(
      ([status, body, type = 'application/json']) =>
        response.writeHead(status, { 'content-type': type }).end(body),
      () => response.writeHead(500).end(),
    );
  });
  await once(server.listen(port, host), 'listening');
  return () => server.close().closeAllConnections();
}
