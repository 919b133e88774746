// Reads uploaded sheets in processes of their own, so that a large one, or a spec's slow pattern, holds nobody up.

import { fork } from 'node:child_process';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Config } from '../../config/config';
import { packageFile } from '../../config/package-file';
import type { Added, Check, Columns } from '../../protocol/batch-api';
import { MINUTE } from '../../protocol/duration';
import { FairSemaphore } from '../../protocol/fair-semaphore';
import type { Problem } from '../../protocol/problems';
import type { Limiter } from '../service/limiter';
import { HttpProblem } from './problems';

/** Twice what the largest sheet takes. */
const MAX_TIME_MS = 4 * MINUTE;
const MAX_HEAP_MB = 2048;
/** For all subjects together. */
const PROCESSES = 3;

export interface SheetResults {
  columns: Columns;
  check: Check;
  /** The run that has the rows, if any does. */
  add: { name: string; run?: number; status: Added['status'] | 'key-conflict' };
}

export interface SheetRequest<Task extends keyof SheetResults = keyof SheetResults> {
  task: Task;
  subject: string;
  author: string;
  authorIdentity: string;
  key?: string;
  /** A form, as it came. */
  contentType: string;
  body: Uint8Array;
}

export interface SheetJob extends SheetRequest {
  config: ReturnType<Config['toSources']>;
  /** For Temporal's variables. */
  env: NodeJS.ProcessEnv;
  /** The store that the gateway has. A volume that went away would read as another. */
  storeId: string;
}

/** An error is known by its name, so its fields are all that need cross. */
export type SheetReply =
  { result: unknown } | { error: { name: string; message: string; what?: string; problems?: Problem[] } };

export class SheetReader {
  private readonly turns = new FairSemaphore(PROCESSES);

  constructor(
    private readonly config: Config,
    private readonly env: NodeJS.ProcessEnv,
    private readonly storeId: () => Promise<string>,
    private readonly limiter: Limiter,
  ) {}

  /** `abandoned`: nobody waits for the answer any more. */
  async read<Task extends keyof SheetResults>(
    request: SheetRequest<Task>,
    abandoned?: AbortSignal,
  ): Promise<SheetResults[Task]> {
    const { subject } = request;
    const job = {
      ...request,
      config: this.config.toSources(),
      env: { ...this.env },
      storeId: await this.storeId(),
    };
    const reply = await this.limiter.withPlace(subject, 'sheet processes', () =>
      this.turns.run(subject, () => run(job, abandoned)),
    );
    if ('error' in reply) throw Object.assign(new Error(), reply.error);
    return reply.result as SheetResults[Task];
  }
}

async function run(job: SheetJob, signal?: AbortSignal): Promise<SheetReply> {
  const cwd = await mkdtemp(join(tmpdir(), 'z29c-sheet-'));
  const child = fork(packageFile('dist', 'apps', 'gateway', 'sheet-process.js'), {
    cwd,
    execArgv: [`--max-old-space-size=${MAX_HEAP_MB}`],
    serialization: 'advanced',
    stdio: ['ignore', 'ignore', 'ignore', 'ipc'],
    killSignal: 'SIGKILL',
    timeout: MAX_TIME_MS,
    signal,
  });
  try {
    return await new Promise<SheetReply>((resolve, reject) => {
      const detail =
        'Reading it passed the limit of time or memory. Split the file, or use "z29c batch". If you were adding it, repeat with the same key.';
      child.once('message', resolve);
      child.on('error', () => {}).once('close', () => reject(new HttpProblem('too-large', detail)));
      child.send(job, () => {});
    });
  } finally {
    child.kill('SIGKILL');
    await rm(cwd, { recursive: true, force: true });
  }
}
