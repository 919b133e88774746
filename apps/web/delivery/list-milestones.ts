// The four milestones of a delivery, each with the time of what its label says.
import { Check, Circle, CircleHelp, Minus } from 'lucide-react';
import { listChain } from '../../../protocol/fallbacks';
import type { Entry } from '../../../protocol/journal';
import { readLedger } from '../../../protocol/rules/ledger';
import { hasArrived, isOpen } from '../../../protocol/states';
import type { Status, StepStatus } from '../../../protocol/status';
import { deliverySummary, type SummaryKind, stepSummary } from '../../../protocol/words/summary';
import { type Look, statusLook } from '../words/states';

export interface Milestone {
  look: Look;
  at?: string;
  note?: string;
}

const passed = (label: string, at?: string): Milestone => ({
  look: { label, tone: 'good', icon: Check },
  at,
});
const ahead = (label: string): Milestone => ({
  look: { label, tone: 'neutral', icon: Circle },
  note: 'Not yet',
});
const missed = (label: string): Milestone => ({ look: { label, tone: 'neutral', icon: Minus } });
const MAYBE_SENT: Milestone = {
  look: { label: 'May have been sent', tone: 'warning', icon: CircleHelp },
  note: 'The time was lost',
};

/** The first attempt that had an effect, or may have had. One that was refused, or proved to be lost, sent nothing. */
export const findFirstSend = (journal: readonly Entry[]): Entry | undefined =>
  readLedger(journal).claims.find(
    ({ outcome, cleared }) => !cleared && outcome?.outcome.status !== 'no-effect',
  )?.entry;

/** The status says whether anything was sent, since the journals may have been read a moment earlier. */
function describeFirstSend(steps: StepStatus[], journals: Map<string, Entry[]>): Milestone | undefined {
  const sent = steps.filter(({ receipt, keysInDoubt }) => receipt || keysInDoubt);
  if (!sent.length) return undefined;
  const [first] = sent
    .flatMap(({ id }) => findFirstSend(journals.get(id) ?? []) ?? [])
    .sort((a, b) => a.at.localeCompare(b.at));
  if (!first?.gap) return passed('First sent', first?.at);
  return sent.some(({ receipt }) => receipt) ? passed('First sent') : MAYBE_SENT;
}

/** These name what befell one step, so what other steps did later does not move their time. */
const EVENTS: SummaryKind[] = ['bounced', 'duplicated', 'withdrawal-failed'];

function findSettledAt(status: Status): string | undefined {
  const { kind } = deliverySummary(status);
  const named = EVENTS.includes(kind) ? status.steps.filter((step) => stepSummary(step).kind === kind) : [];
  // A withdrawal that was cancelled changed nothing.
  return (named.length ? named : status.steps)
    .map(({ since, withdrawal }) =>
      withdrawal && withdrawal.state !== 'cancelled' ? withdrawal.since : since,
    )
    .sort()
    .at(-1);
}

/** `journals`: each step's sends, as far as they have been read. Also returns the position of the current one. */
export function listMilestones(status: Status, journals: Map<string, Entry[]>): [Milestone[], number] {
  const { state, recordedAt, artifact, steps } = status;
  const look = statusLook(status);
  const recorded = passed('Request recorded', recordedAt);
  const prepared = artifact && passed('Document prepared', artifact.at);
  const sent = describeFirstSend(steps, journals);

  if (!isOpen(state)) {
    const settled = { look, at: findSettledAt(status) };
    return [[recorded, prepared ?? missed('No document'), sent ?? missed('Nothing sent'), settled], 3];
  }
  if (state === 'recorded')
    return [[recorded, ahead('Document prepared'), ahead('First sent'), ahead('Settled')], 0];
  if (!prepared)
    return [[recorded, { look, note: 'No document yet' }, ahead('First sent'), ahead('Settled')], 1];
  if (!sent) return [[recorded, prepared, { look }, ahead('Settled')], 2];
  // A step and its fallbacks are one way to arrive.
  const chains = steps.filter(({ fallbackFor }) => !fallbackFor).map((step) => listChain(step, steps));
  const arrived = chains.filter((chain) => chain.some((step) => hasArrived(step.state))).length;
  const note = chains.length > 1 ? `${arrived} of ${chains.length} delivered` : undefined;
  return [[recorded, prepared, sent, { look, note }], 3];
}
