// What a step sends besides the document, and the way on from an address that was wrong.

import type { ReactNode } from 'react';
import { Link } from 'wouter';
import { chooseMessage, filesOf, type Message, positionOfFile } from '../../../protocol/files';
import type { StepStatus } from '../../../protocol/status';
import { lookUp } from '../../../protocol/words/look-up';
import { type Evidence, useDestination } from '../api/queries';
import { useSession } from '../api/session';
import { findMisses, findSubstitute, nameFix } from '../fix/plan';
import { deliveryPath } from '../paths';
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

export function FixAddress({ evidence, step, steps }: StepProps & { steps: StepStatus[] }): ReactNode {
  const isMail = useDestination(step.destination)?.mail;
  const isSender = useSession().roles.includes('sender');
  const misses = findMisses(step, findSpec({ evidence, step })?.params ?? {});
  if (!isMail || !isSender || !misses.length || findSubstitute(step, steps)) return null;
  return (
    <div className="row">
      <Link className="button" href={`${deliveryPath(evidence.workflowId)}/fix`}>
        {nameFix(misses)}
      </Link>
    </div>
  );
}
