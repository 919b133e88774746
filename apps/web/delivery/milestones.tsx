import { Check, Circle, Minus } from 'lucide-react';
import type { ReactNode } from 'react';
import { isOpen } from '../../../protocol/states';
import type { Status } from '../../../protocol/status';
import type { Evidence } from '../api/queries';
import { Emblem } from '../ui/badge';
import { Time } from '../ui/facts';
import { type Look, statusLook } from '../words/states';

export interface DeliveryProps {
  status: Status;
  /** Nothing until it has been read. */
  evidence?: Evidence;
}

interface Milestone {
  look: Look;
  at?: string;
  note?: string;
}

const passed = (label: string, at: string): Milestone => ({ look: { label, tone: 'good', icon: Check }, at });
const ahead = (label: string): Milestone => ({
  look: { label, tone: 'neutral', icon: Circle },
  note: 'Not yet',
});
const missed = (label: string): Milestone => ({ look: { label, tone: 'neutral', icon: Minus } });

/** The same four for every delivery, and the position of the current one. */
function buildMilestones(status: Status, evidence?: Evidence): [Milestone[], number] {
  const { state, recordedAt, artifact, steps } = status;
  const look = statusLook(status);
  const recorded = passed('Request recorded', recordedAt);
  const prepared = artifact && passed('Document prepared', artifact.at);
  const claims = evidence?.steps.flatMap(({ journal }) => journal.filter(({ type }) => type === 'claim'));
  const [firstSent] = claims?.map(({ at }) => at).sort() ?? [];
  const lastChange = steps
    .map((step) => (step.withdrawal ?? step).since)
    .sort()
    .at(-1);
  const sent: Milestone | undefined =
    firstSent || steps.some(({ attempts }) => attempts > 0 && !claims)
      ? passed('First sent', firstSent ?? '')
      : undefined;

  if (!isOpen(state))
    return [
      [recorded, prepared ?? missed('No document'), sent ?? missed('Nothing sent'), { look, at: lastChange }],
      3,
    ];
  if (state === 'recorded')
    return [[recorded, ahead('Document prepared'), ahead('First sent'), ahead('Settled')], 0];
  if (!prepared)
    return [[recorded, { look, note: 'No document yet' }, ahead('First sent'), ahead('Settled')], 1];
  const delivered = steps.filter(({ receipt }) => receipt).length;
  const current = { look, note: `${delivered} of ${steps.length} with a receipt` };
  return sent
    ? [[recorded, prepared, sent, current], 3]
    : [[recorded, prepared, current, ahead('Settled')], 2];
}

export function Milestones({ status, evidence }: DeliveryProps): ReactNode {
  const [milestones, current] = buildMilestones(status, evidence);
  return (
    <ol className="card milestones" aria-label="Milestones">
      {milestones.map(({ look, at, note }, index) => (
        <li
          // biome-ignore lint/suspicious/noArrayIndexKey: by position, so that the one with focus stays in place
          key={index}
          tabIndex={-1}
          aria-current={index === current ? 'step' : undefined}
          data-ahead={index > current || undefined}
        >
          <Emblem look={look} />
          <strong>{look.label}</strong>
          <span className="hint">{at ? <Time at={at} /> : note}</span>
        </li>
      ))}
    </ol>
  );
}
