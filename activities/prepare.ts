import { z } from 'zod';
import { makeSnapshot } from '../delivery/load';
import type { Prepared, PrepareInput } from '../protocol/activities';
import { iso } from '../protocol/clock';
import { type Command, commandDigest, keyExpiredAt, parseCommand } from '../protocol/command';
import { digest as digestField, instant } from '../protocol/fields';
import { shortHash, workflowIdOf } from '../protocol/identity';
import { DEFINITION_VERSION, FIRST_DEFINITION, OVERSIZED_PAYLOAD } from '../protocol/names';
import { describeProblems, InvalidInputError, isInvalidInput } from '../protocol/problems';
import { explain, KEY_CONFLICT, type Reason, type ReasonCode, reasonOf } from '../protocol/reasons';
import type { Snapshot } from '../protocol/snapshot';
import { isOpen } from '../protocol/states';
import { emptySnapshot } from '../protocol/view';
import { readOwnBatchLog } from '../store/batch-log';
import { correctionProblems, noteCorrection } from '../store/corrections';
import { checkStoreId } from '../store/identity';
import { type Intent, readArtifact, readIntent, readTombstone, writeIntent } from '../store/records';
import type { Dependencies } from './dependencies';
import { generate } from './document';
import { findRefusals, refuseHeldKey } from './refusals';
import { checkStore, refreshRun, type Step, StoredDelivery, stopIfErased } from './step';
import { stepResult } from './step-result';

const DEFERRED = reasonOf('render-limit', 'the document waits for its turn to be made');

/** Records the intent, makes the document if there is none, and rebuilds the status from the store. */
export async function prepare(
  deps: Dependencies,
  workflowId: string,
  input: PrepareInput,
  notify: boolean,
  onLoad?: (delivery: StoredDelivery) => void,
): Promise<Prepared> {
  checkStoreId(deps.storeId, input.storeId ?? deps.storeId);
  const restores = await checkStore(deps);
  const recorded = await recordIntent(deps, workflowId, input);
  if (recorded.status !== 'recorded') return recorded;

  const { intent, restarted, conflict, keyExpiresAt } = recorded;
  const [artifact, batch] = await Promise.all([
    readArtifact(deps.store, workflowId),
    readOwnBatchLog(deps.store, intent),
  ]);
  const delivery = new StoredDelivery(deps, workflowId, intent, artifact, batch, input.seen, restores);
  const steps = await delivery.steps();
  onLoad?.(delivery);
  const stopped = conflict ? undefined : await makeReady(delivery, steps, input.render);
  await stopIfErased(deps, workflowId);
  await deps.checkpoints?.recheck(restores);

  const reports = await Promise.all(
    intent.command.deliveries.map(async ({ id }) => stepResult(await delivery.step(id))),
  );
  const views = reports.map(({ view }) => view);
  const snapshot = { ...makeSnapshot(delivery, views, stopped), storeId: deps.storeId, keyExpiresAt };
  if (conflict) {
    if (isOpen(snapshot.state)) Object.assign(snapshot, { state: 'interrupted', displaced: true });
    return refuseConflict(snapshot, conflict);
  }
  const plans = Object.fromEntries(reports.map(({ view, plan }) => [view.id, plan]));
  const fairnessKey = shortHash(intent.command.subject);
  return {
    status: 'open',
    snapshot,
    plans,
    restarted,
    notify,
    deferred: stopped === DEFERRED || undefined,
    fairnessKey,
  };
}

/** Returns why the preparation stopped, if a person can mend that. */
async function makeReady(
  delivery: StoredDelivery,
  steps: Step[],
  render: PrepareInput['render'],
): Promise<Reason | undefined> {
  const { deps, intent } = delivery;
  for (const step of steps) await step.conclude({ review: false });
  if (delivery.artifact || steps.every(({ journals }) => journals.settled)) return undefined;

  await noteCorrection(deps.store, deps.runs, delivery.workflowId, intent.command);
  const problems = await correctionProblems(intent.command, deps.store, deps.runs);
  const reason = problems.length
    ? reasonOf('invalid-data', describeProblems(problems))
    : await generateInTurn(delivery, render);
  if (reason?.code !== 'invalid-data') return reason;
  // A worker with another template may have made the document meanwhile. A claim shows that too.
  delivery.artifact = await readArtifact(deps.store, delivery.workflowId);
  if (delivery.artifact) return undefined;
  for (const step of steps) {
    const journal = step.journals.send;
    while (!step.journals.settled && !journal.ledger.claims.length) {
      await journal.tryAppend({ type: 'seal', state: 'failed', reason }, step.writer(journal));
    }
  }
  // Its run knows nothing of these seals.
  if (await readArtifact(deps.store, delivery.workflowId)) await refreshRun(deps, delivery.workflowId);
  return reason;
}

async function generateInTurn(
  delivery: StoredDelivery,
  render: PrepareInput['render'],
): Promise<Reason | undefined> {
  const { limits } = delivery.deps;
  if (render === 'never') return DEFERRED;
  if (!render || !limits) return generate(delivery);
  const release = limits.admitRender(delivery.intent.command.subject);
  return release ? generate(delivery).finally(release) : DEFERRED;
}

const refuseConflict = (snapshot: Snapshot, refusedDigest: string): Prepared => ({
  status: 'refused',
  snapshot: { ...snapshot, refusedDigest },
  type: 'KeyConflict',
  message: KEY_CONFLICT,
});

const knownSchema = z.object({
  definition: z.int().default(FIRST_DEFINITION),
  digest: digestField,
  recordedAt: instant,
  keyExpiresAt: instant,
  sender: z.string().optional(),
  senderIdentity: z.string().optional(),
  batchPart: z.int().nonnegative().optional(),
  batchBegunAt: instant.optional(),
});

interface Recorded {
  status: 'recorded';
  intent: Intent;
  restarted: boolean;
  /** The digest of the run's command, if that is not the stored one. */
  conflict?: string;
  keyExpiresAt: string;
}

function check(workflowId: string, input: unknown): Command | InvalidInputError {
  if (input === OVERSIZED_PAYLOAD)
    return new InvalidInputError('command', [
      { field: '', message: 'is larger than the limit of 1 MiB; split it' },
    ]);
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
async function recordIntent(
  deps: Dependencies,
  workflowId: string,
  input: PrepareInput,
): Promise<Recorded | Prepared> {
  const { store, runs, onIntent } = deps;
  const { startedAt } = input;
  const memo = knownSchema.safeParse(input.known).data;
  const command = check(workflowId, input.command);
  const valid = command instanceof Error ? undefined : command;
  const digest = valid ? commandDigest(valid) : 'invalid';
  // A run that an action started carries the last run's argument, which may have been the wrong one.
  const differsFrom = (stored: string): boolean => digest !== stored && memo?.digest !== stored;

  // In this order, since an erasure writes the tombstone before it deletes the intent.
  const stored = await readIntent(store, workflowId);
  const tombstone = await readTombstone(store, workflowId);
  if (tombstone) {
    const snapshot = emptySnapshot({ state: 'erased', digest: tombstone.digest }, startedAt);
    if (!differsFrom(tombstone.digest)) return { status: 'erased', snapshot };
    return refuseConflict(snapshot, digest);
  }

  const keyWindowMs = await runs.keyWindowMs();
  const keyExpiresAt = memo?.keyExpiresAt ?? iso(startedAt + keyWindowMs);
  let intent = stored;
  if (!intent) {
    const refuse = (type: 'InvalidCommand' | 'KeyExpired', code: ReasonCode, detail: string): Prepared => {
      const reason = reasonOf(code, detail);
      // No webhook hears of it, and its sender may not be waiting.
      deps.log.warn({ workflowId, reason: code }, 'command refused');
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
    // A plain client's start has no memo, so this worker is the first to accept it.
    const definition = memo?.definition ?? DEFINITION_VERSION;
    // A gateway or a stored batch has checked it already. If this worker disagrees, it is out of date and blocks.
    const isStoredRow = memo?.batchPart !== undefined && !memo.batchBegunAt;
    const isUnchecked = definition > FIRST_DEFINITION && !isStoredRow && memo?.sender === undefined;
    const refusals = [
      ...(isUnchecked ? await findRefusals(deps, command) : []),
      ...(memo?.batchBegunAt ? await refuseHeldKey(deps, workflowId, command, memo) : []),
    ];
    if (refusals.length) return refuse('InvalidCommand', 'invalid-command', describeProblems(refusals));
    const fresh = {
      v: 3 as const,
      definition,
      digest: commandDigest(command),
      recordedAt,
      keyExpiresAt,
      command,
      sender: memo?.sender,
      senderIdentity: memo?.senderIdentity,
      batchBegunAt: memo?.batchBegunAt,
      batchPart: command.metadata?.batch ? memo?.batchPart : undefined,
    };
    intent = await writeIntent(store, workflowId, fresh);
    if (intent === fresh) onIntent?.();
  }
  return {
    status: 'recorded',
    intent,
    restarted: Boolean(stored),
    conflict: differsFrom(intent.digest) ? digest : undefined,
    keyExpiresAt,
  };
}
