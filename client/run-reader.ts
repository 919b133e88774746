// What those who have the store ask of Temporal.
import type { RunKind, RunReader } from '../delivery/load';
import type { Command } from '../protocol/command';
import { reasonOf } from '../protocol/reasons';
import type { Snapshot } from '../protocol/snapshot';
import type { Status } from '../protocol/status';
import { isRefusal, isUnanswered, rootMessage } from './errors';
import { list, listQuery, readOutline, stateClause, textClause } from './list';
import { describeRun, readCommand } from './runs';
import type { Temporal } from './temporal';

const CLAUSES: Record<RunKind, string> = {
  recorded: stateClause('recorded'),
  running: "ExecutionStatus = 'Running' AND Z29cState != 'recorded'",
  // A run that refused its command has no steps, and so no destinations.
  'cut-short': `(${stateClause('interrupted')}) OR (Z29cState = 'failed' AND Z29cDestinations IS NULL)`,
};

export class TemporalRunReader implements RunReader {
  constructor(protected readonly temporal: Temporal) {}

  async read(workflowId: string): ReturnType<RunReader['read']> {
    const run = await describeRun(this.temporal, workflowId).catch(async (error: unknown) => {
      if (isUnanswered(error) || isRefusal(error)) throw error;
      return { workflowId, runId: '', snapshot: await this.unreadable(workflowId, error) };
    });
    if (!run) return undefined;
    const command = async (): Promise<Command | undefined> =>
      run.runId && run.snapshot.digest ? readCommand(this.temporal, run) : undefined;
    return { snapshot: run.snapshot, command };
  }

  list(kind: RunKind, subject?: string): AsyncIterable<Status> {
    const clause = CLAUSES[kind];
    // A plain client's start has no subject until a worker has seen it.
    const named = subject && textClause('Z29cSubject', subject);
    const whose = named ? ` AND (${named} OR Z29cSubject IS NULL)` : '';
    return list(this.temporal, {}, `${listQuery(this.temporal, {})} AND (${clause})${whose}`);
  }

  /** Under a key that this process lacks, a run still shows what its search attributes say, and why there is no more. */
  private async unreadable(workflowId: string, error: unknown): Promise<Snapshot> {
    const info = await this.temporal.call(() => this.temporal.lister.getHandle(workflowId).describe());
    return { ...readOutline(info), reason: reasonOf('worker-error', rootMessage(error)) };
  }
}
