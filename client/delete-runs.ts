import { setTimeout as sleep } from 'node:timers/promises';
import type { WorkflowExecutionInfo } from '@temporalio/client';
import { MINUTE } from '../protocol/duration';
import { isNotFound, isUnanswered } from './errors';
import { listRuns, quote } from './list';
import { describeRun } from './runs';
import type { Temporal } from './temporal';

/** Temporal deletes in the background, and on a quiet server only when its queues next report progress. */
const MAX_WAIT_MS = 3 * MINUTE;
/** A self-hosted server allows ten list calls a second, for everyone. This takes at most four. */
const POLL_MS = 250;
/** Keeps the query short. */
const IDS_PER_POLL = 100;

interface Poll {
  workflowIds: Set<string>;
  runs: Promise<WorkflowExecutionInfo[]>;
}

/** The next list call of each client, which all of its deletions share. */
const polls = new WeakMap<Temporal, Poll>();

async function listLater(temporal: Temporal, workflowIds: Set<string>, earlier?: Poll): Poll['runs'] {
  await earlier?.runs.catch(() => {});
  await sleep(POLL_MS);
  if (polls.get(temporal)?.workflowIds === workflowIds) polls.delete(temporal);
  const runs: WorkflowExecutionInfo[] = [];
  const query = `WorkflowId IN (${[...workflowIds].map(quote).join(', ')})`;
  for await (const run of listRuns(temporal, query)) runs.push(run);
  return runs;
}

async function listedRunIds(temporal: Temporal, workflowId: string): Promise<string[]> {
  let poll = polls.get(temporal);
  if (!poll || poll.workflowIds.size >= IDS_PER_POLL) {
    const workflowIds = new Set<string>();
    poll = { workflowIds, runs: listLater(temporal, workflowIds, poll) };
    polls.set(temporal, poll);
  }
  poll.workflowIds.add(workflowId);
  return (await poll.runs).filter((run) => run.workflowId === workflowId).map(({ runId }) => runId);
}

/** Deletes every run under the ID, and returns when Temporal shows none. */
export async function deleteRuns(temporal: Temporal, workflowId: string): Promise<void> {
  const deadline = Date.now() + MAX_WAIT_MS;
  const asked = new Set<string>();
  for (;;) {
    // The list lags, so it may not have the latest run yet.
    const latest = await describeRun(temporal, workflowId);
    const listed = await listedRunIds(temporal, workflowId).catch((error: unknown) => {
      // Temporal has just answered, so it is only limiting lists.
      if (!isUnanswered(error) || Date.now() > deadline) throw error;
    });
    const runIds = new Set([...(latest ? [latest.runId] : []), ...(listed ?? [])]);
    if (listed && !runIds.size) return;
    if (Date.now() > deadline)
      throw new Error(`Temporal has yet to delete the runs of ${workflowId}. Erase it again.`);

    for (const runId of [...runIds].filter((id) => !asked.has(id))) {
      const request = { namespace: temporal.namespace, workflowExecution: { workflowId, runId } };
      await temporal
        .call(({ workflowService }) => workflowService.deleteWorkflowExecution(request))
        .catch(unlessGone);
      asked.add(runId);
    }
  }
}

function unlessGone(error: unknown): void {
  if (!isNotFound(error)) throw error;
}
