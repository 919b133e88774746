// The entry point of a renderer process. It takes one job at a time from its parent.
import { once } from 'node:events';
import { constants, getPriority, setPriority } from 'node:os';
import { join } from 'node:path';
import { Worker } from 'node:worker_threads';
import { endRenderer, measureDescendantsMb } from './descendants';
import {
  ENDING,
  type Engine,
  type RendererMessage,
  type RendererSetup,
  type RenderJob,
  type RenderRequest,
} from './messages';
import type { WatchdogData } from './watchdog';

/** About twice what a renderer holds after thousands of ordinary documents, and what its browser does. */
const [SPENT_ABOVE_MB, DESCENDANTS_SPENT_ABOVE_MB] = [400, 600];
/** Other processes are measured once renders have taken this long, so always after a large one. */
const MEASURE_EVERY_MS = 1000;
const NICENESS = 5;

const running = new Int32Array(new SharedArrayBuffer(Int32Array.BYTES_PER_ELEMENT));

function setRunning(ordinal: number): void {
  Atomics.store(running, 0, ordinal);
  Atomics.notify(running, 0);
}

const send = process.send?.bind(process);
// Some libraries report to whichever process started theirs.
process.send = undefined;
// The callback swallows the error of a parent that has gone; `disconnect` follows.
const tell = (message: RendererMessage): unknown => send?.(message, () => {});

/** Each loads only its own libraries. */
async function startEngine({ runtime, scratch = '' }: RendererSetup): Promise<Engine> {
  switch (runtime.main) {
    case 'main.typ':
      return { render: (require('./typeset') as typeof import('./typeset')).typeset };
    case 'main.html':
      return (require('../html/engine') as typeof import('../html/engine')).startHtmlEngine(runtime, scratch);
    case 'main.js':
      return (require('./program') as typeof import('./program')).createProgramEngine(runtime.folder);
  }
}

async function serve(setup: RendererSetup): Promise<void> {
  const { timeoutMs, memoryMb, scratch } = setup;
  process.on('disconnect', () => endRenderer(scratch));
  const workerData: WatchdogData = { timeoutMs, memoryMb, scratch, running, parent: process.ppid };
  const watchdog = new Worker(join(__dirname, 'watchdog.js'), { workerData });
  const [engine] = await Promise.all([startEngine(setup), once(watchdog, 'message')]);
  watchdog.unref();
  let [jobs, unmeasuredMs] = [0, 0];
  let job: RenderJob;

  /** What is left must not count against the next document's limit. */
  function holdsTooMuch(): boolean {
    const own = process.memoryUsage.rss() / 2 ** 20;
    const isDue = scratch && unmeasuredMs > MEASURE_EVERY_MS;
    const others = isDue ? measureDescendantsMb(process.pid) : 0;
    if (isDue) unmeasuredMs = 0;
    return own > SPENT_ABOVE_MB || others > DESCENDANTS_SPENT_ABOVE_MB || own + others > memoryMb * 0.75;
  }

  process.on('message', async (request: RenderRequest) => {
    job = { ...job, ...request };
    const start = performance.now();
    setRunning(++jobs);
    const reply = await engine.render(job);
    // Its programs are killed first, so this reply may be what a template made of their death.
    if (Atomics.load(running, 0) === ENDING) return;
    setRunning(0);
    unmeasuredMs += performance.now() - start;
    tell({ type: 'reply', reply, spent: engine.isSpent || holdsTooMuch() });
  });
  tell({ type: 'ready', browser: engine.browser });
}

// Renders can fill every core. Below their worker, they do not keep its sends and its answers to Temporal waiting.
setPriority(Math.min(constants.priority.PRIORITY_LOW, getPriority() + NICENESS));

// Ctrl-C and a service manager signal every process at once, while the parent still has renders to finish.
for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, () => {});
process.once('message', serve);
