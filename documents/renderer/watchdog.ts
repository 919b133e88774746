// A thread of the renderer process. Typst cannot be interrupted and blocks the main thread,
// so this one ends the process when a render passes a limit or the parent has died.
import { writeSync } from 'node:fs';
import { parentPort, workerData } from 'node:worker_threads';
import type { PassedLimit } from './messages';

export interface WatchdogData {
  timeoutMs: number;
  memoryMb: number;
  /** The number of the job in hand, or 0. */
  running: Int32Array;
  parent: number;
}

/** A runaway render allocates some tens of megabytes in this time. */
const POLL_MS = 20;

const { timeoutMs, memoryMb, running, parent }: WatchdogData = workerData;

function end(limit?: PassedLimit): void {
  try {
    if (limit) writeSync(1, limit);
  } finally {
    process.kill(process.pid, 'SIGKILL');
  }
}

parentPort?.postMessage('watching');
for (;;) {
  Atomics.wait(running, 0, 0);
  const job = Atomics.load(running, 0);
  const deadline = performance.now() + timeoutMs;
  while (job !== 0 && Atomics.wait(running, 0, job, POLL_MS) === 'timed-out') {
    if (process.ppid !== parent) end();
    if (process.memoryUsage.rss() > memoryMb * 2 ** 20) end('memory');
    if (performance.now() > deadline) end('time');
  }
}
