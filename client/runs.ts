// Reads a delivery from what the server holds, so none of this needs a worker.

import type { WorkflowExecutionInfo, WorkflowStartOptions } from '@temporalio/client';
import type { Payload } from '@temporalio/common';
import { abridge, MAX_MEMO_STEPS_BYTES } from '../protocol/abridge';
import { type Command, parseCommand } from '../protocol/command';
import { shortHash, workflowIdOf } from '../protocol/identity';
import { decodingErrorIn, MEMO_KEY, WORKFLOW_TYPE } from '../protocol/names';
import { summaryOf } from '../protocol/present';
import { describeProblems, InvalidInputError, ifValid, isInvalidInput } from '../protocol/problems';
import { reasonOf } from '../protocol/reasons';
import { listAttributes } from '../protocol/search-attributes';
import { type Snapshot, snapshotSchema } from '../protocol/snapshot';
import { isOpen, OPEN_STATES } from '../protocol/states';
import { hidesBadNews, upgradeSnapshot } from '../protocol/stored/snapshots';
import { emptySnapshot, firstSnapshot } from '../protocol/view';
import { isNamed, isNamespaceMissing, isNotFound } from './errors';
import type { Temporal } from './temporal';

export interface Run {
  workflowId: string;
  runId: string;
  running: boolean;
  snapshot: Snapshot;
}

type RunId = Pick<Run, 'workflowId' | 'runId'>;
type RunInfo = Omit<WorkflowExecutionInfo, 'raw'>;

/** The workflow's argument, as it was passed. */
export async function readArgument(temporal: Temporal, execution: RunId): Promise<unknown> {
  const { workflowId, runId } = execution;
  const request = { namespace: temporal.namespace, execution: { workflowId, runId }, maximumPageSize: 1 };
  const { history } = await temporal.call(({ workflowService }) =>
    workflowService.getWorkflowExecutionHistory(request),
  );
  return decodePayload(
    temporal,
    history?.events?.[0]?.workflowExecutionStartedEventAttributes?.input?.payloads?.[0],
  );
}

/** Nothing if the argument is no valid command. */
export async function readCommand(temporal: Temporal, execution: RunId): Promise<Command | undefined> {
  const argument = await readArgument(temporal, execution);
  return ifValid(() => parseCommand(argument));
}

export async function decodePayload(temporal: Temporal, payload: Payload | undefined): Promise<unknown> {
  let payloads = payload ? [payload] : [];
  const { payloadCodecs, payloadConverter } = temporal.client.options.loadedDataConverter;
  for (const codec of payloadCodecs.toReversed()) payloads = await codec.decode(payloads);
  try {
    return payloads[0] && payloadConverter.fromPayload(payloads[0]);
  } catch {
    // Not JSON, which makes it an invalid argument like any other.
    return undefined;
  }
}

/** A plain client's start has no memo until a worker has seen it, so its command has to stand in. */
async function snapshotOfPlainStart(temporal: Temporal, info: RunInfo): Promise<Snapshot> {
  const startedAt = info.startTime.getTime();
  try {
    const command = parseCommand(await readArgument(temporal, info));
    if (workflowIdOf(command.subject, command.key) !== info.workflowId) {
      throw new InvalidInputError('command', [
        { field: 'workflowId', message: 'is not derived from the subject and key' },
      ]);
    }
    return firstSnapshot(command, startedAt, await temporal.keyWindowMs());
  } catch (error) {
    if (!isInvalidInput(error)) throw error;
    const reason = reasonOf('invalid-command', describeProblems(error.problems));
    return emptySnapshot({ state: 'failed', reason }, startedAt);
  }
}

/** A plain client may have put anything in the memo. With no version it is not ours, and a worker replaces it. */
function snapshotIn({ workflowId, memo }: RunInfo): Snapshot | undefined {
  const ours = memo?.[MEMO_KEY] as { v?: unknown } | null | undefined;
  const undecoded = decodingErrorIn(ours);
  if (undecoded) throw new Error(undecoded);
  if (typeof ours?.v !== 'number') return undefined;
  const snapshot = snapshotSchema.safeParse(ours).data;
  if (snapshot) return snapshot;
  throw new Error(
    `The status of ${workflowId} is in a form that this release cannot read. Upgrade Z29C here.`,
  );
}

export async function readRun(temporal: Temporal, info: RunInfo): Promise<Run> {
  const { workflowId, runId, status } = info;
  let snapshot = snapshotIn(info);
  if (!snapshot || (!snapshot.digest && isOpen(snapshot.state))) {
    const started = await snapshotOfPlainStart(temporal, info);
    snapshot =
      snapshot && started.digest ? { ...started, state: snapshot.state, reason: snapshot.reason } : started;
  }
  if (snapshot.steps.some(hidesBadNews))
    snapshot = upgradeSnapshot(snapshot, await readCommand(temporal, info));
  const running = status.name === 'RUNNING';
  // A run that was terminated or timed out keeps its last memo.
  const wasOpen = OPEN_STATES.some((state) => state === snapshot.state);
  if (!running && status.name !== 'CONTINUED_AS_NEW' && wasOpen) snapshot.state = 'interrupted';
  return { workflowId, runId, running, snapshot };
}

/** Nothing only when Temporal said that there is no such run. The latest, unless `runId` is given. */
export async function describeRun(
  temporal: Temporal,
  workflowId: string,
  runId?: string,
): Promise<Run | undefined> {
  try {
    const info = await temporal.call(({ workflow }) => workflow.getHandle(workflowId, runId).describe());
    return info.type === WORKFLOW_TYPE ? await readRun(temporal, info) : undefined;
  } catch (error) {
    // Its history may go first while a run is being deleted.
    if (isNamed(error, 'WorkflowNotFoundError') || (isNotFound(error) && !isNamespaceMissing(error)))
      return undefined;
    throw error;
  }
}

/** Temporal's default is 3, and a lower number goes first. */
const BATCH_PRIORITY_KEY = 4;

export function startOptions(
  temporal: Temporal,
  workflowId: string,
  command: unknown,
  snapshot: Snapshot,
): WorkflowStartOptions<(command: unknown) => Promise<unknown>> {
  return {
    workflowId,
    taskQueue: temporal.taskQueue,
    args: [command],
    memo: { [MEMO_KEY]: { ...snapshot, steps: abridge(snapshot.steps, MAX_MEMO_STEPS_BYTES) } },
    typedSearchAttributes: listAttributes(snapshot),
    staticSummary: summaryOf(command),
    priority: {
      priorityKey: snapshot.batch ? BATCH_PRIORITY_KEY : undefined,
      fairnessKey: shortHash(snapshot.subject),
    },
  };
}
