// What the index asks of Temporal.
import { type Command, parseCommand } from '../protocol/command';
import { problemsOf } from '../protocol/problems';
import { reasonOf } from '../protocol/reasons';
import type { Snapshot } from '../protocol/snapshot';
import type { Status } from '../protocol/status';
import { isRefusal, isUnanswered, rootMessage } from './errors';
import { list, listQuery, outlineOf, stateClause, textClause } from './list';
import { argumentOf, describeRun } from './runs';
import type { Temporal } from './temporal';

export class TemporalRunReader {
  constructor(private readonly temporal: Temporal) {}

  async read(
    workflowId: string,
  ): Promise<{ snapshot: Snapshot; command(): Promise<Command | undefined> } | undefined> {
    const run = await describeRun(this.temporal, workflowId).catch(async (error: unknown) => {
      if (isUnanswered(error) || isRefusal(error)) throw error;
      return { workflowId, runId: '', snapshot: await this.unreadable(workflowId, error) };
    });
    if (!run) return undefined;
    const command = async (): Promise<Command | undefined> => {
      const argument = run.runId && run.snapshot.digest && (await argumentOf(this.temporal, run));
      return problemsOf(() => parseCommand(argument)).length ? undefined : parseCommand(argument);
    };
    return { snapshot: run.snapshot, command };
  }

  unreported(kind: 'open' | 'closed', subject?: string): AsyncIterable<Status> {
    // A run that refused its command has no steps, and so no destinations.
    const closed = `(${stateClause('interrupted')}) OR (Z29cState = 'failed' AND Z29cDestinations IS NULL)`;
    const clause = kind === 'open' ? stateClause('recorded') : closed;
    // A plain client's start has no subject until a worker has seen it.
    const named = subject && textClause('Z29cSubject', subject);
    const whose = named ? ` AND (${named} OR Z29cSubject IS NULL)` : '';
    return list(this.temporal, {}, `${listQuery(this.temporal, {})} AND (${clause})${whose}`);
  }

  /** Under a key that this process lacks, a run still shows what its search attributes say, and why there is no more. */
  private async unreadable(workflowId: string, error: unknown): Promise<Snapshot> {
    const info = await this.temporal.call(() => this.temporal.lister.getHandle(workflowId).describe());
    return { ...outlineOf(info), reason: reasonOf('worker-error', rootMessage(error)) };
  }
}
