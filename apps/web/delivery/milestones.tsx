import type { ReactNode } from 'react';
import type { Status } from '../../../protocol/status';
import type { Evidence } from '../api/queries';
import { Emblem } from '../ui/badge';
import { Time } from '../ui/facts';
import { listMilestones } from './list-milestones';

export interface DeliveryProps {
  status: Status;
  /** Nothing until it has been read. */
  evidence?: Evidence;
}

export function Milestones({ status, evidence }: DeliveryProps): ReactNode {
  const journals = new Map(evidence?.steps.map(({ id, journal }) => [id, journal]));
  const [milestones, current] = listMilestones(status, journals);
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
