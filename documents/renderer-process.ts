import { type ChildProcess, fork } from 'node:child_process';
import { mkdtempSync } from 'node:fs';
import type { Socket } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { DocumentSettings } from './documents';
import { LIBRARY, RENDERER_SCRIPT } from './locations';
import { killDescendants, killQuietly, removeScratch } from './renderer/descendants';
import {
  LIMIT_FD,
  type PassedLimit,
  type RendererMessage,
  type RendererSetup,
  type RenderJob,
  type RenderReply,
  type RenderRequest,
  type Runtime,
} from './renderer/messages';

/** The process ended without a reply: at a limit, or by a crash or someone's signal. */
export interface Ended {
  status: 'ended';
  limit: PassedLimit | undefined;
  how: string;
}

/** The process enforces its own time limit. This much later, it is taken to be stuck. */
const STUCK_AFTER_MS = 30_000;
/** The end of a failed start's output says why it failed. */
const MAX_STDERR_LENGTH = 2000;
/** What programs need of the environment. The rest holds the worker's secrets. */
const PASSED_ON = ['PATH', 'HOME', 'LANG', 'TZ', 'NODE_PATH', 'LD_LIBRARY_PATH'];

/** One child process, seen from its parent. */
export class RendererProcess {
  /** False once it has ended or should be replaced. */
  usable = true;
  readonly ended: Promise<Ended>;
  private readonly child: ChildProcess;
  private readonly ready: Promise<void>;
  private readonly startsPrograms: boolean;
  private identity?: string;
  private answer: ((result: RenderReply | Ended) => void) | undefined;

  constructor(
    private readonly limits: DocumentSettings['render'],
    runtime: Runtime,
  ) {
    const scratch = runtime.main === 'main.typ' ? undefined : mkdtempSync(join(tmpdir(), 'z29c-render-'));
    this.startsPrograms = scratch !== undefined;
    // Not detached: Linux shares the CPU out by session, so each renderer would get as much as all of its worker.
    this.child = fork(RENDERER_SCRIPT, {
      env: scratch
        ? { ...Object.fromEntries(PASSED_ON.map((name) => [name, process.env[name]])), TMPDIR: scratch }
        : { FONTCONFIG_FILE: join(LIBRARY, 'fonts.conf') },
      execArgv: [],
      serialization: 'advanced',
      stdio: ['ignore', 'ignore', 'pipe', 'pipe', 'ipc'],
    });
    // A process that could not be started says so by its `error`.
    this.child.send?.({ ...limits, runtime, scratch } satisfies RendererSetup, () => {});
    let passed = '';
    let stderr = '';
    let browser: number | undefined;
    this.child.stdio?.[LIMIT_FD]?.on('data', (chunk) => {
      passed += chunk;
    });
    this.child.stderr?.on('data', (chunk) => {
      stderr = (stderr + chunk).slice(-MAX_STDERR_LENGTH);
    });
    this.ended = new Promise((resolve) => {
      const end = (how: string): void => {
        this.usable = false;
        if (browser) killQuietly(-browser);
        if (scratch) removeScratch(scratch);
        const limit = (['time', 'memory'] as const).find((name) => passed.startsWith(name));
        resolve({ status: 'ended', limit, how });
        this.answer?.({ status: 'ended', limit, how });
      };
      this.child.on('error', (error) => end(error.message));
      // A program that a main.js started may outlive it, and would hold this pipe open.
      if (runtime.main === 'main.js') this.child.on('exit', () => this.child.stderr?.destroy());
      this.child.on('close', (code, signal) => end(signal ?? `exit code ${code}`));
    });
    this.ready = new Promise((resolve, reject) => {
      this.child.on('message', (message: RendererMessage) => {
        if (message.type === 'ready') {
          browser = message.browser;
          return resolve();
        }
        // Its programs are killed first, so the reply may be what a template made of their death.
        if (this.child.killed) return;
        if (message.spent) this.usable = false;
        this.answer?.(message.reply);
      });
      void this.ended.then(({ how }) =>
        reject(new Error(`The renderer did not start (${how}). ${stderr}`.trim())),
      );
    });
  }

  /** Rejects if the process cannot start, which is no fault of the document. */
  async render(job: RenderJob, onStart: () => void): Promise<RenderReply | Ended> {
    const stuck = setTimeout(
      () => void this.kill(),
      Math.min(this.limits.timeoutMs + STUCK_AFTER_MS, 2 ** 31 - 1),
    );
    this.holdParent(true);
    try {
      await this.ready;
      if (!this.usable) return await this.ended;
      onStart();
      return await new Promise((resolve) => {
        this.answer = resolve;
        const request: RenderRequest = job.identity === this.identity ? { data: job.data } : job;
        this.identity = job.identity;
        this.child.send(request, (error) => error && void this.kill());
      });
    } finally {
      clearTimeout(stuck);
      this.answer = undefined;
      this.holdParent(false);
    }
  }

  async kill(): Promise<void> {
    this.usable = false;
    this.holdParent(true);
    const { pid, exitCode, signalCode } = this.child;
    if (this.startsPrograms && pid && exitCode === null && !signalCode) killDescendants(pid);
    this.child.kill('SIGKILL');
    await this.ended;
  }

  /** An idle renderer must not keep its parent from exiting. */
  private holdParent(hold: boolean): void {
    const { child } = this;
    for (const handle of [
      child,
      child.channel,
      child.stdio?.[LIMIT_FD] as Socket | null,
      child.stderr as Socket | null,
    ]) {
      handle?.[hold ? 'ref' : 'unref']();
    }
  }
}
