// `z29c dev` in a process of its own, where a test's fake timers, mocks and Temporal runtime cannot reach the worker.
import { spawn } from 'node:child_process';
import { randomInt } from 'node:crypto';
import { once } from 'node:events';
import { createServer, type Server } from 'node:net';
import { createInterface } from 'node:readline';
import type { Readable } from 'node:stream';
import { z } from 'zod';
import { packageFile } from '../../../config/package-file';

/** Below the range that the system hands out. Temporal's port is a multiple of the step, so no two sets overlap. */
const PORTS = { first: 16_000, step: 16, count: 900 };
/** Temporal's, the gateway's, the sandbox's and the UI's. */
const USED_OFFSETS = [0, 1, 2, 1000];
const LOCK_OFFSET = 3;
const MAX_PORT_TRIES = 100;
/** The end of its log, which may say why it stopped. */
const KEPT_LOG_CHARACTERS = 2000;

const outputSchema = z.union([
  z.object({ status: z.literal('ready'), api: z.string(), temporalUi: z.string() }),
  z.object({ error: z.object({ message: z.string() }) }),
]);

export interface DevProcess {
  api: string;
  temporalUi: string;
  /** Temporal's and Z29C's variables, for a program that is to use it. */
  env: Record<string, string>;
  stop(): Promise<void>;
}

function listen(port: number): Promise<Server | undefined> {
  const server = createServer().listen(port, '127.0.0.1');
  return once(server, 'listening').then(
    () => server,
    () => undefined,
  );
}

const close = (server?: Server): Promise<unknown> =>
  new Promise((resolve) => (server ? server.close(resolve) : resolve(undefined)));

/** While `lock` listens, no other process's sandbox takes these ports. */
async function reservePorts(): Promise<{ port: number; lock: Server }> {
  for (let tries = 0; tries < MAX_PORT_TRIES; tries++) {
    const port = PORTS.first + PORTS.step * randomInt(PORTS.count);
    const lock = await listen(port + LOCK_OFFSET);
    if (!lock) continue;
    const probes = await Promise.all(USED_OFFSETS.map((offset) => listen(port + offset)));
    await Promise.all(probes.map(close));
    if (probes.every(Boolean)) return { port, lock };
    await close(lock);
  }
  throw new Error('The sandbox found no free ports on 127.0.0.1.');
}

/** Its one JSON value, or nothing if it ended first. */
async function readOutput(stdout: Readable): Promise<z.output<typeof outputSchema> | undefined> {
  const lines: string[] = [];
  for await (const line of createInterface(stdout)) {
    // A template or a destination module may print too.
    if (lines.length || line === '{') lines.push(line);
    if (lines.length && line === '}') return outputSchema.parse(JSON.parse(lines.join('\n')));
  }
  return undefined;
}

/** Returns once it is ready. It removes `directory` as it ends. */
export async function startDevProcess(directory: string, configFile: string): Promise<DevProcess> {
  const { port, lock } = await reservePorts();
  // The developer's variables may name a real cluster, and their keys or task queue would not be the client's.
  const inherited = Object.entries(process.env).filter(([name]) => !/^(TEMPORAL|Z29C)_/.test(name));
  const env = {
    TEMPORAL_ADDRESS: `127.0.0.1:${port}`,
    TEMPORAL_CONFIG_FILE: `${directory}/no-profile.toml`,
    Z29C_CONFIG: configFile,
  };
  const entry = packageFile('dist', 'apps', 'cli', 'dev', 'throwaway.js');
  const child = spawn(process.execPath, [entry, 'dev', '--json'], {
    env: { ...Object.fromEntries(inherited), ...env, TEMPORAL_PORT: String(port), Z29C_DATA_DIR: directory },
    stdio: ['ignore', 'pipe', 'pipe', 'ipc'],
  });
  const { stdout, stderr } = child as { stdout: Readable; stderr: Readable };
  const exited = once(child, 'exit');
  const stop = async (): Promise<void> => {
    child.kill('SIGTERM');
    await exited;
  };
  let log = '';
  createInterface(stderr).on('line', (line) => {
    log = `${log}\n${line}`.slice(-KEPT_LOG_CHARACTERS);
    if (line.startsWith('temporal-dev: installing')) process.stderr.write(`${line}\n`);
  });

  const output = await readOutput(stdout).finally(() => close(lock));
  stdout.resume();
  if (output && 'api' in output) return { api: output.api, temporalUi: output.temporalUi, env, stop };
  await stop();
  throw new Error(`The sandbox did not start. ${output?.error.message ?? log}`);
}
