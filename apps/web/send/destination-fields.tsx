import type { ReactNode } from 'react';
import type { DraftDelivery } from '../outbox/records';
import { Card } from '../ui/card';
import { BoxedChoice } from '../ui/field';
import { describeContract } from '../words/contracts';
import { type DraftProps, readStepId } from './draft';
import { fieldId, useOwnAdvice } from './problems';
import { type Contents, StepFields } from './step-fields';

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

  /** What was typed for a destination is kept while it is unticked. */
  function tick(name: string, on: boolean): void {
    const all = [...deliveries, ...otherDeliveries];
    const own = all.filter(({ destination }) => destination === name);
    const isOther = ({ destination }: DraftDelivery): boolean => destination !== name;
    const ticked = on
      ? [...deliveries, ...(own.length ? own : [{ destination: name }])]
      : deliveries.filter(isOther);
    const ids = ticked.map(readStepId);
    onChange(() => ({
      deliveries: ticked.map((each) => ({ ...each, after: each.after?.filter((id) => ids.includes(id)) })),
      otherDeliveries: on ? otherDeliveries.filter(isOther) : [...otherDeliveries, ...own],
    }));
  }

  return (
    <Card title="Destinations">
      <fieldset className="options" id={fieldId('deliveries')} tabIndex={-1} aria-label="Where to send it">
        {[...names].map((name) => {
          const info = destinations.find((destination) => destination.name === name);
          const indexes = deliveries.flatMap(({ destination }, index) => (destination === name ? index : []));
          return (
            <BoxedChoice
              key={name}
              label={name}
              hint={info ? indexes.length > 0 && describeContract(info) : 'It is no longer in the config.'}
              checked={indexes.length > 0}
              onChange={(on) => tick(name, on)}
            >
              {indexes.map((index) => (
                <StepFields
                  contents={contents}
                  key={index}
                  info={info}
                  deliveries={deliveries}
                  index={index}
                  onChange={(changed) => onChange(() => ({ deliveries: deliveries.with(index, changed) }))}
                />
              ))}
            </BoxedChoice>
          );
        })}
      </fieldset>
      {error && <p className="error">{error}</p>}
    </Card>
  );
}
