// The entry point of a renderer process. It takes one job at a time from its parent.
import { constants, getPriority, setPriority } from 'node:os';
import { join } from 'node:path';
import { Worker } from 'node:worker_threads';
import type { DocumentSettings } from '../documents';
import type { RendererMessage, RenderJob, RenderRequest } from './messages';
import { typeset } from './typeset';
import type { WatchdogData } from './watchdog';

/** About twice what a renderer holds after thousands of ordinary documents. */
const SPENT_ABOVE_MB = 400;
const NICENESS = 5;

const limits: DocumentSettings['render'] = JSON.parse(process.argv[2] ?? '');
const running = new Int32Array(new SharedArrayBuffer(Int32Array.BYTES_PER_ELEMENT));
let jobs = 0;
let job: RenderJob;

function setRunning(ordinal: number): void {
  Atomics.store(running, 0, ordinal);
  Atomics.notify(running, 0);
}

// The callback swallows the error of a parent that has gone; `disconnect` follows.
const tell = (message: RendererMessage): unknown => process.send?.(message, () => {});

// Renders can fill every core. Below their worker, they do not keep its sends and its answers to Temporal waiting.
setPriority(Math.min(constants.priority.PRIORITY_LOW, getPriority() + NICENESS));

// Ctrl-C and a service manager signal every process at once, while the parent still has renders to finish.
for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, () => {});
process.on('disconnect', () => process.kill(process.pid, 'SIGKILL'));

process.on('message', (request: RenderRequest) => {
  job = { ...job, ...request };
  setRunning(++jobs);
  const reply = typeset(job);
  setRunning(0);
  // What is left must not count against the next document's limit.
  const spent = process.memoryUsage.rss() / 2 ** 20 > Math.min(SPENT_ABOVE_MB, limits.memoryMb * 0.75);
  tell({ reply, spent });
});

const workerData: WatchdogData = { ...limits, running, parent: process.ppid };
const watchdog = new Worker(join(__dirname, 'watchdog.js'), { workerData });
watchdog.once('message', () => tell('ready'));
watchdog.unref();
