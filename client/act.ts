import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { type ActionInput, parseAction, type Verdict, verdictSchema } from '../protocol/action';
import { SECOND } from '../protocol/duration';
import { ACT_SIGNAL, VERDICT_QUERY, VERDICT_UPDATE, WORKFLOW_TYPE } from '../protocol/names';
import type { Snapshot } from '../protocol/snapshot';
import { DeliveryNotFoundError, isNamed, isRefusal, rootMessage } from './errors';
import { describeRun, readArgument, startOptions } from './runs';
import type { Temporal } from './temporal';

export interface ActOptions {
  /** How long to wait for a worker's verdict before answering `pending`. */
  timeoutMs?: number;
  /** For a caller that can read the store: how to start a delivery that Temporal has forgotten. */
  stored?(workflowId: string): Promise<{ command: unknown; snapshot: Snapshot } | undefined>;
}

const DEFAULT_TIMEOUT_MS = 20 * SECOND;
const FIRST_PAUSE_MS = 25;
const MAX_PAUSE_MS = 500;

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
      // A command that was refused must not come back with an action, should a worker take it now.
      const start = run?.snapshot.digest
        ? { command: await readArgument(temporal, run), snapshot: run.snapshot }
        : await stored?.(workflowId);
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

/** Nothing when the run has closed without a verdict, so that the signal must be sent again. */
async function verdictOf(
  temporal: Temporal,
  { workflowId, runId }: { workflowId: string; runId: string },
  ticket: string,
  deadline: number,
): Promise<Verdict | undefined> {
  const handle = temporal.client.workflow.getHandle(workflowId, runId);
  const ask = async (request: () => Promise<unknown>): Promise<Verdict> =>
    verdictSchema.parse(await temporal.call(request, Math.max(SECOND, deadline - Date.now())));
  // A run that has closed takes no update, nor does one with ten under way.
  const awaited = await ask(() => handle.executeUpdate(VERDICT_UPDATE, { args: [ticket] })).catch(
    () => undefined,
  );
  if (awaited && awaited.status !== 'pending') return awaited;
  if (Date.now() >= deadline) return { status: 'pending' };
  // Read first: a run that had closed before it said "pending" will never answer.
  const run = await temporal
    .call(() => handle.describe())
    .catch((error: unknown) => (isNamed(error, 'WorkflowNotFoundError') ? undefined : Promise.reject(error)));
  const verdict = run && (await ask(() => handle.query(VERDICT_QUERY, ticket)).catch(() => undefined));
  if (verdict && verdict.status !== 'pending') return verdict;
  return run?.status.name === 'RUNNING' ? { status: 'pending' } : undefined;
}

export async function act(
  temporal: Temporal,
  workflowId: string,
  input: ActionInput,
  { timeoutMs, stored }: ActOptions,
): Promise<Verdict> {
  const action = parseAction(input);
  const send = (ticket: string): Promise<string> =>
    signal(temporal, workflowId, ACT_SIGNAL, [action, ticket], stored);
  return askForVerdict(temporal, workflowId, send, timeoutMs);
}

/** `send` signals a run under the ID, and returns which. It is called again if that run closes with no answer. */
export async function askForVerdict(
  temporal: Temporal,
  workflowId: string,
  send: (ticket: string) => Promise<string>,
  timeoutMs = DEFAULT_TIMEOUT_MS,
): Promise<Verdict> {
  // The workflow knows our own repeats by it, and answers them as it answered the first.
  const ticket = randomUUID();
  const deadline = Date.now() + timeoutMs;
  let runId: string | undefined;
  let hindrance = 'No worker has answered yet';
  for (let pause = FIRST_PAUSE_MS; Date.now() < deadline; pause = Math.min(MAX_PAUSE_MS, pause * 2)) {
    try {
      runId ??= await send(ticket);
      const verdict = await verdictOf(temporal, { workflowId, runId }, ticket, deadline);
      if (verdict && verdict.status !== 'pending') return verdict;
      if (!verdict) runId = undefined;
    } catch (error) {
      if (isNamed(error, 'DeliveryNotFoundError') || (!runId && isRefusal(error))) throw error;
      if (!runId) hindrance = `Temporal did not confirm the signal (${rootMessage(error)})`;
    }
    await sleep(pause);
  }
  return { status: 'pending', reason: `${hindrance}. Repeat the action with the same key for its verdict.` };
}
