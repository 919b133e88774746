import type { Z29cClient } from '../../client/client';
import type { Config } from '../../config/config';
import type { Destinations } from '../../destinations/destinations';
import type { Documents } from '../../documents/documents';
import type { SandboxEffect } from '../../protocol/api';
import type { GatewaySecret } from '../../store/gateway-secret';
import type { Store } from '../../store/store';
import type { Batches } from '../service/batches/batches';
import type { Finder } from '../service/finder';
import type { Limiter } from '../service/limiter';
import type { Access } from './access';
import type { Metrics } from './metrics';
import type { People } from './oidc/people';
import type { GatewaySettings } from './settings';
import type { SheetReader } from './sheet-reader';

/** What `z29c dev` shows of its synthetic destinations. */
export interface SandboxView {
  url: string;
  effects(key: string): Omit<SandboxEffect, 'step'>[];
}

/** What the routes work with. None of it holds state that another gateway would need. */
export interface Services {
  config: Config;
  settings: GatewaySettings;
  access: Access;
  people?: People;
  client: Z29cClient;
  store: Store;
  secret: GatewaySecret;
  limiter: Limiter;
  finder: Finder;
  batches: Batches;
  sheets: SheetReader;
  documents: Documents;
  destinations: Destinations;
  metrics: Metrics;
  sandbox?: SandboxView;
}
