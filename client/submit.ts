import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import type { WorkflowIdReusePolicy } from '@temporalio/client';
import {
  CORRECTION_PROBLEM,
  type Command,
  type CommandInput,
  keyExpiredAt,
  parseCommand,
} from '../protocol/command';
import { workflowIdOf } from '../protocol/identity';
import { WORKFLOW_TYPE } from '../protocol/names';
import { revisionOf } from '../protocol/present';
import { InvalidInputError, isInvalidInput } from '../protocol/problems';
import type { Origin, Snapshot } from '../protocol/snapshot';
import type { StartResult } from '../protocol/status';
import { firstSnapshot } from '../protocol/view';
import { Changes } from './changes';
import { isNamed, isRefusal, RecordingUnknownError } from './errors';
import { describeRun, startOptions } from './runs';
import type { Temporal } from './temporal';

/** Without a `key` one is made, which covers this call's own repeats but not the caller's. */
export type Submission = Omit<CommandInput, 'key'> & { key?: string };

export interface SubmitOptions {
  /** Tries under the same key before `RecordingUnknownError`. Three by default. */
  attempts?: number;
  /**
   * Throws an `InvalidInputError` to refuse a new command; a key that Temporal knows is answered anyway.
   * It may return the answer itself, from records that outlive Temporal's.
   */
  check?(command: Command): Promise<StartResult | undefined>;
  /** Set by gateways and batches. */
  origin?: Origin;
}

const FIRST_PAUSE_MS = 200;
const CHECK_WAIT_MS = 2000;

function acknowledge(
  status: 'accepted' | 'already-accepted',
  workflowId: string,
  snapshot: Snapshot,
): StartResult {
  return { status, workflowId, receiptRevision: revisionOf(snapshot), keyExpiresAt: snapshot.keyExpiresAt };
}

async function checkCorrection(temporal: Temporal, { corrects, subject }: Command): Promise<void> {
  // One that Temporal has forgotten may still be in the store, which the worker checks.
  const owner = corrects && (await describeRun(temporal, corrects))?.snapshot.subject;
  if (owner && owner !== subject) throw new InvalidInputError('command', [CORRECTION_PROBLEM]);
}

/** Another command that nobody has checked may be about to be refused, so a worker gets a moment to look at it. */
async function readHolder(
  temporal: Temporal,
  workflowId: string,
  digest: string,
): Promise<Snapshot | undefined> {
  const deadline = Date.now() + CHECK_WAIT_MS;
  const changes = new Changes(temporal, deadline);
  for (;;) {
    const run = await describeRun(temporal, workflowId);
    if (!run?.running || Date.now() >= deadline) return run?.snapshot;
    const { digest: held, state, sender } = run.snapshot;
    if (held === digest || state !== 'recorded' || sender !== undefined) return run.snapshot;
    await changes.next(run);
  }
}

/** Starting is the commit. Reading comes only after Temporal has refused the ID, never before. */
async function record(
  temporal: Temporal,
  command: Command,
  { check, origin }: SubmitOptions,
): Promise<StartResult> {
  const workflowId = workflowIdOf(command.subject, command.key);
  const now = Date.now();
  const keyWindowMs = await temporal.keyWindowMs();
  const snapshot = firstSnapshot(command, now, keyWindowMs, origin);
  const answer = (known: Snapshot): StartResult =>
    known.digest === snapshot.digest
      ? acknowledge('already-accepted', workflowId, known)
      : { status: 'key-conflict', expectedDigest: known.digest };
  const answerIfKnown = async (): Promise<StartResult | undefined> => {
    const run = await describeRun(temporal, workflowId);
    return run?.snapshot.digest ? answer(run.snapshot) : undefined;
  };

  const expiredAt = keyExpiredAt(command, keyWindowMs, now);
  if (expiredAt) {
    const recall = async (): Promise<StartResult | undefined> =>
      check?.(command).catch((error: unknown) => (isInvalidInput(error) ? undefined : Promise.reject(error)));
    return (await answerIfKnown()) ?? (await recall()) ?? { status: 'key-expired', expiredAt };
  }
  try {
    const recalled = await check?.(command);
    if (recalled) return recalled;
    await checkCorrection(temporal, command);
  } catch (error) {
    const known = isInvalidInput(error) && (await answerIfKnown());
    if (known) return known;
    throw error;
  }

  const start = async (workflowIdReusePolicy: WorkflowIdReusePolicy, memo: Snapshot): Promise<boolean> => {
    const options = { ...startOptions(temporal, workflowId, command, memo), workflowIdReusePolicy };
    try {
      await temporal.call(({ workflow }) =>
        workflow.start(WORKFLOW_TYPE, { ...options, workflowIdConflictPolicy: 'FAIL' }),
      );
      return true;
    } catch (error) {
      if (isNamed(error, 'WorkflowExecutionAlreadyStartedError')) return false;
      throw error;
    }
  };
  // A run that recorded nothing has failed, and its key is free; only then does the second policy apply.
  for (const policy of ['REJECT_DUPLICATE', 'ALLOW_DUPLICATE_FAILED_ONLY'] as const) {
    if (await start(policy, snapshot)) return acknowledge('accepted', workflowId, snapshot);
    const known = await readHolder(temporal, workflowId, snapshot.digest);
    if (!known?.digest) continue;
    // Nobody stopped this delivery: it lacks a run only because another command's has ended.
    if (known.displaced && known.digest === snapshot.digest)
      await start('ALLOW_DUPLICATE_FAILED_ONLY', { ...known, displaced: undefined, state: 'recorded' });
    return answer(known);
  }
  throw new Error('the workflow ID is held by a run that has recorded nothing');
}

export function parseSubmission(submission: Submission): Command {
  const isObject = submission && typeof submission === 'object' && !Array.isArray(submission);
  return parseCommand(
    isObject && submission.key === undefined ? { ...submission, key: randomUUID() } : submission,
  );
}

export async function submit(
  temporal: Temporal,
  command: Command,
  options: SubmitOptions,
): Promise<StartResult> {
  const { attempts = 3 } = options;
  for (let attempt = 1; ; attempt++) {
    try {
      return await record(temporal, command, options);
    } catch (error) {
      // A refusal by Temporal says nothing of an earlier try that got no answer.
      if (isInvalidInput(error) || (attempt === 1 && isRefusal(error))) throw error;
      if (attempt >= attempts)
        throw new RecordingUnknownError(command.key, workflowIdOf(command.subject, command.key), error);
      await sleep(FIRST_PAUSE_MS * 2 ** (attempt - 1) * (0.5 + Math.random()));
    }
  }
}
