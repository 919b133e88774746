import { execFileSync } from 'node:child_process';
import { mkdtempSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { startTemporal, temporalScript } from '../../apps/cli/dev/temporal-server';
import { freeTemporalPort } from './ports';

/** Temporal Cloud's limits on size and count. A default cluster's are the same or wider. */
const CLOUD_LIMITS = [
  'limit.memoSize.error=40960',
  'limit.blobSize.error=2097152',
  'limit.historySize.error=52428800',
  'limit.historyCount.error=51200',
  'limit.maxIDLength=1000',
  'limit.userMetadataSummarySize=400',
  'limit.userMetadataDetailsSize=20000',
  'frontend.searchAttributesSizeOfValueLimit=2048',
  'frontend.searchAttributesTotalSizeLimit=40960',
  'history.maximumSignalsPerExecution=10000',
  'history.maxInFlightUpdates=10',
  'history.maxTotalUpdates=2000',
  'system.transactionSizeLimit=4194304',
];

/** One real server for the whole run. Each test world has its own task queue on it. */
export default async function start() {
  const directory = mkdtempSync(join(tmpdir(), 'z29c-test-'));
  const server = await startTemporal({ port: await freeTemporalPort(), directory, settings: CLOUD_LIMITS });
  for (const name of Object.keys(process.env)) if (/^(TEMPORAL|Z29C)_/.test(name)) delete process.env[name];
  Object.assign(process.env, {
    TEMPORAL_ADDRESS: server.env.TEMPORAL_ADDRESS,
    TEMPORAL_CONFIG_FILE: server.env.TEMPORAL_CONFIG_FILE,
    TEST_TEMPORAL_UI: server.uiUrl,
    TEST_TEMPORAL_CLI: execFileSync('bash', [temporalScript(), '--install'], { encoding: 'utf8' }).trim(),
    TEST_SCRATCH: directory,
    AWS_EC2_METADATA_DISABLED: 'true',
  });
  globalThis.testTemporal = server;
}
