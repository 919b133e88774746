import type { ReactNode } from 'react';
import { Choice } from '../ui/field';
import { blankTime, type LocalTime, TimeField } from '../ui/time-field';
import { fieldId } from './problems';

export interface Holds {
  schedule?: LocalTime;
  approval?: boolean;
}

interface HoldProps {
  holds: Holds;
  /** The config asks for an approval, whatever is chosen here. */
  isRequired: boolean;
  /** Submit has been pressed. */
  isDue: boolean;
  onChange(part: Holds): void;
}

/** When something goes, for one document and for a batch. */
export function HoldFields({
  holds: { schedule, approval = false },
  isRequired,
  isDue,
  onChange,
}: HoldProps): ReactNode {
  return (
    <div className="options">
      <div className="option">
        <Choice
          label="Send it later"
          checked={schedule !== undefined}
          onChange={(on) => onChange({ schedule: on ? blankTime() : undefined })}
        >
          It can be cancelled until then.
        </Choice>
        {schedule && (
          <div className="delivery-fields">
            <TimeField
              id={fieldId('notBefore')}
              value={schedule}
              isDue={isDue}
              onChange={(changed) => onChange({ schedule: changed })}
            />
          </div>
        )}
      </div>
      <div className="option">
        <Choice
          label="Hold it for approval"
          checked={approval}
          onChange={(on) => onChange({ approval: on || undefined })}
        >
          {isRequired
            ? 'A destination asks for approval in any case. Tick this to hold the others too.'
            : 'Nothing goes until another person approves it.'}
        </Choice>
      </div>
    </div>
  );
}
