import { collectDefaultMetrics, Registry } from 'prom-client';
import { serveProbes } from '../../../worker/probes';
import { installRuntime } from '../../../worker/runtime';
import { type RunningWorker, startWorker } from '../../../worker/start-worker';
import { createLog } from '../log';
import { portFlag } from '../ports';
import { type CliCommand, print } from '../result';
import { stopRequested } from '../stop-signal';

export const command: CliCommand<{ port?: string; host: string }> = {
  configure(declared) {
    declared
      .option('--port <port>', 'serve /healthz, /readyz and /metrics on this port')
      .option('--host <address>', 'where to serve them', '127.0.0.1');
  },
  async run(_, options, context) {
    const config = context.config();
    const log = createLog(options);
    installRuntime(log);

    let worker: RunningWorker | undefined;
    const port = options.port && portFlag('--port', options.port);
    const metrics = port ? new Registry() : undefined;
    if (metrics) collectDefaultMetrics({ register: metrics });
    const stopProbes =
      port && metrics
        ? await serveProbes({ config, port, host: options.host, metrics, worker: () => worker })
        : undefined;
    try {
      worker = await startWorker({ config, log, metrics });
      const stopping = stopRequested();
      log.info('worker ready');
      if (options.json) print({ json: { status: 'ready' }, text: '' }, options);
      await Promise.race([stopping, worker.stopped]);
      log.info('stopping once the sends under way have their outcomes');
      await worker.stop();
    } finally {
      stopProbes?.();
    }
    return undefined;
  },
};
