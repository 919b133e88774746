import { join } from 'node:path';
import { Z29cClient } from '../../../client/client';
import { dataDirectory } from '../../../config/config';
import { readNexusEntries } from '../../../config/nexus';
import { installRuntime } from '../../../worker/runtime';
import { startWorker } from '../../../worker/start-worker';
import { startGateway } from '../../gateway/start-gateway';
import { Sandbox } from '../../testkit/sandbox/sandbox';
import { runDemo } from '../dev/demo';
import { devConfig, signedInLink } from '../dev/dev-config';
import { adoptDevStore, findStoreRefusal } from '../dev/dev-stores';
import { startTemporal } from '../dev/temporal-server';
import { createLog } from '../log';
import { ensureEndpoint } from '../nexus-endpoints';
import { GATEWAY_PORT_OFFSET, portFlag, SANDBOX_PORT_OFFSET, temporalPort } from '../ports';
import { type CliCommand, lines, print } from '../result';
import { stopRequested } from '../stop-signal';

const TEMPORAL_ALONE =
  'Only Temporal is running, so that "z29c doctor" works in another terminal. Afterwards press Ctrl-C, and start again.';

export const command: CliCommand<{ demo?: boolean; port?: string; sandboxPort?: string }> = {
  configure(declared) {
    declared
      .option(
        '--demo',
        'deliver the example invoice to the three sandbox destinations while each loses its reply',
      )
      .option('--port <port>', "the gateway's; default: TEMPORAL_PORT + 1")
      .option('--sandbox-port <port>', 'default: TEMPORAL_PORT + 2');
  },
  async run(_, options) {
    const port = temporalPort();
    const gatewayPort = portFlag('--port', options.port ?? port + GATEWAY_PORT_OFFSET);
    const sandboxPort = portFlag('--sandbox-port', options.sandboxPort ?? port + SANDBOX_PORT_OFFSET);
    const directory = dataDirectory();
    const log = createLog(options, 'warn');
    installRuntime(log);

    const stopping = new AbortController();
    const stopped = stopRequested().then(() => stopping.abort());
    // Each part stops before what it depends on, so that the worker can finish its sends.
    const parts: (() => Promise<unknown>)[] = [];
    try {
      const temporal = await startTemporal({ port, directory, signal: stopping.signal });
      parts.unshift(temporal.stop);
      const sandbox = await Sandbox.start({ directory: join(directory, 'sandbox'), port: sandboxPort });
      parts.unshift(() => sandbox.close());
      const { config, file, access } = devConfig(options, directory, sandbox.url);
      const client = Z29cClient.fromEnvironment({}, temporal.env);
      parts.unshift(() => client.close());
      await adoptDevStore(config, directory, client);
      const refusal = await findStoreRefusal(config, client);
      if (refusal) {
        // The remedies need Temporal, and nothing else would start this one.
        process.stderr.write(`${refusal}\n${TEMPORAL_ALONE}\n`);
        return await Promise.race([stopped, temporal.failed]).then(() => undefined);
      }
      const endpoints: string[] = [];
      for (const { taskQueue } of readNexusEntries(config))
        endpoints.push(...(await ensureEndpoint(client.temporal, taskQueue)));
      const worker = await startWorker({ config, log, env: temporal.env });
      parts.unshift(worker.stop);
      const dev = { access, temporalUi: temporal.uiUrl, sandbox };
      const gateway = await startGateway({ config, log, port: gatewayPort, env: temporal.env, dev });
      parts.unshift(gateway.stop);
      sandbox.gatewayUrl = gateway.url;

      const demo = options.demo ? await runDemo(client, temporal.uiUrl, sandbox, stopping.signal) : undefined;
      const links = {
        app: signedInLink(gateway.url, config, access),
        api: gateway.url,
        temporalUi: temporal.uiUrl,
        effects: `${sandbox.url}/effects`,
        config: file,
      };
      const text = lines(
        demo && `${demo.text}\n`,
        `Web app           ${links.app}`,
        `HTTP API          ${links.api}/openapi.json`,
        `Temporal's UI     ${links.temporalUi}`,
        `Sandbox effects   ${links.effects}`,
        endpoints.length && `Nexus endpoints   ${endpoints.join(', ')}`,
        `Config            ${links.config}`,
        'Z29C is ready. Press Ctrl-C to stop.',
      );
      print({ json: { status: 'ready', ...links, endpoints, demo: demo?.json }, text }, options);
      await Promise.race([stopped, worker.stopped, temporal.failed]);
    } catch (error) {
      if (!stopping.signal.aborted) throw error;
    } finally {
      for (const stop of parts) await stop().catch(() => {});
    }
    return undefined;
  },
};
