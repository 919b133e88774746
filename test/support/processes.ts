import { spawn } from 'node:child_process';
import { join } from 'node:path';
import { eventually } from './waiting';

export const ROOT = join(__dirname, '..', '..');
export const CLI = join(ROOT, 'dist', 'apps', 'cli', 'main.js');

export function startProcess(program: string, args: string[], options: object = {}) {
  const child = spawn(program, args, { stdio: ['pipe', 'pipe', 'pipe'], ...options });
  const output = { stdout: '', stderr: '' };
  for (const stream of ['stdout', 'stderr'] as const) {
    child[stream].setEncoding('utf8').on('data', (text) => {
      output[stream] += text;
    });
  }
  let running = true;
  const ended = new Promise<{ code: number | null; signal: string | null } & typeof output>(
    (resolve, reject) => {
      child.on('error', reject).on('close', (code, signal) => {
        running = false;
        resolve({ code, signal, ...output });
      });
    },
  );
  return {
    child,
    output,
    ended,
    /** Waits for the text on standard output, and fails if the process ends first. */
    prints: (text: string | RegExp) =>
      eventually(() => {
        if (typeof text === 'string' ? output.stdout.includes(text) : text.test(output.stdout)) return true;
        if (!running) throw new Error(`It ended without printing ${text}:\n${output.stdout}${output.stderr}`);
        return false;
      }),
    kill(signal: NodeJS.Signals = 'SIGKILL') {
      child.kill(signal);
      return ended;
    },
  };
}

/** Runs the built command line to its end. `json` is what it printed, when it was asked for JSON. */
export async function runCli(args: string[], options: object = {}) {
  const result = await startProcess(process.execPath, [CLI, ...args], options).ended;
  return { ...result, json: args.includes('--json') ? JSON.parse(result.stdout) : undefined };
}
