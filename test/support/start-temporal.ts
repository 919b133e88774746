import { execFileSync } from 'node:child_process';
import { mkdtempSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { startTemporal, temporalScript } from '../../cli/dev/temporal-server';
import { freeTemporalPort } from './ports';

/** One real server for the whole run. Each test world has its own task queue on it. */
export default async function start() {
  const directory = mkdtempSync(join(tmpdir(), 'z29c-test-'));
  const server = await startTemporal({ port: await freeTemporalPort(), directory });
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
