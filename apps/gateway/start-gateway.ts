import type { Logger } from 'pino';
import { Z29cClient } from '../../client/client';
import { isRefusal, isUnanswered } from '../../client/errors';
import { TemporalHealthReader } from '../../client/health-reader';
import { TemporalStoreRegistry } from '../../client/store-registry';
import type { Config } from '../../config/config';
import { startTracing } from '../../config/tracing';
import { listConfigured } from '../../delivery/health/sources';
import { watchHealth } from '../../delivery/health/watch';
import { openDestinations } from '../../destinations/destinations';
import { GatewaySecret } from '../../store/gateway-secret';
import { readStoreId, verifyStore } from '../../store/identity';
import { openStore, storeSettings } from '../../store/open-store';
import { identifyHolder } from '../../store/token-holders';
import { Batches } from '../service/batches/batches';
import { openDocuments } from '../service/documents';
import { openFinder } from '../service/finder';
import { Limiter } from '../service/limiter';
import { pacedStore } from '../service/paced-reads';
import { Access, type AccessRule, readAccess, rereadAccess } from './access';
import { createApp } from './app';
import { offloadLarge } from './large-documents';
import { Metrics } from './metrics';
import { People } from './oidc/people';
import type { SandboxView } from './services';
import { gatewaySettings, isExposed } from './settings';
import { SheetReader } from './sheet-reader';

export interface GatewayOptions {
  config: Config;
  log: Logger;
  /** 0 takes any that is free. */
  port: number;
  /** In place of the config's `gateway.host`. */
  host?: string;
  /** Where Temporal's variables are read. */
  env?: NodeJS.ProcessEnv;
  callTimeoutMs?: number;
  /** What `z29c dev` adds. `access` stands in for the config's. */
  dev?: { access?: AccessRule[]; temporalUi?: string; sandbox?: SandboxView };
}

export interface Gateway {
  url: string;
  /** Answers the requests under way first. */
  stop(): Promise<void>;
}

/** Reads all of the config that it uses, so that a mistake shows at start. Temporal need not be up. */
export async function startGateway(options: GatewayOptions): Promise<Gateway> {
  const { config, log, port, env, callTimeoutMs, dev } = options;
  const stated = config.read(['gateway'], gatewaySettings);
  const host = options.host ?? stated.host;
  const settings = { ...stated, host, temporalUi: dev?.temporalUi ?? stated.temporalUi };
  const exposed = isExposed(settings);
  const people = settings.oidc && new People(settings.oidc);
  const access = new Access(
    dev?.access ?? readAccess(config, exposed),
    () => dev?.access ?? rereadAccess(config, exposed, (message) => log.warn(message)),
    people,
  );
  const destinations = await openDestinations(config);
  const limiter = new Limiter();
  const documents = offloadLarge(openDocuments(config), config, limiter);
  const tracing = startTracing((message) => log.warn(message));
  const client = Z29cClient.fromEnvironment({ callTimeoutMs, interceptors: tracing?.client }, env);
  const verify = (): Promise<string> => verifyStore(store, new TemporalStoreRegistry(client.temporal));
  const store = pacedStore(
    await openStore(config.read(['store'], storeSettings), config.directory, verify),
    limiter,
  );
  const secret = new GatewaySecret(store);
  try {
    // With Temporal away, a store that has an id is taken as it is, and an empty one is verified before it is written.
    const storeId = await verify().catch((error: unknown) =>
      isUnanswered(error) || isRefusal(error) ? readStoreId(store) : Promise.reject(error),
    );
    // Made now, so that people can still sign in when the store is full. A store that takes no write knows no holder.
    const hasSecret = storeId && (await secret.derive().catch(() => undefined));
    if (hasSecret) await access.identify((rule) => identifyHolder(store, secret, rule));
  } catch (error) {
    await client.close();
    throw error;
  }

  const finder = openFinder(config, { client, store, destinations, limiter });
  const metrics = new Metrics();
  const services = { config, settings, access, client, store, finder, documents, destinations, metrics };
  const batches = new Batches(config, client, finder);
  const loadStoreId = async (): Promise<string> => (await readStoreId(store)) ?? verify();
  const sheets = new SheetReader(config, env ?? process.env, loadStoreId, limiter);
  const app = await createApp(
    { ...services, secret, people, limiter, batches, sheets, sandbox: dev?.sandbox },
    log,
  );
  const temporal = new TemporalHealthReader(client.temporal);
  const configured = await listConfigured(destinations);
  const stopWatching = watchHealth(
    { store, configured, temporal, index: finder.index },
    log,
    metrics.registry,
  );
  const stop = async (): Promise<void> => {
    stopWatching();
    await app.close();
    await Promise.all([documents.close(), finder.close(), client.close(), tracing?.flush()]);
  };
  try {
    return { url: await app.listen({ host, port }), stop };
  } catch (error) {
    await stop();
    throw error;
  }
}
