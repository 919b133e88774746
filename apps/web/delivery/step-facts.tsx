// Rows for a list of facts about a step.
import type { ReactNode } from 'react';
import type { StepStatus } from '../../../protocol/status';
import { keyLists } from '../../../protocol/words/effects';
import { type Evidence, useDestination } from '../api/queries';
import { Copyable, Fact, ValueFacts } from '../ui/facts';
import { splitOwnMessage } from '../ui/message-view';

export function Keys({ name, keys }: { name: string; keys: string[] }): ReactNode {
  return (
    <Fact name={name}>
      {keys.length > 0 &&
        keys.map((key) => (
          <div key={key}>
            <Copyable name="effect key" text={key} />
          </div>
        ))}
    </Fact>
  );
}

export const KeysInDoubt = ({ step }: { step: StepStatus }): ReactNode =>
  keyLists(step).map((list) => <Keys key={list.name} {...list} />);

export function Params({
  evidence,
  stepId,
  only,
}: {
  evidence?: Evidence;
  stepId: string;
  only?: string[];
}): ReactNode {
  const { params: all = {}, destination = '' } =
    evidence?.command.deliveries.find(({ id }) => id === stepId) ?? {};
  // A mail's words are shown as a mail.
  const params = useDestination(destination)?.mail ? splitOwnMessage(all).others : all;
  return <ValueFacts values={only ? Object.fromEntries(only.map((name) => [name, params[name]])) : params} />;
}
