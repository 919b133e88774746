// What a person still has to do about a delivery. Workflows import this file, so it imports no zod.
import { blamesAddress } from './bounce-causes';
import { listChain, listFallbacks } from './fallbacks';
import { bouncesOf, hasBadNews, listRefusals } from './reports';
import type { StepView } from './snapshot';
import {
  isSecondCopy,
  isStepOpen,
  isUnusedFallback,
  NEXT_STEPS,
  type NextStep,
  type StepState,
  wasMadeGood,
  workingState,
} from './states';
import type { Status, StepStatus } from './status';

export type Attention = NonNullable<Status['attention']>;

type Settled = Pick<StepView, 'state' | 'receipt' | 'partial' | 'duplicates' | 'reports' | 'leads'> & {
  withdrawal?: { state: StepState };
};

/** When each recipient first bounced. A lead counts, since some servers return too little of the mail for more. */
function listMissTimes({ receipt, reports = [], leads = [] }: Settled): number[] {
  const times = new Map<string | undefined, number>();
  for (const { status, recipient, at } of [...reports, ...leads]) {
    const name = recipient?.toLowerCase();
    if (status === 'bounced') times.set(name, Math.min(Date.parse(at), times.get(name) ?? Infinity));
  }
  return [...times.values(), ...(receipt?.partial ? [Date.parse(receipt.at)] : [])];
}

/** For a step that someone lacks, or may lack. */
function chooseRemedy(step: Settled): NextStep {
  const proven = bouncesOf(step).filter(
    ({ recipient, unclear }) => recipient || (!unclear && step.state === 'bounced'),
  );
  const refusals = listRefusals(step.receipt).map(({ reply }) => ({ detail: reply }));
  if ([...proven, ...refusals].some(blamesAddress)) return 'fix-address';
  return proven.length || step.receipt?.partial ? 'send-again' : 'check-bounce';
}

/** What a settled step leaves to do, whatever has been dismissed or corrected since. */
export function listRemedies(step: Settled): NextStep[] {
  const { state, receipt, withdrawal } = step;
  if (!receipt) return state === 'failed' || state === 'skipped' ? ['correct'] : [];
  if (withdrawal?.state === 'failed') return ['remove-copy'];
  const copies: NextStep[] = step.duplicates?.length && state !== 'bounced' ? ['remove-copy'] : [];
  // Nobody wants a document to arrive that they are taking back.
  if (withdrawal && withdrawal.state !== 'cancelled') return copies;
  if (listMissTimes(step).length) return [chooseRemedy(step), ...copies];
  return hasBadNews(step) ? [...copies, 'ask-recipient'] : copies;
}

/** A person cancelled it, or cancelled or waived what it waited for. */
function wasCalledOff(step: StepStatus, steps: StepStatus[]): boolean {
  if (step.state !== 'skipped') return step.state === 'cancelled';
  return steps.some(
    (earlier) =>
      step.after?.includes(earlier.id) &&
      (wasCalledOff(earlier, steps) || (earlier.state === 'waived' && !followsFailure(step, steps))),
  );
}

/** A waiver may have let its dependants run, and is then not why they were skipped. */
const followsFailure = ({ after }: StepStatus, steps: StepStatus[]): boolean =>
  steps.some(
    (earlier) =>
      after?.includes(earlier.id) && (earlier.state === 'failed' || followsFailure(earlier, steps)),
  );

/** A fallback whose turn never came. What is left to do is about the step before it. */
const wasNotTried = (step: StepStatus): boolean =>
  isUnusedFallback(step) && !(step.state === 'failed' && step.fallbackCause);

function listTasks(step: StepStatus, { steps }: Status): NextStep[] {
  const state = workingState(step);
  if (state === 'outcome-unknown') return ['review'];
  if (state === 'blocked') return ['resume'];
  if (isStepOpen(state) || step.dismissed || wasCalledOff(step, steps) || wasNotTried(step)) return [];
  const remedies = listRemedies(step);
  if (isSecondCopy(step, steps) && !step.withdrawal) remedies.push('remove-copy');
  const isSeenTo =
    wasMadeGood(step, steps) ||
    listFallbacks(step, steps).some(({ state }) => isStepOpen(state) || state === 'withdrawn');
  return isSeenTo ? remedies.filter((task) => !isCorrectable(task)) : remedies;
}

const isStopped = ({ state }: Status): boolean => state === 'interrupted' || state === 'blocked';
const isCorrectable = (task: NextStep): boolean =>
  task === 'fix-address' || task === 'send-again' || task === 'check-bounce' || task === 'correct';

const listCorrectable = (status: Status): StepStatus[] =>
  status.steps.filter((step) => listTasks(step, status).some(isCorrectable));

/** Only then do its relatives bear on its attention. */
export const awaitsCorrection = (status: Status): boolean => listCorrectable(status).length > 0;

/** A delivery that is linked to another by `corrects`, at any distance. */
export interface Relative {
  status: Status;
  /** It corrects that one, or corrects a correction of it. */
  isCorrection: boolean;
}

/**
 * Whoever sent it knew of the step's whole trouble, or replaced the document before there was any. So fixing one
 * address does not hide another that bounces later.
 */
function answers({ status, isCorrection }: Relative, step: StepStatus): boolean {
  const times = step.receipt ? listMissTimes(step) : [Date.parse(step.since)];
  const sentAt = Date.parse(status.recordedAt);
  return sentAt >= Math.max(...times) || (isCorrection && sentAt < Math.min(...times));
}

/** The later sends that take a step's place: under its ID, at its destination, or else by a new way for each that lacks one. */
function findSuccessors(step: StepStatus, status: Status, relatives: Relative[]): [StepStatus, Status][] {
  const sends = relatives
    .filter((relative) => answers(relative, step))
    .flatMap(({ status: later }) =>
      later.steps.flatMap((send): [StepStatus, Status][] =>
        wasCalledOff(send, later.steps) || send.fallbackFor ? [] : [[send, later]],
      ),
    );
  // A step and its fallbacks are ways to one end, so a send by any of them mends all.
  const replaces = (send: StepStatus, replaced: StepStatus): boolean =>
    listChain(replaced, status.steps).some(({ id, destination }) =>
      status.steps.some((own) => own.id === send.id) ? send.id === id : send.destination === destination,
    );
  const direct = sends.filter(([send]) => replaces(send, step));
  if (direct.length) return direct;
  const elsewhere = sends.filter(([send]) => !status.steps.some((own) => replaces(send, own)));
  const lacking = listCorrectable(status)
    .filter((own) => !sends.some(([send]) => replaces(send, own)))
    .map((own) => listChain(own, status.steps)[0]);
  return new Set(elsewhere.map(([send]) => send.id)).size >= new Set(lacking).size ? elsewhere : [];
}

/** It has ended one way or another, or is itself listed as work. */
const hasTakenOver = ([send, later]: [StepStatus, Status]): boolean =>
  !isStepOpen(send.state) || send.state === 'outcome-unknown' || isStopped(later);

/** Nothing when nobody has anything to do. A run that refused its command recorded no delivery. */
export function findAttention(status: Status, relatives: Relative[] = []): Attention | undefined {
  const tasks = status.steps.flatMap((step) =>
    listTasks(step, status).flatMap((task): { id: string; task: NextStep; correction?: string }[] => {
      const successors = isCorrectable(task) ? findSuccessors(step, status, relatives) : [];
      if (successors.some(hasTakenOver)) return [];
      const correction = successors[0]?.[1].workflowId;
      return [{ id: step.id, task: correction ? 'await-correction' : task, correction }];
    }),
  );
  const next = NEXT_STEPS.find(
    (each) => (each === 'resume' && isStopped(status)) || tasks.some(({ task }) => task === each),
  );
  if (!next || (!status.digest && !isStopped(status))) return undefined;
  const { correction } = tasks.find(({ task }) => task === next) ?? {};
  return { next, steps: [...new Set(tasks.map(({ id }) => id))], ...(correction && { correction }) };
}

/** The steps that a person who clears this delivery off their list means. */
export const listDismissible = ({ steps, attention }: Status): StepStatus[] =>
  steps.filter(
    ({ id, actions }) =>
      (attention?.steps.includes(id) ?? true) &&
      actions.some(({ action, allowed }) => action === 'dismiss' && allowed),
  );
