import type { WorkflowExecutionDescription } from '@temporalio/client';
import type { Verdict } from '../protocol/action';
import {
  type BatchAction,
  type BatchName,
  type BatchStatus,
  batchStatusSchema,
  parseBatchAction,
  parseBatchName,
} from '../protocol/batch';
import { batchIdOf, shortHash } from '../protocol/identity';
import { ACT_SIGNAL, BATCH_MEMO_KEY, BATCH_WORKFLOW_TYPE, REFRESH_SIGNAL } from '../protocol/names';
import { escapeMarkdown } from '../protocol/present';
import { excerpt } from '../protocol/reasons';
import { BATCH, SUBJECT } from '../protocol/search-attributes';
import { askForVerdict } from './act';
import { isNamed } from './errors';
import type { Temporal } from './temporal';

/** Escaped and encrypted, this stays within Temporal's limit on a summary. */
const MAX_SUMMARY_CHARACTERS = 60;

/** Steers batches. Like the rest of the library, it needs only Temporal. */
export class BatchClient {
  constructor(private readonly temporal: Temporal) {}

  /** As the batch's last run left it. Nothing for a batch whose rows were recorded one by one, until it is acted on. */
  async status(batch: BatchName): Promise<BatchStatus | undefined> {
    return batchStatusSchema.optional().parse((await this.describe(batch))?.memo?.[BATCH_MEMO_KEY]);
  }

  /** What only the batch's run knows. Nothing if none is open. */
  async openRun(batch: BatchName): Promise<{ blockedBy?: string } | undefined> {
    const run = await this.describe(batch);
    if (run?.status.name !== 'RUNNING') return undefined;
    return { blockedBy: batchStatusSchema.optional().parse(run.memo?.[BATCH_MEMO_KEY])?.reason };
  }

  /** Repeating an action under its key gets its first verdict. */
  async act(
    batch: BatchName,
    input: BatchAction,
    { timeoutMs }: { timeoutMs?: number } = {},
  ): Promise<Verdict> {
    const [checked, action] = [parseBatchName(batch), parseBatchAction(input)];
    const send = (ticket: string): Promise<string> => this.signal(checked, ACT_SIGNAL, [action, ticket]);
    return askForVerdict(this.temporal, batchIdOf(checked.subject, checked.name), send, timeoutMs);
  }

  /** Has the batch's run read its log again. It starts one if there is none. */
  async refresh(batch: BatchName): Promise<void> {
    await this.signal(parseBatchName(batch), REFRESH_SIGNAL, []);
  }

  private describe({ subject, name }: BatchName): Promise<WorkflowExecutionDescription | undefined> {
    return this.temporal
      .call(({ workflow }) => workflow.getHandle(batchIdOf(subject, name)).describe())
      .catch((error: unknown) =>
        isNamed(error, 'WorkflowNotFoundError') ? undefined : Promise.reject(error),
      );
  }

  private async signal({ subject, name }: BatchName, signal: string, signalArgs: unknown[]): Promise<string> {
    const options = {
      workflowId: batchIdOf(subject, name),
      taskQueue: this.temporal.taskQueue,
      args: [{ subject, name }],
      typedSearchAttributes: [
        { key: SUBJECT, value: subject },
        { key: BATCH, value: name },
      ],
      staticSummary: escapeMarkdown(excerpt(name, MAX_SUMMARY_CHARACTERS)),
      priority: { fairnessKey: shortHash(subject) },
      signal,
      signalArgs,
    };
    return (
      await this.temporal.call(({ workflow }) => workflow.signalWithStart(BATCH_WORKFLOW_TYPE, options))
    ).signaledRunId;
  }
}
