import { startGateway } from '../../gateway/start-gateway';
import { createLog } from '../log';
import { GATEWAY_PORT_OFFSET, portFlag, temporalPort } from '../ports';
import { type CliCommand, print } from '../result';
import { stopRequested } from '../stop-signal';

export const command: CliCommand<{ port?: string; host?: string }> = {
  configure(declared) {
    declared
      .option('--port <port>', 'default: TEMPORAL_PORT + 1')
      .option('--host <address>', "default: the config's gateway.host, else 127.0.0.1");
  },
  async run(_, options, context) {
    const port = portFlag('--port', options.port ?? temporalPort() + GATEWAY_PORT_OFFSET);
    const log = createLog(options);
    const { url, stop } = await startGateway({ config: context.config(), log, port, host: options.host });
    const stopping = stopRequested();
    log.info({ url }, 'gateway ready');
    if (options.json) print({ json: { status: 'ready', url }, text: '' }, options);
    await stopping;
    log.info('stopping once the requests under way are answered');
    await stop();
    return undefined;
  },
};
