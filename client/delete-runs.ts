import { setTimeout as sleep } from 'node:timers/promises';
import { MINUTE } from '../protocol/duration';
import { isNotFound } from './errors';
import { listRuns, quote } from './list';
import { describeRun } from './runs';
import type { Temporal } from './temporal';

/** Temporal deletes in the background, and on a quiet server only when its queues next report progress. */
const MAX_WAIT_MS = 3 * MINUTE;
const POLL_MS = 500;

/** Deletes every run under the ID, and returns when Temporal shows none. */
export async function deleteRuns(temporal: Temporal, workflowId: string): Promise<void> {
  const deadline = Date.now() + MAX_WAIT_MS;
  const asked = new Set<string>();
  for (;;) {
    // The list lags, so it may not have the latest run yet.
    const latest = await describeRun(temporal, workflowId);
    const runIds = new Set(latest ? [latest.runId] : []);
    for await (const { runId } of listRuns(temporal, `WorkflowId = ${quote(workflowId)}`)) runIds.add(runId);
    if (!runIds.size) return;
    if (Date.now() > deadline)
      throw new Error(`Temporal has yet to delete the runs of ${workflowId}. Erase it again.`);

    for (const runId of [...runIds].filter((id) => !asked.has(id))) {
      const request = { namespace: temporal.namespace, workflowExecution: { workflowId, runId } };
      await temporal
        .call(({ workflowService }) => workflowService.deleteWorkflowExecution(request))
        .catch(unlessGone);
      asked.add(runId);
    }
    await sleep(POLL_MS);
  }
}

function unlessGone(error: unknown): void {
  if (!isNotFound(error)) throw error;
}
