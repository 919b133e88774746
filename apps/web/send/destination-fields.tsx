import type { ReactNode } from 'react';
import type { DraftDelivery } from '../outbox/records';
import { Card } from '../ui/card';
import { BoxedChoice } from '../ui/field';
import { describeContract } from '../words/contracts';
import type { DraftProps } from './draft';
import { FallbackChoice } from './fallback-fields';
import { fieldId, useOwnAdvice } from './problems';
import { type Contents, StepFields } from './step-fields';
import { readStepId, setFallback, type Ticked, tick } from './steps';

interface DestinationsProps extends DraftProps {
  contents: Contents;
}

export function DestinationFields({ capabilities, draft, contents, onChange }: DestinationsProps): ReactNode {
  const { destinations } = capabilities;
  const { deliveries, otherDeliveries = [] } = draft;
  const error = useOwnAdvice('deliveries');
  // A copied request may name one that has left the config, and it must be possible to untick that.
  const names = new Set([
    ...destinations.map(({ name }) => name),
    ...deliveries.map(({ destination }) => destination),
  ]);

  const ticked = { steps: deliveries, unticked: otherDeliveries };
  const save = ({ steps, unticked }: Ticked<DraftDelivery>): void =>
    onChange(() => ({ deliveries: steps, otherDeliveries: unticked }));

  return (
    <Card title="Destinations">
      <fieldset className="options" id={fieldId('deliveries')} tabIndex={-1} aria-label="Where to send it">
        {[...names].map((name) => {
          const info = destinations.find((destination) => destination.name === name);
          const own = [...deliveries.entries()].filter(([, { destination }]) => destination === name);
          return (
            <BoxedChoice
              key={name}
              label={name}
              hint={info ? own.length > 0 && describeContract(info) : 'It is no longer in the config.'}
              checked={own.length > 0}
              onChange={(on) => save(tick(ticked, name, on))}
            >
              {own.map(([index, step]) => (
                <StepFields
                  contents={contents}
                  key={index}
                  info={info}
                  deliveries={deliveries}
                  index={index}
                  onChange={(changed) => onChange(() => ({ deliveries: deliveries.with(index, changed) }))}
                >
                  <FallbackChoice
                    step={step}
                    steps={deliveries}
                    capabilities={capabilities}
                    onChange={(fallback) => save(setFallback(ticked, readStepId(step), fallback))}
                  />
                </StepFields>
              ))}
            </BoxedChoice>
          );
        })}
      </fieldset>
      {error && <p className="error">{error}</p>}
    </Card>
  );
}
