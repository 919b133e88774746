import type { Client, ClientInterceptors } from '@temporalio/client';
import { LRUCache } from 'lru-cache';
import type { ActionInput, Verdict } from '../protocol/action';
import { type Command, commandDigest } from '../protocol/command';
import { label } from '../protocol/fields';
import type { LocalFiles } from '../protocol/files';
import { WORKFLOW_ID, workflowIdOf } from '../protocol/identity';
import { REFRESH_SIGNAL, TASK_QUEUE } from '../protocol/names';
import { presentStatus } from '../protocol/present';
import { InvalidInputError, parseInput } from '../protocol/problems';
import type { StartResult, Status } from '../protocol/status';
import { checkUpload } from '../protocol/upload';
import { type ActOptions, act, signal } from './act';
import { BatchClient } from './batches';
import { accessByGateway, type GatewayAddress, loadPreflight, type StoreAccess } from './checks';
import { connectTemporal, temporalSettings } from './connection';
import { deleteRuns } from './delete-runs';
import { type ListFilter, list } from './list';
import { describeRun } from './runs';
import { TemporalStoreRegistry } from './store-registry';
import { parseSubmission, type SubmitOptions, submit } from './submit';
import { Temporal } from './temporal';
import { type Bytes, copyBytes, NEEDS_STORE, NOT_BYTES, type Submission, takeBytes } from './uploads';
import { type Submitted, type WaitOptions, Waits } from './wait';

export interface ClientOptions {
  taskQueue?: string;
  /** The limit on each call to Temporal. Five seconds by default. */
  callTimeoutMs?: number;
  /** Hears the answer to each submission once, however many tries it took. For metrics. */
  onSubmit?(result: StartResult): void;
  /** Has this gateway check each command's data and destinations before it is recorded, and store its `bytes`. */
  gateway?: GatewayAddress;
  /** The same, by the workers' config file. It needs their store and secrets. */
  config?: string;
  /** For `fromEnvironment`, such as Temporal's own for OpenTelemetry. */
  interceptors?: ClientInterceptors;
}

/** Submits, reads and acts on deliveries. It needs a Temporal connection and nothing else. */
export class Z29cClient {
  readonly temporal: Temporal;
  readonly batches: BatchClient;
  private readonly access?: StoreAccess;
  private readonly waits: Waits;
  /** The latest commands that Temporal took, by workflow ID. */
  private readonly submitted = new LRUCache<string, Submitted>({ max: 10_000 });

  constructor(
    client: Client,
    private readonly options: ClientOptions = {},
  ) {
    this.temporal = new Temporal(client, options.taskQueue ?? TASK_QUEUE, options.callTimeoutMs);
    this.waits = new Waits(this.temporal);
    this.batches = new BatchClient(this.temporal);
    if (options.gateway) this.access = accessByGateway(options.gateway);
    else if (options.config)
      this.access = loadPreflight().accessByConfig(
        options.config,
        this,
        new TemporalStoreRegistry(this.temporal),
      );
  }

  /** By `TEMPORAL_ADDRESS` and Temporal's other standard variables. */
  static fromEnvironment(options: ClientOptions = {}, env = process.env): Z29cClient {
    const settings = temporalSettings(env);
    return new Z29cClient(connectTemporal(settings, options.interceptors), {
      taskQueue: settings.taskQueue,
      ...options,
    });
  }

  /**
   * Records the intent. Repeating a command under its key is always safe.
   * Throws `InvalidInputError` when nothing was recorded, and `RecordingUnknownError` when it cannot tell.
   */
  async submit(given: Submission, options: SubmitOptions = {}): Promise<StartResult> {
    const { submission, files } = takeBytes(given, Boolean(this.access));
    const command = parseSubmission(submission);
    const check: SubmitOptions['check'] = files.size
      ? async () =>
          (await this.access?.check(command, () => this.uploadFiles(command, files))) ??
          options.check?.(command)
      : (options.check ?? this.access?.check);
    const result = await submit(this.temporal, command, { ...options, check });
    const startedAt = result.status === 'accepted' ? Date.now() : undefined;
    if ('workflowId' in result)
      this.submitted.set(result.workflowId, { digest: commandDigest(command), startedAt });
    this.options.onSubmit?.(result);
    return result;
  }

  /** Stores a file for a week, and returns the digest for a command's `upload`. A gateway's token says whose it is. */
  async upload(bytes: Bytes, { subject }: { subject?: string } = {}): Promise<string> {
    const content = copyBytes(bytes);
    if (!this.access || !content)
      throw new InvalidInputError('upload', [{ field: 'bytes', message: content ? NEEDS_STORE : NOT_BYTES }]);
    checkUpload(content);
    return this.access.upload(
      content,
      parseInput('upload', label.optional(), subject, ['subject'])?.normalize('NFC'),
    );
  }

  private async uploadFiles({ subject, key, document }: Command, files: LocalFiles): Promise<void> {
    // Temporal knows a command before the store does. Under a version, its first bytes go.
    const known = document.version ? await this.findByKey(subject, key) : undefined;
    if (known?.digest && known.reasonCode !== 'missing-upload') return;
    for (const content of files.values()) await this.access?.upload(content, subject);
  }

  /** Nothing only when Temporal said that it has no record; when it cannot be asked, this throws. */
  async status(workflowId: string): Promise<Status | undefined> {
    const run = WORKFLOW_ID.test(workflowId) ? await describeRun(this.temporal, workflowId) : undefined;
    return run && presentStatus(workflowId, run.snapshot);
  }

  findByKey(subject: string, key: string): Promise<Status | undefined> {
    return this.status(workflowIdOf(subject, key));
  }

  /** Throws a `KeyConflictError` if the key turns out to belong to another command. */
  wait(workflowId: string, options: WaitOptions = {}): Promise<Status> {
    return this.waits.wait(workflowId, options, this.submitted.get(workflowId));
  }

  list(filter: ListFilter = {}): AsyncIterable<Status> {
    return list(this.temporal, filter);
  }

  /** Works on open and settled deliveries alike. Repeating an action under its key gets its first verdict. */
  act(workflowId: string, action: ActionInput, options: ActOptions = {}): Promise<Verdict> {
    return act(this.temporal, workflowId, action, options);
  }

  /** Makes the workflow rebuild its status from the store, under today's config. */
  async refresh(workflowId: string): Promise<void> {
    await signal(this.temporal, workflowId, REFRESH_SIGNAL, []);
  }

  /** Temporal's part of an erasure. Alone it leaves the store's records; see `eraseDelivery` in `z29c/worker`. */
  deleteRuns(workflowId: string): Promise<void> {
    return deleteRuns(this.temporal, workflowId);
  }

  keyWindowMs(): Promise<number> {
    return this.temporal.keyWindowMs();
  }

  /** Closes the Temporal client's connection. */
  close(): Promise<void> {
    return this.temporal.client.connection.close();
  }
}
