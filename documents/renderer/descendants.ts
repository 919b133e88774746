// The programs that a renderer has started: its browser, or whatever a main.js runs. Its limits cover them.
import { execFileSync } from 'node:child_process';
import { existsSync, readdirSync, readFileSync, rmSync } from 'node:fs';

/** A program that is still writing must not hold up the removal of its folder for ever. */
const REMOVAL_MS = 5000;

type Row = [pid: number, parent: number, kilobytes: number];

function readStatus(pid: string): Row[] {
  try {
    const status = readFileSync(`/proc/${pid}/status`, 'latin1');
    // Each of Chromium's processes maps the same large program, which its whole resident size would count again.
    const memory = /^RssAnon:\s*(\d+)/m.exec(status) ?? /^VmRSS:\s*(\d+)/m.exec(status);
    return [[Number(pid), Number(/^PPid:\s*(\d+)/m.exec(status)?.[1]), Number(memory?.[1] ?? 0)]];
  } catch {
    // It has ended meanwhile.
    return [];
  }
}

/** A container may have no `ps`, and macOS has no /proc. */
const listProcesses = (): Row[] =>
  process.platform === 'linux'
    ? readdirSync('/proc')
        .filter((name) => /^\d+$/.test(name))
        .flatMap(readStatus)
    : execFileSync('ps', ['-A', '-o', 'pid=,ppid=,rss='], { encoding: 'utf8' })
        .trim()
        .split('\n')
        .map((line) => line.trim().split(/\s+/).map(Number) as Row);

const listDescendants = (root: number, all = listProcesses()): Row[] =>
  all.filter(([, parent]) => parent === root).flatMap((row) => [row, ...listDescendants(row[0], all)]);

export const measureDescendantsMb = (root: number): number =>
  listDescendants(root).reduce((sum, [, , kilobytes]) => sum + kilobytes, 0) / 1024;

export function killQuietly(pid: number): void {
  try {
    process.kill(pid, 'SIGKILL');
  } catch {
    // It has ended already.
  }
}

export function killDescendants(root: number): void {
  for (const [pid] of listDescendants(root)) killQuietly(pid);
}

export function removeScratch(folder: string): void {
  const deadline = performance.now() + REMOVAL_MS;
  try {
    // Both threads of a renderer may be here, and Node 24 stops with no error at a file that the other has removed.
    while (existsSync(folder) && performance.now() < deadline)
      rmSync(folder, { recursive: true, force: true, maxRetries: 3, retryDelay: 20 });
  } catch {
    // A folder that stays behind must not cost a document.
  }
}

/** Ends this process from any of its threads, with all that it started. */
export function endRenderer(scratch: string | undefined): void {
  try {
    if (!scratch) return;
    killDescendants(process.pid);
    removeScratch(scratch);
  } finally {
    process.kill(process.pid, 'SIGKILL');
  }
}
