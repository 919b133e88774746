// Serves the config's `nexus` entries. A caller is trusted no further than a gateway's sender.
import { ApplicationFailure, type PayloadCodec } from '@temporalio/common';
import { startWorkflow, WorkflowRunOperationHandler } from '@temporalio/nexus';
import type { WorkerOptions } from '@temporalio/worker';
import {
  HandlerError,
  HandlerStartOperationResult,
  OperationError,
  type ServiceHandler,
  type StartOperationContext,
  serviceHandler,
} from 'nexus-rpc';
import { z } from 'zod';
import type { Dependencies } from '../activities/dependencies';
import type { Z29cClient } from '../client/client';
import { isEncrypted, KEYS_VARIABLE, keylessCodec } from '../client/codec';
import type { TemporalSettings } from '../client/connection';
import { isNamed, isRefusal, rootMessage } from '../client/errors';
import { describeRun, type Run, startOptions } from '../client/runs';
import type { Config } from '../config/config';
import { type NexusEntry, readNexusEntries } from '../config/nexus';
import { loadDelivery, makeStatus } from '../delivery/load';
import { createPreflight } from '../delivery/preflight';
import { type Command, commandDigest, parseCommand } from '../protocol/command';
import { digest, label } from '../protocol/fields';
import { workflowIdOf } from '../protocol/identity';
import { WORKFLOW_TYPE } from '../protocol/names';
import { DELIVERY_SERVICE, type Refusal, type Started } from '../protocol/nexus';
import { describeProblems, isInvalidInput, messageOf, parseInput } from '../protocol/problems';
import { explain, KEY_CONFLICT, reasonOf } from '../protocol/reasons';
import { isOpen } from '../protocol/states';
import type { Status } from '../protocol/status';

/** For each entry, so that one caller cannot take another's. */
const SLOTS = 16;

const ticketSchema = z.object({ key: label, digest });

/** It would go into the caller's history, with this host's paths. */
const withoutStack = (error: Error): Error => Object.assign(error, { stack: '' });

function refuse(type: Refusal, message: string): never {
  throw withoutStack(
    new OperationError('failed', message, {
      cause: withoutStack(ApplicationFailure.nonRetryable(message, type)),
    }),
  );
}

function createHandler(
  { taskQueue, subject }: NexusEntry,
  config: Config,
  deps: Dependencies,
  client: Z29cClient,
): ServiceHandler<typeof DELIVERY_SERVICE.operations> {
  const check = createPreflight(config, deps);
  const origin = { sender: `Nexus (${taskQueue})`, senderIdentity: `nexus:${taskQueue}` };

  async function start(input: unknown): Promise<Started> {
    const isObject = typeof input === 'object' && input !== null && !Array.isArray(input);
    const command = parseCommand(isObject ? { subject, ...input } : input);
    if (command.subject !== subject)
      refuse('InvalidCommand', `subject: must be "${subject}", for whom this endpoint sends`);
    // Temporal calls again if this gets no answer.
    const result = await client.submit(command, { check, origin, attempts: 1 });
    if (result.status === 'key-conflict') refuse('KeyConflict', KEY_CONFLICT);
    if (result.status === 'key-expired')
      refuse('KeyExpired', explain(reasonOf('key-expired', `the key expired at ${result.expiredAt}`)));
    const alreadyStarted = result.status === 'already-accepted';
    return {
      workflowId: result.workflowId,
      key: command.key,
      digest: commandDigest(command),
      alreadyStarted,
    };
  }

  /** Has Temporal tell the caller when the run ends. That outlasts its workers, and follows it as it continues as new. */
  const attach = (
    context: StartOperationContext,
    { workflowId, snapshot }: Run,
    command: Command | undefined,
  ): Promise<HandlerStartOperationResult<Status>> =>
    new WorkflowRunOperationHandler<undefined, Status>(() =>
      startWorkflow<(command: unknown) => Promise<Status>>(context, WORKFLOW_TYPE, {
        ...startOptions(client.temporal, workflowId, command, snapshot),
        workflowIdConflictPolicy: 'USE_EXISTING',
        workflowIdReusePolicy: 'REJECT_DUPLICATE',
      }),
    ).start(context, undefined);

  async function result(
    context: StartOperationContext,
    input: unknown,
  ): Promise<HandlerStartOperationResult<Status>> {
    const ticket = parseInput('ticket', ticketSchema, input);
    const workflowId = workflowIdOf(subject, ticket.key);
    for (;;) {
      const loaded = await loadDelivery(deps, workflowId);
      const run = await describeRun(client.temporal, workflowId);
      const status = makeStatus(workflowId, loaded, run?.snapshot);
      if (!status) refuse('NotFound', 'There is no delivery under this key.');
      if (!status.digest)
        refuse(status.reasonCode === 'key-expired' ? 'KeyExpired' : 'InvalidCommand', status.reason ?? '');
      if (status.digest !== ticket.digest) refuse('KeyConflict', KEY_CONFLICT);
      if (status.state === 'interrupted') refuse('Interrupted', 'The delivery is interrupted. Resume it.');
      if (!isOpen(status.state) || !run?.running) return HandlerStartOperationResult.sync(status);
      try {
        return await attach(context, run, loaded && 'command' in loaded ? loaded.command : undefined);
      } catch (error) {
        // Temporal limits how many may wait for one run.
        if (isRefusal(error)) return HandlerStartOperationResult.sync(status);
        if (!isNamed(error, 'WorkflowExecutionAlreadyStartedError')) throw error;
      }
    }
  }

  /** Any other trouble is the operator's: Temporal tries again, and the cause stays in our log. */
  function answerError(error: unknown): never {
    if (error instanceof OperationError) throw error;
    if (isInvalidInput(error) && error.what !== 'config')
      refuse('InvalidCommand', explain(reasonOf('invalid-command', describeProblems(error.problems))));
    deps.log.warn({ taskQueue, error: rootMessage(error) }, 'Nexus operation failed');
    throw withoutStack(new HandlerError('UNAVAILABLE', "Z29C could not answer. Its worker's log says why."));
  }

  return serviceHandler(DELIVERY_SERVICE, {
    start: (_, input) => start(input).catch(answerError),
    result: {
      start: (context, input) => result(context, input).catch(answerError),
      // A caller's cancellation ends only its wait. A token could name any workflow, so none is ever read.
      cancel: async () => {},
    },
  });
}

/** A caller without our keys could not read the answer. It is kept waiting, with nothing recorded, until it has them. */
const requireSameKeys = (codec: PayloadCodec, { log }: Dependencies): PayloadCodec => ({
  encode: (payloads, context) => codec.encode(payloads, context),
  async decode(payloads, context) {
    try {
      if (context?.type === 'nexus' && codec !== keylessCodec && !payloads.every(isEncrypted))
        throw new Error(
          `Z29C encrypts its payloads. Give the caller's worker the codec of ${KEYS_VARIABLE}.`,
        );
      return await codec.decode(payloads, context);
    } catch (error) {
      log.warn({ error: messageOf(error) }, 'could not read a Nexus call');
      throw withoutStack(new HandlerError('UNAVAILABLE', messageOf(error)));
    }
  },
});

export const nexusQueueOptions = (
  config: Config,
  deps: Dependencies,
  client: Z29cClient,
  { dataConverter }: TemporalSettings,
): WorkerOptions[] =>
  readNexusEntries(config).map((entry) => ({
    taskQueue: entry.taskQueue,
    nexusServices: [createHandler(entry, config, deps, client)],
    dataConverter: {
      payloadCodecs: dataConverter.payloadCodecs?.map((codec) => requireSameKeys(codec, deps)),
    },
    maxConcurrentNexusTaskExecutions: SLOTS,
    maxConcurrentNexusTaskPolls: 2,
  }));
