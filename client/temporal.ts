import { type Client, WorkflowClient } from '@temporalio/client';
import { HOUR, SECOND } from '../protocol/duration';
import { tolerantCodec } from './codec';

/** Retention rarely changes, and asking for it with every submission would double its cost. */
const KEY_WINDOW_CACHE_MS = HOUR;
export const DEFAULT_CALL_TIMEOUT_MS = 5 * SECOND;

/** A Temporal client, with a time limit on every call. */
export class Temporal {
  private window?: { ms: Promise<number>; readAt: number };

  constructor(
    readonly client: Client,
    readonly taskQueue: string,
    readonly callTimeoutMs = DEFAULT_CALL_TIMEOUT_MS,
  ) {}

  get namespace(): string {
    return this.client.options.namespace;
  }

  /** For lists, in which one memo that cannot be decoded must not hide the others. */
  get lister(): WorkflowClient {
    const { connection, options } = this.client;
    const { loadedDataConverter, namespace } = options;
    const dataConverter = {
      ...loadedDataConverter,
      payloadCodecs: loadedDataConverter.payloadCodecs.map(tolerantCodec),
    };
    return new WorkflowClient({ connection, namespace, dataConverter });
  }

  call<Result>(
    request: (client: Client) => Promise<Result>,
    timeoutMs = this.callTimeoutMs,
  ): Promise<Result> {
    return this.client.withDeadline(Date.now() + timeoutMs, () => request(this.client));
  }

  /** The namespace's retention: the least time for which Temporal knows a key. */
  keyWindowMs(): Promise<number> {
    if (!this.window || this.window.readAt + KEY_WINDOW_CACHE_MS < Date.now()) {
      const ms = this.call(({ workflowService }) =>
        workflowService.describeNamespace({ namespace: this.namespace }),
      ).then(({ config }) => Number(config?.workflowExecutionRetentionTtl?.seconds ?? 0) * SECOND);
      this.window = { ms, readAt: Date.now() };
      ms.catch(() => {
        this.window = undefined;
      });
    }
    return this.window.ms;
  }
}
