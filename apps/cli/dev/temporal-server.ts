import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { packageFile } from '../../../config/package-file';

export interface TemporalServer {
  uiUrl: string;
  /** The process's environment, with Temporal's variables naming this server and no other. */
  env: NodeJS.ProcessEnv;
  pid: number;
  /** Rejects if the server ends without being asked to. */
  failed: Promise<never>;
  stop(): Promise<void>;
}

const UI_PORT_OFFSET = 1000;
/** The end of the server's output, which says why it stopped. */
const KEPT_OUTPUT_CHARACTERS = 2000;

export const temporalScript = (): string => packageFile('temporal-dev.sh');

/** Runs temporal-dev.sh, and returns when the namespace is set up. The server cannot outlive this process. */
export async function startTemporal(options: {
  port: number;
  directory: string;
  signal?: AbortSignal;
  /** The server's dynamic config, each as `name=value`. */
  settings?: string[];
}): Promise<TemporalServer> {
  const { port, directory, signal, settings = [] } = options;
  const flags = settings.flatMap((setting) => ['--dynamic-config-value', setting]);
  const ours = Object.fromEntries(
    Object.entries(process.env).filter(([name]) => !name.startsWith('TEMPORAL_')),
  );
  // A group of its own keeps Ctrl-C from it until the worker has finished.
  const child = spawn('bash', [temporalScript(), '--tied', ...flags], {
    env: { ...ours, TEMPORAL_PORT: String(port), Z29C_DATA_DIR: directory },
    detached: true,
  });
  const exited = once(child, 'exit');
  let output = '';
  createInterface(child.stderr).on('line', (line) => {
    output = `${output}\n${line}`.slice(-KEPT_OUTPUT_CHARACTERS);
    if (line.startsWith('temporal-dev: installing')) process.stderr.write(`${line}\n`);
  });

  let asked = false;
  const failed = Promise.all([exited, once(child.stderr, 'close')]).then(() => {
    if (asked) return new Promise<never>(() => {});
    throw new Error(`Temporal stopped.${output}`);
  });
  failed.catch(() => {});
  void exited.finally(() => child.stdin.destroy()).catch(() => {});
  const stop = async (): Promise<void> => {
    asked = true;
    if (child.pid && child.exitCode === null && !child.signalCode) process.kill(-child.pid, 'SIGTERM');
    await exited;
  };

  const ready = new Promise<void>((resolve, reject) => {
    createInterface(child.stdout).on('line', (line) => line.includes(' is ready ') && resolve());
    signal?.addEventListener('abort', () => reject(signal.reason));
  });
  await Promise.race([ready, failed]).catch(async (error: unknown) => {
    await stop();
    throw error;
  });
  const env = {
    ...ours,
    TEMPORAL_ADDRESS: `127.0.0.1:${port}`,
    TEMPORAL_CONFIG_FILE: join(directory, 'no-profile.toml'),
  };
  return { uiUrl: `http://127.0.0.1:${port + UI_PORT_OFFSET}`, env, pid: child.pid ?? 0, failed, stop };
}
