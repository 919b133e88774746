import { ChevronDown } from 'lucide-react';
import { type ReactNode, useState } from 'react';
import { Link } from 'wouter';
import { workingState } from '../../../protocol/states';
import { deliverySummary } from '../../../protocol/words/summary';
import type { Target } from '../actions/targets';
import { deliveryPath } from '../paths';
import { Button } from '../ui/buttons';
import { DocumentLine } from '../ui/document-line';
import { Ago } from '../ui/facts';
import { formatReason } from '../ui/reason';
import { formatTitle } from '../words/states';
import { ReviewRegion } from './review-region';

interface RowProps {
  target: Target;
  selected: boolean;
  onSelect(selected: boolean): void;
}

export function QueueRow({ target: { status, step }, selected, onSelect }: RowProps): ReactNode {
  const [open, setOpen] = useState(false);
  const working = step && (step.withdrawal ?? step);
  const name = step ? `${status.key} at ${step.id}` : status.key;
  const isUnknown = step && workingState(step) === 'outcome-unknown';
  return (
    <li>
      <div className="queue-row">
        <input
          type="checkbox"
          aria-label={`Select ${name}`}
          checked={selected}
          onChange={({ target }) => onSelect(target.checked)}
        />
        <div className="name">
          <Link href={deliveryPath(status.workflowId)} className="clamped">
            <bdi>{formatTitle(status)}</bdi>
          </Link>
          <DocumentLine document={status.document} />
          <bdi className="hint">{status.key}</bdi>
        </div>
        <div className="why">
          {step && <strong>{step.withdrawal ? `Withdrawal from ${step.id}` : `To ${step.id}`}</strong>}
          <p className="hint">{formatReason(working ?? status) ?? deliverySummary(status).text}</p>
        </div>
        <span className="hint when">
          <Ago at={working?.since ?? status.recordedAt} />
        </span>
        {isUnknown && (
          <Button aria-expanded={open} onClick={() => setOpen(!open)}>
            <span>
              Review<span className="unseen"> {name}</span>
            </span>
            <ChevronDown />
          </Button>
        )}
      </div>
      {open && isUnknown && <ReviewRegion status={status} step={step} />}
    </li>
  );
}
