// A thread of the renderer process. Typst or a main.js can block the main thread and cannot be interrupted,
// so this one ends the process when a render passes a limit or the parent has died.
import { writeSync } from 'node:fs';
import { parentPort, workerData } from 'node:worker_threads';
import { endRenderer, measureDescendantsMb } from './descendants';
import { ENDING, LIMIT_FD, type PassedLimit, type RendererSetup } from './messages';

export interface WatchdogData extends Omit<RendererSetup, 'runtime'> {
  /** The number of the job in hand, or 0. */
  running: Int32Array;
  parent: number;
}

/** A runaway render allocates some tens of megabytes in this time. */
const POLL_MS = 20;
/** It takes milliseconds to measure other processes. */
const POLLS_BETWEEN_MEASURES = 12;
/** A main.js can block the main thread between its jobs too. */
const IDLE_POLL_MS = 1000;

const { timeoutMs, memoryMb, scratch, running, parent }: WatchdogData = workerData;

function end(limit?: PassedLimit): void {
  Atomics.store(running, 0, ENDING);
  try {
    if (limit) writeSync(LIMIT_FD, limit);
  } finally {
    endRenderer(scratch);
  }
}

parentPort?.postMessage('watching');
for (;;) {
  Atomics.wait(running, 0, 0, IDLE_POLL_MS);
  if (process.ppid !== parent) end();
  const job = Atomics.load(running, 0);
  const deadline = performance.now() + timeoutMs;
  let descendantsMb = 0;
  for (let polls = 1; job !== 0 && Atomics.wait(running, 0, job, POLL_MS) === 'timed-out'; polls++) {
    if (process.ppid !== parent) end();
    if (scratch && polls % POLLS_BETWEEN_MEASURES === 0) descendantsMb = measureDescendantsMb(process.pid);
    if (process.memoryUsage.rss() / 2 ** 20 + descendantsMb > memoryMb) end('memory');
    if (performance.now() > deadline) end('time');
  }
}
