import { once } from 'node:events';
import { createServer } from 'node:http';
import type { Registry } from 'prom-client';
import type { RunningWorker } from './start-worker';

export interface ProbeOptions {
  port: number;
  host: string;
  metrics: Registry;
  /** Nothing while the worker is starting. */
  worker(): RunningWorker | undefined;
}

/** Serves `/healthz`, `/readyz` and `/metrics`. Returns how to stop. */
export async function serveProbes({ port, host, metrics, worker }: ProbeOptions): Promise<() => void> {
  async function answer(path: string | undefined): Promise<[status: number, body: string, type?: string]> {
    if (path === '/healthz') return [200, '{"status":"ok"}'];
    if (path === '/metrics') return [200, await metrics.metrics(), metrics.contentType];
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
    answer(request.url?.split('?')[0]).then(
      ([status, body, type = 'application/json']) =>
        response.writeHead(status, { 'content-type': type }).end(body),
      () => response.writeHead(500).end(),
    );
  });
  await once(server.listen(port, host), 'listening');
  return () => server.close().closeAllConnections();
}
