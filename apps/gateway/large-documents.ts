// Checking or composing from a large document's data takes up to seconds, which the gateway spends in another thread.
import { Worker } from 'node:worker_threads';
import type { Config } from '../../config/config';
import { packageFile } from '../../config/package-file';
import type { Documents } from '../../documents/documents';
import type { Limiter } from '../service/limiter';

/** As JSON: some 150 lines of an invoice, which take a few milliseconds. */
const LARGE_DATA_CHARACTERS = 16_000;

type Method = 'check' | 'inspect' | 'render' | 'message' | 'close';

export interface ThreadCall {
  id: number;
  method: Method;
  template?: string;
  /** Text crosses to a thread faster than objects do. */
  json?: string;
  rest: unknown[];
}
export type ThreadReply = { id: number } & ({ result: unknown } | { error: unknown });

class DocumentThread {
  isAlive = true;
  private readonly thread: Worker;
  private readonly pending = new Map<number, (reply: ThreadReply) => void>();
  private calls = 0;

  constructor(config: Config) {
    let error: unknown = new Error('The thread for large documents has ended.');
    this.thread = new Worker(packageFile('dist', 'apps', 'gateway', 'large-documents-thread.js'), {
      workerData: config.toSources(),
      execArgv: [],
    })
      .on('message', (reply: ThreadReply) => this.pending.get(reply.id)?.(reply))
      .on('error', (cause) => (error = cause))
      .on('exit', () => {
        this.isAlive = false;
        for (const [id, answer] of this.pending) answer({ id, error });
      });
  }

  async call(call: Omit<ThreadCall, 'id'>): Promise<unknown> {
    const id = this.calls++;
    const reply = await new Promise<ThreadReply>((resolve) => {
      this.pending.set(id, resolve);
      this.thread.postMessage({ ...call, id });
    });
    this.pending.delete(id);
    if ('error' in reply) throw reply.error;
    return reply.result;
  }

  async close(): Promise<void> {
    if (this.isAlive) await this.call({ method: 'close', rest: [] });
    await this.thread.terminate();
  }
}

/** The same documents. The thread starts with the first large one. */
export function offloadLarge(documents: Documents, config: Config, limiter: Limiter): Documents {
  let thread: DocumentThread | undefined;

  function bySize<Result>(
    method: Method,
    subject: string | undefined,
    [template, data, ...rest]: [string, unknown, ...unknown[]],
  ): Promise<Result> {
    const json = JSON.stringify(data) ?? '';
    if (json.length < LARGE_DATA_CHARACTERS)
      return Reflect.apply(documents[method], documents, [template, data, ...rest]);
    const call = (): Promise<Result> => {
      if (!thread?.isAlive) thread = new DocumentThread(config);
      return thread.call({ method, template, json, rest }) as Promise<Result>;
    };
    // A render spends its time in a process of its own, and the limit on previews covers it.
    if (method === 'render') return call();
    return limiter.keepingTurn(limiter.withPlace(subject ?? '', 'large documents', call));
  }

  return {
    ...documents,
    check: (...args) => bySize('check', args[2], args),
    inspect: (...args) => bySize('inspect', args[2], args),
    render: (...args) => bySize('render', args[2], args),
    message: (...args) => bySize('message', args[3], args),
    close: async () => void (await Promise.all([documents.close(), thread?.close()])),
  };
}
