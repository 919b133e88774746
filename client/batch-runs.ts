// What Temporal does for deliveries that have no run yet, such as a batch's rows.
import type { BatchNotice, Notice } from '../protocol/activities';
import type { Command } from '../protocol/command';
import { REFRESH_SIGNAL } from '../protocol/names';
import { deriveNoticeId } from '../protocol/notices';
import type { Origin, Snapshot } from '../protocol/snapshot';
import type { StartResult, Status } from '../protocol/status';
import { signal } from './act';
import { isNamed } from './errors';
import { type ListFilter, list, listRuns, quote } from './list';
import { TemporalRunReader } from './run-reader';
import { submit } from './submit';

export class TemporalBatchRuns extends TemporalRunReader {
  submit(command: Command, origin: Origin): Promise<StartResult> {
    return submit(this.temporal, command, { origin });
  }

  /** Gives a stored delivery a run that goes on with it. One that has a run is refreshed. */
  async reopen(workflowId: string, stored: { command: Command; snapshot: Snapshot }): Promise<void> {
    await signal(this.temporal, workflowId, REFRESH_SIGNAL, [], async () => stored);
  }

  listOfBatch(filter: ListFilter): AsyncIterable<Status> {
    return list(this.temporal, filter);
  }

  async started(workflowIds: string[]): Promise<string[]> {
    const found: string[] = [];
    for await (const { workflowId } of listRuns(
      this.temporal,
      `WorkflowId IN (${workflowIds.map(quote).join(', ')})`,
    ))
      found.push(workflowId);
    return found;
  }

  async startNotice(notice: Notice | BatchNotice): Promise<void> {
    const options = {
      workflowId: deriveNoticeId(notice),
      taskQueue: this.temporal.taskQueue,
      args: [notice],
      staticSummary: `Notify: ${notice.type}`,
      workflowIdReusePolicy: 'REJECT_DUPLICATE' as const,
    };
    await this.temporal
      .call(({ workflow }) => workflow.start('sendNotice', options))
      .catch(
        (error: unknown) => isNamed(error, 'WorkflowExecutionAlreadyStartedError') || Promise.reject(error),
      );
  }
}
