// Reads uploaded sheets in processes of their own, so that a large one, or a spec's slow pattern, holds nobody up.

import { fork } from 'node:child_process';
import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import type { IncomingMessage } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Config } from '../../config/config';
import { packageFile } from '../../config/package-file';
import {
  type Added,
  type Check,
  type Columns,
  MAX_FORM_BYTES,
  MAX_SHEET_BYTES,
  ZIP_LIMITS,
} from '../../protocol/batch-api';
import { MINUTE } from '../../protocol/duration';
import { FairSemaphore } from '../../protocol/fair-semaphore';
import type { Problem } from '../../protocol/problems';
import type { Limiter } from '../service/limiter';
import { HttpProblem, invalidRequest } from './problems';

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
}

export interface SheetJob extends SheetRequest {
  /** The file that holds the form as it came. */
  formPath: string;
  contentType: string;
  config: ReturnType<Config['toSources']>;
  /** For Temporal's variables. */
  env: NodeJS.ProcessEnv;
  /** The store that the gateway has. A volume that went away would read as another. */
  storeId: string;
}

/** An error is known by its name, so its fields are all that need cross. */
export type SheetReply =
  | { result: unknown }
  | { error: { name: string; message: string; code?: string; what?: string; problems?: Problem[] } };

export const formTooLarge = (): HttpProblem =>
  new HttpProblem(
    'too-large',
    `The limit here is ${MAX_SHEET_BYTES / 2 ** 20} MiB, and ${ZIP_LIMITS.bytes / 2 ** 20} MiB more for a ZIP. Split the batch.`,
  );

/** The request is left open when it is refused, so that the answer can still be sent. */
async function* readWithinLimit(form: IncomingMessage): AsyncIterable<Buffer> {
  if (Number(form.headers['content-length']) > MAX_FORM_BYTES) throw formTooLarge();
  let bytes = 0;
  try {
    for await (const chunk of form.iterator({ destroyOnReturn: false })) {
      bytes += chunk.length;
      if (bytes > MAX_FORM_BYTES) break;
      yield chunk;
    }
  } catch {
    throw invalidRequest('body', 'was cut short; send it again');
  }
  if (bytes > MAX_FORM_BYTES) throw formTooLarge();
}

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
    form: IncomingMessage,
    abandoned?: AbortSignal,
  ): Promise<SheetResults[Task]> {
    const { subject } = request;
    const cwd = await mkdtemp(join(tmpdir(), 'z29c-sheet-'));
    try {
      // On disk, a large form takes none of the gateway's memory, and no long turn of its event loop.
      const formPath = join(cwd, '.form');
      await writeFile(formPath, readWithinLimit(form));
      const job = {
        ...request,
        formPath,
        contentType: form.headers['content-type'] ?? '',
        config: this.config.toSources(),
        env: { ...this.env },
        storeId: await this.storeId(),
      };
      const reply = await this.limiter.withPlace(subject, 'sheet processes', () =>
        this.turns.run(subject, () => run(job, cwd, abandoned)),
      );
      if ('error' in reply) throw Object.assign(new Error(), reply.error);
      return reply.result as SheetResults[Task];
    } finally {
      // A process that was just killed may still be writing there.
      await rm(cwd, { recursive: true, force: true, maxRetries: 3 });
    }
  }
}

async function run(job: SheetJob, cwd: string, signal?: AbortSignal): Promise<SheetReply> {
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
  }
}
