// What the form and New batch show of a step's fallback.
import type { ReactNode } from 'react';
import type { Capabilities } from '../../../protocol/api';
import { Select } from '../ui/field';
import { Folded } from './schema-field';
import { listFallbackChoices, readStepId, type Step } from './steps';

export const FallbackNote = ({ step: { fallbackFor } }: { step: Pick<Step, 'fallbackFor'> }): ReactNode =>
  fallbackFor && <p className="strong">It goes only if {fallbackFor} fails or bounces.</p>;

interface ChoiceProps {
  step: Step;
  steps: Step[];
  capabilities: Capabilities;
  onChange(fallback?: string): void;
}

/** Folded away, and absent where there is no other way. */
export function FallbackChoice({ step, steps, capabilities, onChange }: ChoiceProps): ReactNode {
  const id = readStepId(step);
  const chosen = steps.find(({ fallbackFor }) => fallbackFor === id);
  const choices = listFallbackChoices(
    steps,
    id,
    capabilities.destinations.map(({ name }) => name),
  );
  if (!choices.length) return null;
  return (
    <Folded label="If that fails, send by…" isNeeded={chosen !== undefined}>
      <Select
        label={`Fallback for ${id}`}
        hint={`It goes only once it is certain that nothing arrived by ${id}.`}
        value={chosen ? readStepId(chosen) : ''}
        options={[['', 'None'], ...choices.toSorted().map((choice): [string, string] => [choice, choice])]}
        onChange={(choice) => onChange(choice || undefined)}
      />
    </Folded>
  );
}
