// `z29c/workflow`. It is bundled into callers' own workflows, and not into ours.
import {
  ApplicationFailure,
  ChildWorkflowFailure,
  type ChildWorkflowHandle,
  startChild,
  type WorkflowIdReusePolicy,
} from '@temporalio/workflow';
import { hash } from 'fast-sha256';
import type { CommandInput } from '../protocol/command';
import { REPEAT_MEMO_KEY, TASK_QUEUE, WORKFLOW_TYPE } from '../protocol/names';
import { summaryOf } from '../protocol/present';
import { STATE } from '../protocol/search-attributes';
import type { Status } from '../protocol/status';
import { normaliseText } from '../protocol/unicode';
import { createPause, type Delivery, makeDelivery } from './callers-delivery';
import { startThroughNexus } from './through-nexus';

export type { CommandInput, Delivery, Status };

type Deliver = (command: CommandInput) => Promise<Status>;

export interface StartDeliveryOptions {
  /** A Nexus endpoint that leads to Z29C. A workflow outside Z29C's namespace needs one. */
  endpoint?: string;
  /** Z29C's own, for a workflow in its namespace. */
  taskQueue?: string;
}

/** As in `protocol/identity.ts`, which needs Node. For a list of texts, this JSON is the canonical one. */
function shortHash(...parts: string[]): string {
  const digest = hash(new TextEncoder().encode(JSON.stringify(parts.map((part) => normaliseText(part)))));
  return Array.from(digest.subarray(0, 16), (byte) => byte.toString(16).padStart(2, '0')).join('');
}

export const workflowIdOf = (subject: string, key: string): string =>
  `delivery-${shortHash('deliver', subject, key)}`;

function failedStatus(error: unknown): Status {
  const cause = error instanceof ChildWorkflowFailure ? error.cause : undefined;
  if (cause?.name === 'TerminatedFailure')
    throw ApplicationFailure.nonRetryable('The delivery was terminated. Resume it.', 'Interrupted');
  if (!(cause instanceof ApplicationFailure)) throw error;
  if (cause.type !== 'DeliveryFailed') throw cause;
  return cause.details?.[0] as Status;
}

/** Returns once Temporal has the delivery, which then goes on whatever becomes of this workflow. It is safe to repeat. */
export async function startDelivery(
  command: CommandInput,
  { endpoint, taskQueue = TASK_QUEUE }: StartDeliveryOptions = {},
): Promise<Delivery> {
  if (endpoint !== undefined) return startThroughNexus(command, endpoint);
  // Any other error would fail the caller's workflow task for ever.
  if (typeof command?.subject !== 'string' || typeof command.key !== 'string')
    throw ApplicationFailure.nonRetryable('A command needs a subject and a key, as text.', 'InvalidCommand');
  const workflowId = workflowIdOf(command.subject, command.key);
  const start = (
    workflowIdReusePolicy: WorkflowIdReusePolicy,
  ): Promise<ChildWorkflowHandle<Deliver> | undefined> =>
    startChild<Deliver>(WORKFLOW_TYPE, {
      workflowId,
      taskQueue,
      args: [command],
      workflowIdReusePolicy,
      memo: workflowIdReusePolicy === 'REJECT_DUPLICATE' ? undefined : { [REPEAT_MEMO_KEY]: true },
      // Only Z29C's namespace knows this attribute. In any other, Temporal refuses a child that no worker would ever take.
      typedSearchAttributes: [{ key: STATE, value: 'recorded' }],
      parentClosePolicy: 'ABANDON',
      cancellationType: 'ABANDON',
      staticSummary: summaryOf(command),
      priority: { fairnessKey: shortHash(command.subject) },
    }).catch((error: Error) =>
      error.name === 'WorkflowExecutionAlreadyStartedError' ? undefined : Promise.reject(error),
    );

  const first = await start('REJECT_DUPLICATE');
  // A run that failed may have recorded nothing, and its key is then free.
  let child = first ?? (await start('ALLOW_DUPLICATE_FAILED_ONLY'));

  async function awaitResult(): Promise<Status> {
    // A workflow can wait only for its own child. A new run compares the commands, and sends nothing twice.
    child ??= await start('ALLOW_DUPLICATE');
    for (const pause = createPause(); !child; child = await start('ALLOW_DUPLICATE')) await pause();
    return child.result().catch(failedStatus);
  }
  return makeDelivery(workflowId, !first, awaitResult);
}
