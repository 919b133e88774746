// `startDelivery` from another namespace. It is bundled into callers' own workflows, and not into ours.
import {
  ApplicationFailure,
  createNexusServiceClient,
  type NexusOperationHandle,
  TimeoutFailure,
} from '@temporalio/workflow';
import type { CommandInput } from '../protocol/command';
import { DELIVERY_SERVICE, REFUSALS } from '../protocol/nexus';
import { isOpen } from '../protocol/states';
import type { Status } from '../protocol/status';
import { createPause, type Delivery, makeDelivery } from './callers-delivery';

/** Then it asks again. That is inside any server's limit on an operation, and makes good a callback that was lost. */
const MAX_OPERATION = '7 days';

/** Throws Z29C's own failure as a child would, without the wrappers that Nexus adds. */
function unwrap(error: Error): never {
  for (let link: unknown = error; link instanceof Error; link = link.cause) {
    const { type } = link as ApplicationFailure;
    if (link instanceof ApplicationFailure && REFUSALS.some((refusal) => refusal === type)) throw link;
  }
  throw error;
}

export async function startThroughNexus(command: CommandInput, endpoint: string): Promise<Delivery> {
  const z29c = createNexusServiceClient({ endpoint, service: DELIVERY_SERVICE });
  const { workflowId, alreadyStarted, key, digest } = await z29c
    .executeOperation('start', command, { cancellationType: 'ABANDON' })
    .catch(unwrap);

  async function awaitResult(): Promise<Status> {
    const pause = createPause();
    const options = { cancellationType: 'ABANDON', scheduleToCloseTimeout: MAX_OPERATION } as const;
    for (;;) {
      let handle: NexusOperationHandle<Status> | undefined;
      try {
        handle = await z29c.startOperation('result', { key, digest }, options);
        const status = await handle.result();
        if (status.digest === digest && !isOpen(status.state)) return status;
        if (!handle.token) await pause();
      } catch (error) {
        // A run that failed may have been another command's. If it is we who are cancelled, the next call says so.
        if (!handle?.token && !((error as Error).cause instanceof TimeoutFailure)) unwrap(error as Error);
      }
    }
  }
  return makeDelivery(workflowId, alreadyStarted, awaitResult);
}
