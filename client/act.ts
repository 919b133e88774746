import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { type ActionInput, parseAction, type Verdict, verdictSchema } from '../protocol/action';
import { SECOND } from '../protocol/duration';
import { ACT_SIGNAL, VERDICT_QUERY, WORKFLOW_TYPE } from '../protocol/names';
import type { Snapshot } from '../protocol/snapshot';
import { DeliveryNotFoundError, isNamed, isRefusal, rootMessage } from './errors';
import { argumentOf, describeRun, startOptions } from './runs';
import type { Temporal } from './temporal';

export interface ActOptions {
  /** How long to wait for a worker's verdict before answering `pending`. */
  timeoutMs?: number;
  /** For a caller that can read the store: how to start a delivery that Temporal has forgotten. */
  stored?(): Promise<{ command: unknown; snapshot: Snapshot } | undefined>;
}

const DEFAULT_TIMEOUT_MS = 20 * SECOND;
const FIRST_POLL_MS = 25;
const MAX_POLL_MS = 500;

/** Signals the open run, or starts another under the same ID. Returns the run that got the signal. */
export async function signal(
  temporal: Temporal,
  workflowId: string,
  name: string,
  args: unknown[],
  stored?: ActOptions['stored'],
): Promise<string> {
  for (;;) {
    const run = await describeRun(temporal, workflowId);
    if (!run?.running) {
      const start = run
        ? { command: await argumentOf(temporal, run), snapshot: run.snapshot }
        : await stored?.();
      if (!start) throw new DeliveryNotFoundError(workflowId);
      const options = startOptions(temporal, workflowId, start.command, start.snapshot);
      const reopen = {
        ...options,
        signal: name,
        signalArgs: args,
        workflowIdReusePolicy: 'ALLOW_DUPLICATE',
      } as const;
      return (await temporal.call(({ workflow }) => workflow.signalWithStart(WORKFLOW_TYPE, reopen)))
        .signaledRunId;
    }
    const handle = temporal.client.workflow.getHandle(workflowId, run.runId);
    try {
      await temporal.call(() => handle.signal(name, ...args));
      return run.runId;
    } catch (error) {
      // The run closed after we saw it open.
      if (!isNamed(error, 'WorkflowNotFoundError')) throw error;
    }
  }
}

export async function act(
  temporal: Temporal,
  workflowId: string,
  input: ActionInput,
  { timeoutMs = DEFAULT_TIMEOUT_MS, stored }: ActOptions,
): Promise<Verdict> {
  const action = parseAction(input);
  // The workflow knows our own repeats by it, and answers them as it answered the first.
  const ticket = randomUUID();
  const deadline = Date.now() + timeoutMs;
  let runId: string | undefined;
  let trouble = 'No worker has answered yet';
  for (let pause = FIRST_POLL_MS; Date.now() < deadline; pause = Math.min(MAX_POLL_MS, pause * 1.5)) {
    try {
      runId ??= await signal(temporal, workflowId, ACT_SIGNAL, [action, ticket], stored);
      await sleep(pause);
      // Read first: a run that had closed before it said "pending" will never answer.
      const open = (await describeRun(temporal, workflowId, runId))?.running;
      const handle = temporal.client.workflow.getHandle(workflowId, runId);
      const limitMs = Math.max(SECOND, deadline - Date.now());
      const verdict = verdictSchema.parse(
        await temporal.call(() => handle.query(VERDICT_QUERY, ticket), limitMs),
      );
      if (verdict.status !== 'pending') return verdict;
      if (!open) runId = undefined;
    } catch (error) {
      if (isNamed(error, 'DeliveryNotFoundError') || (!runId && isRefusal(error))) throw error;
      // With the signal recorded, a query fails only for want of a worker, or because the run is gone.
      if (!runId) trouble = `Temporal did not confirm the signal (${rootMessage(error)})`;
      else if (!(await describeRun(temporal, workflowId, runId).catch(() => ({ running: true })))?.running)
        runId = undefined;
      await sleep(pause);
    }
  }
  return { status: 'pending', reason: `${trouble}. Repeat the action with the same key for its verdict.` };
}
