// What a step sends besides the document, and the way on from an address that was wrong.

import type { ReactNode } from 'react';
import { z } from 'zod';
import { chooseMessage, filesOf, type Message, positionOfFile } from '../../../protocol/files';
import { bouncesOf } from '../../../protocol/reports';
import type { StepStatus } from '../../../protocol/status';
import { lookUp } from '../../../protocol/words/look-up';
import { type Evidence, useDestination } from '../api/queries';
import { draftReaddressed } from '../send/first-drafts';
import { NewRequestButton } from '../send/new-request-button';
import { Folded } from '../send/schema-field';
import { Fact } from '../ui/facts';
import { MessageView, splitOwnMessage } from '../ui/message-view';

interface StepProps {
  evidence: Evidence;
  step: StepStatus;
}

const findSpec = ({ evidence, step }: StepProps): Evidence['command']['deliveries'][number] | undefined =>
  evidence.command.deliveries.find(({ id }) => id === step.id);

export function SentFiles({ evidence, step }: Partial<StepProps> & Pick<StepProps, 'step'>): ReactNode {
  const isMail = useDestination(step.destination)?.mail;
  if (!evidence?.artifact?.attachments) return null;
  const all = [evidence.artifact, ...evidence.artifact.attachments];
  const named = findSpec({ evidence, step })?.files?.map(
    (name) => all[positionOfFile(filesOf(evidence.command), name)],
  );
  return (
    <Fact name="Files">
      {(named ?? (isMail ? all : all.slice(0, 1))).map((file) => file?.filename).join(', ')}
    </Fact>
  );
}

/** The template's, as it was stored with the document, or else the step's own words. */
export function findMessage(props: StepProps): Message | undefined {
  const { command, definition, artifact } = props.evidence;
  const spec = findSpec(props) ?? { params: {} };
  const name = chooseMessage(command, spec, definition);
  return name ? lookUp(artifact?.messages ?? {}, name) : splitOwnMessage(spec.params).message;
}

export function StepMessage(props: StepProps): ReactNode {
  const { step } = props;
  const message = findMessage(props);
  if (!useDestination(step.destination)?.mail || !message) return null;
  return (
    <Folded label="The message" isNeeded={step.hold !== undefined}>
      <MessageView message={message} />
    </Folded>
  );
}

const refusalsSchema = z.array(z.object({ address: z.string() })).catch([]);

export function FixAddress({ evidence, step }: StepProps): ReactNode {
  const isMail = useDestination(step.destination)?.mail;
  const refused = refusalsSchema.parse(step.receipt?.details?.refused).map(({ address }) => address);
  const missed = [...refused, ...bouncesOf(step).map(({ recipient }) => recipient)];
  const wasRefused = step.state === 'failed' && step.reasonCode !== 'deadline';
  if (!isMail || !(wasRefused || missed.length)) return null;
  // A bounce that names nobody leaves the choice to the person.
  const named = missed.filter((address) => address !== undefined);
  return (
    <div className="row">
      <NewRequestButton draft={draftReaddressed(evidence, step.id, named.length ? named : undefined)}>
        Fix the address and send
      </NewRequestButton>
    </div>
  );
}
