import type { ReactNode } from 'react';
import { BoxedChoice } from '../ui/field';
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
      <BoxedChoice
        label="Send it later"
        hint="It can be cancelled until then."
        checked={schedule !== undefined}
        onChange={(on) => onChange({ schedule: on ? blankTime() : undefined })}
      >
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
      </BoxedChoice>
      <BoxedChoice
        label="Hold it for approval"
        hint={
          isRequired
            ? 'Some or all of it needs approval in any case. Tick this to hold all of it.'
            : 'Nothing goes until another person approves it.'
        }
        checked={approval}
        onChange={(on) => onChange({ approval: on || undefined })}
      />
    </div>
  );
}
