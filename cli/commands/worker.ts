import { loadConfig } from '../../config/config';
import { installRuntime } from '../../worker/runtime';
import { startWorker } from '../../worker/start-worker';
import { createLog } from '../log';
import { type CliCommand, print } from '../result';
import { stopRequested } from '../stop-signal';

export const command: CliCommand = {
  configure() {},
  async run(_, options) {
    const config = loadConfig(options.config);
    const log = createLog(options);
    installRuntime(log);
    const worker = await startWorker({ config, log });
    const stopping = stopRequested();
    log.info('worker ready');
    if (options.json) print({ json: { status: 'ready' }, text: '' }, options);
    await Promise.race([stopping, worker.stopped]);
    log.info('stopping once the sends under way have their outcomes');
    await worker.stop();
    return undefined;
  },
};
