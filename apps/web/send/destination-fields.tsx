import type { ReactNode } from 'react';
import type { DestinationInfo } from '../../../protocol/api';
import type { Draft, DraftDelivery } from '../outbox/records';
import { Card } from '../ui/card';
import { Choice } from '../ui/field';
import { promiseOf } from '../words/promises';
import { stepIdOf } from './draft';
import { fieldId, useOwnAdvice } from './problems';
import { type Contents, StepFields } from './step-fields';

interface DestinationsProps {
  destinations: DestinationInfo[];
  draft: Draft;
  contents: Contents;
  onChange(part: Partial<Draft>): void;
}

export function DestinationFields({ destinations, draft, contents, onChange }: DestinationsProps): ReactNode {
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
    const ids = ticked.map(stepIdOf);
    onChange({
      deliveries: ticked.map((each) => ({ ...each, after: each.after?.filter((id) => ids.includes(id)) })),
      otherDeliveries: on ? otherDeliveries.filter(isOther) : [...otherDeliveries, ...own],
    });
  }

  return (
    <Card title="Destinations">
      <fieldset className="options" id={fieldId('deliveries')} tabIndex={-1} aria-label="Where to send it">
        {[...names].map((name) => {
          const info = destinations.find((destination) => destination.name === name);
          const indexes = deliveries.flatMap(({ destination }, index) => (destination === name ? index : []));
          return (
            <div key={name} className="option">
              <Choice label={name} checked={indexes.length > 0} onChange={(on) => tick(name, on)}>
                {info ? promiseOf(info) : 'It is no longer in the config.'}
              </Choice>
              {indexes.map((index) => (
                <StepFields
                  contents={contents}
                  key={index}
                  info={info}
                  deliveries={deliveries}
                  index={index}
                  onChange={(changed) => onChange({ deliveries: deliveries.with(index, changed) })}
                />
              ))}
            </div>
          );
        })}
      </fieldset>
      {error && <p className="error">{error}</p>}
    </Card>
  );
}
