// What Temporal knew of the deliveries that a restored store may have lost. Workers put it into their journals.
import type { z } from 'zod';
import { effectKeyOf, withdrawalKeyOf } from '../protocol/identity';
import { MAX_GENERATIONS, MAX_WITHDRAWALS, upTo } from '../protocol/keys-in-doubt';
import type { Snapshot, StepView } from '../protocol/snapshot';
import { hadNoEffect, isOpen, workingState } from '../protocol/states';
import * as stored from '../protocol/stored/restore';
import type { StepJournals } from './journal';
import { hex, ID_PREFIX, lostDeliveryKey, lostPrefix } from './layout';
import { encodeRecord, readRecord } from './records';
import type { Store } from './store';

export type LostDelivery = z.output<typeof stored.lostDelivery>;
export type LostStep = NonNullable<LostDelivery['steps']>[number];

export interface SeenRun {
  snapshot: Snapshot;
  running: boolean;
  /** It is open, and no activity of it is under way or failing, not even one that Temporal has given up on. */
  isIdle: boolean;
  /** The actions that it has yet to answer. A worker may have applied them, and acted on them, unseen. */
  unanswered?: { action: string; step?: string }[];
}

/** Enough to tell deliveries and commands apart, and short enough for a batch's history to hold every row. */
const [ID_DIGITS, DIGEST_DIGITS] = [16, 8];

export const shortId = (workflowId: string): string => workflowId.slice(ID_PREFIX.length).slice(0, ID_DIGITS);
export const shortDigest = (digest: string): string => hex(digest).slice(0, DIGEST_DIGITS);

export const packRows = (rows: { workflowId: string; digest: string }[]): string =>
  rows.map(({ workflowId, digest }) => shortId(workflowId) + shortDigest(digest)).join(' ');

export const unpackRows = (packed: string): { id: string; command: string }[] =>
  (packed.match(/\S+/g) ?? []).map((row) => ({ id: row.slice(0, ID_DIGITS), command: row.slice(ID_DIGITS) }));

/** From the last view that shows a withdrawal: after an earlier restore, a later view may lack it. */
function findWithdrawalGeneration(workflowId: string, id: string, runs: SeenRun[]): number | undefined {
  const views = runs.flatMap(({ snapshot }) =>
    snapshot.steps.filter((view) => view.id === id && view.withdrawal),
  );
  const { withdrawal } = views.sort((a, b) => a.revision - b.revision).at(-1) ?? {};
  // Also for one that failed or was cancelled: the store may have kept its request and lost its end.
  if (!withdrawal) return undefined;
  const hasKey = (generation: number): boolean =>
    upTo(MAX_WITHDRAWALS).some(
      (ordinal) => withdrawalKeyOf(workflowId, id, ordinal, generation) === withdrawal.effectKey,
    );
  return upTo(MAX_GENERATIONS).find(hasKey) ?? 1;
}

function describeStep(workflowId: string, view: StepView, document: string | undefined): LostStep {
  const { id, revision, state, reason, receipt, effectKey } = view;
  // Not bound by its attempts, since an earlier restore's gap is one attempt for several generations.
  const generation =
    upTo(MAX_GENERATIONS).find((each) => effectKeyOf(workflowId, id, each) === effectKey) ?? 1;
  const step = { id, revision, generation };
  if (hadNoEffect(state) && reason) return { ...step, seal: { state, reason } };
  // What rested on a reviewer's word goes back to a reviewer.
  if (!receipt || !document || receipt.via === 'manual' || generation > 1 || view.duplicates || view.abridged)
    return step;
  const { at, reference, details, partial } = receipt;
  return {
    ...step,
    receipt: { at, document, reference, details, partial },
    reports: view.reports as LostStep['reports'],
  };
}

/** Adds the send or the withdrawal that an unanswered action may have caused since the step's last view. */
function addUnseen(step: LostStep, runs: SeenRun[]): LostStep {
  const { id, revision, generation, withdrawalGeneration } = step;
  for (const { snapshot, unanswered = [] } of runs) {
    const view = snapshot.steps.find((each) => each.id === id && each.revision === revision);
    const mayHaveApplied = (name: 'authorize-duplicate' | 'withdraw'): boolean =>
      unanswered.some(({ action, step = id }) => action === name && step === id);
    if (view && mayHaveApplied('withdraw') && (view.permissions?.withdraw ?? 'allowed') === 'allowed')
      return { ...step, revision: revision + 1, withdrawalGeneration: withdrawalGeneration ?? 1 };
    if (!view || workingState(view) !== 'outcome-unknown' || !mayHaveApplied('authorize-duplicate')) continue;
    return view.withdrawal
      ? { ...step, withdrawalGeneration: (withdrawalGeneration ?? 1) + 1 }
      : { ...step, generation: generation + 1 };
  }
  return step;
}

/** From all of a delivery's runs in the lost time. Nothing if none of them can have sent anything. */
export function describeLoss(workflowId: string, runs: SeenRun[]): LostDelivery | undefined {
  const steps = new Map<string, LostStep>();
  for (const { snapshot, isIdle } of runs) {
    for (const view of snapshot.steps) {
      // A run shows a fallback as open before it sends it.
      const isAtRest = isIdle || (view.state === 'standby' && !isOpen(snapshot.state));
      if ((isAtRest && view.revision === 1) || view.revision < (steps.get(view.id)?.revision ?? 0)) continue;
      steps.set(view.id, {
        ...describeStep(workflowId, view, snapshot.artifact?.digest),
        withdrawalGeneration: findWithdrawalGeneration(workflowId, view.id, runs),
      });
    }
  }
  const command = shortDigest(runs[0]?.snapshot.digest ?? '');
  return steps.size
    ? { v: 3, command, steps: [...steps.values()].map((step) => addUnseen(step, runs)) }
    : undefined;
}

/** A seal that Temporal never showed may have been made after the loss, in ignorance of a send. */
export const isSealUnseen = ({ send }: StepJournals, shown: LostStep): boolean =>
  Boolean(send.ledger.seal) && !shown.seal;

/** The first that is written for a restore stands. */
export const writeLoss = (store: Store, id: string, restore: string, loss: LostDelivery): Promise<boolean> =>
  store.putIfAbsent(lostDeliveryKey(id, restore), encodeRecord(loss));

export const readLoss = (
  store: Store,
  workflowId: string,
  restore: string,
): Promise<LostDelivery | undefined> =>
  readRecord(store, lostDeliveryKey(shortId(workflowId), restore), stored.lostDelivery);

/** Whether a restore found that the delivery may have been sent in the lost time. */
export async function wasLost(store: Store, workflowId: string): Promise<boolean> {
  for await (const _ of store.list(lostPrefix(shortId(workflowId)))) return true;
  return false;
}

export const deleteLosses = (store: Store, workflowId: string): Promise<void> =>
  store.delete(lostPrefix(shortId(workflowId)));
