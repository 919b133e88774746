import { type ReactNode, useContext } from 'react';
import type { DestinationInfo } from '../../protocol/api';
import type { Draft, DraftDelivery } from '../outbox/records';
import { Card } from '../ui/card';
import { Choice } from '../ui/field';
import { promiseOf } from '../words/promises';
import { stepIdOf } from './draft';
import { adviceFor, fieldId, ProblemsContext } from './problems';
import { kindOf, readSchema } from './schema';
import { Folded, SchemaField, SchemaFields } from './schema-field';

interface DeliveryProps {
  info?: DestinationInfo;
  deliveries: DraftDelivery[];
  index: number;
  onChange(delivery: DraftDelivery): void;
}

function DeliveryFields({ info, deliveries, index, onChange }: DeliveryProps): ReactNode {
  const delivery = deliveries[index];
  if (!delivery) return null;
  const { after = [], params = {} } = delivery;
  const path = `deliveries[${index}].params`;
  const schema = readSchema(info?.params);
  const fields = {
    path,
    schema,
    value: delivery.params,
    onChange: (changed: unknown) => onChange({ ...delivery, params: changed as DraftDelivery['params'] }),
  };
  const isGroup = kindOf(schema) === 'group';
  // Only those chosen earlier are offered, so that no cycle can be made.
  const earlier = [...new Set([...deliveries.slice(0, index).map(stepIdOf), ...after])];
  const takesAny = !isGroup && info?.params.additionalProperties !== false;
  return (
    <fieldset className="stack delivery-fields" aria-label={`Delivery ${stepIdOf(delivery)}`}>
      {isGroup && <SchemaFields {...fields} />}
      {earlier.map((id) => (
        <Choice
          key={id}
          label={`Only after ${id} has it`}
          checked={after.includes(id)}
          onChange={(on) =>
            onChange({ ...delivery, after: on ? [...after, id] : after.filter((other) => other !== id) })
          }
        />
      ))}
      {takesAny && (
        <Folded label="Extra fields" path={path} startsOpen={Object.keys(params).length > 0}>
          <SchemaField
            {...fields}
            label="Fields"
            required={false}
            schema={{ ...schema, description: 'As JSON, such as {"account": "42"}.' }}
          />
        </Folded>
      )}
    </fieldset>
  );
}

interface DestinationsProps {
  destinations: DestinationInfo[];
  draft: Draft;
  onChange(part: Partial<Draft>): void;
}

export function DestinationFields({ destinations, draft, onChange }: DestinationsProps): ReactNode {
  const { deliveries, otherDeliveries = [] } = draft;
  const error = adviceFor(useContext(ProblemsContext).filter(({ field }) => field === 'deliveries'));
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
                <DeliveryFields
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
