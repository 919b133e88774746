import { z } from 'zod';
import { iso } from '../protocol/clock';
import { type Command, commandDigest, keyExpiredAt, parseCommand } from '../protocol/command';
import { digest as digestField, instant } from '../protocol/fields';
import { workflowIdOf } from '../protocol/identity';
import { DEFINITION_VERSION } from '../protocol/names';
import { describeProblems, InvalidInputError, isInvalidInput } from '../protocol/problems';
import { explain, type ReasonCode, reasonOf } from '../protocol/reasons';
import type { Prepared, PrepareInput } from '../protocol/reports';
import { emptySnapshot } from '../protocol/view';
import { type Intent, readIntent, writeIntent } from '../store/intents';
import { readTombstone } from '../store/tombstones';
import type { Dependencies } from './dependencies';

export const CONFLICT_MESSAGE =
  'This key belongs to another command, so nothing was sent. Repeat that command, or use a new key.';

const knownSchema = z.object({ digest: digestField, recordedAt: instant, keyExpiresAt: instant });

export interface Recorded {
  status: 'recorded';
  intent: Intent;
  restarted: boolean;
  /** The run was started with a command that is not the stored one. */
  conflict: boolean;
  keyExpiresAt: string;
}

function check(workflowId: string, input: unknown): Command | InvalidInputError {
  try {
    const command = parseCommand(input);
    const derived = workflowIdOf(command.subject, command.key);
    if (derived === workflowId) return command;
    const message = `must be ${derived}, which the subject and key give; start it under that ID`;
    return new InvalidInputError('command', [{ field: 'workflowId', message }]);
  } catch (error) {
    if (isInvalidInput(error)) return error;
    throw error;
  }
}

/** Any Temporal client may have started the run, under any policy, so the store decides whose key it is. */
export async function recordIntent(
  { store, runs, onIntent }: Dependencies,
  workflowId: string,
  input: PrepareInput,
): Promise<Recorded | Prepared> {
  const { startedAt } = input;
  const memo = knownSchema.safeParse(input.known).data;
  const command = check(workflowId, input.command);
  const valid = command instanceof Error ? undefined : command;
  const digest = valid && commandDigest(valid);
  // A run that an action started carries the last run's argument, which may have been the wrong one.
  const differsFrom = (stored: string): boolean => digest !== stored && memo?.digest !== stored;

  // In this order, since an erasure writes the tombstone before it deletes the intent.
  const stored = await readIntent(store, workflowId);
  const tombstone = await readTombstone(store, workflowId);
  if (tombstone) {
    const snapshot = emptySnapshot({ state: 'erased', digest: tombstone.digest }, startedAt);
    if (!differsFrom(tombstone.digest)) return { status: 'erased', snapshot };
    return { status: 'refused', snapshot, type: 'KeyConflict', message: CONFLICT_MESSAGE };
  }

  const keyWindowMs = await runs.keyWindowMs();
  const keyExpiresAt = memo?.keyExpiresAt ?? iso(startedAt + keyWindowMs);
  let intent = stored;
  if (!intent) {
    const refuse = (type: 'InvalidCommand' | 'KeyExpired', code: ReasonCode, detail: string): Prepared => {
      const reason = reasonOf(code, detail);
      const snapshot = emptySnapshot(
        { state: 'failed', reason, subject: valid?.subject ?? '', key: valid?.key ?? '' },
        startedAt,
      );
      return { status: 'refused', snapshot, type, message: explain(reason) };
    };
    if (input.storeId) throw new Error('The store no longer holds this delivery. Check that it is whole.');
    if (command instanceof Error)
      return refuse('InvalidCommand', 'invalid-command', describeProblems(command.problems));
    const recordedAt = memo?.recordedAt ?? iso(startedAt);
    const expiredAt = keyExpiredAt(command, keyWindowMs, Date.parse(recordedAt));
    if (expiredAt) return refuse('KeyExpired', 'key-expired', `the key expired at ${expiredAt}`);
    const fresh: Intent = {
      v: 1,
      definition: DEFINITION_VERSION,
      digest: commandDigest(command),
      recordedAt,
      keyExpiresAt,
      command,
    };
    intent = await writeIntent(store, workflowId, fresh);
    if (intent === fresh) onIntent?.();
  }
  return {
    status: 'recorded',
    intent,
    restarted: Boolean(stored),
    conflict: differsFrom(intent.digest),
    keyExpiresAt,
  };
}
