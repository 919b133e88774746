import { FlaskConical, Send } from 'lucide-react';
import { type ReactNode, useRef, useState } from 'react';
import { useSearchParams } from 'wouter';
import type { Capabilities } from '../../../protocol/api';
import { useCapabilities } from '../api/queries';
import { useSession } from '../api/session';
import { confirmForm } from '../outbox/forms';
import { randomId } from '../outbox/records';
import { Button } from '../ui/buttons';
import { Card, EmptyCard } from '../ui/card';
import { BoxedChoice, Select } from '../ui/field';
import { Loaded } from '../ui/loaded';
import { Notice, NotSaved } from '../ui/notice';
import { Page } from '../ui/page';
import { describeContract } from '../words/contracts';
import { Experiment } from './experiment';

/** The sandbox's scripts, and what each does. */
const FAULTS: [string, string][] = [
  ['lose-reply', 'It takes the document, and its reply is lost'],
  ['lose-request', 'The request is lost before it takes the document'],
  ['commit-500', 'It takes the document, then answers 500'],
  ['lose-reply,409,409', 'Its reply is lost, then it answers 409 twice'],
  ['slow-reply', 'It takes five seconds to answer'],
  ['429,429', 'It is busy twice'],
  ['401', 'It rejects the credentials once'],
  ['400', 'It refuses the document'],
  ['ok', 'Nothing goes wrong'],
];

function SandboxForm({ capabilities }: { capabilities: Capabilities }): ReactNode {
  const caller = useSession().id;
  const [params, setParams] = useSearchParams();
  const key = params.get('key');
  const destinations = capabilities.destinations.filter(({ sandbox, mail }) => sandbox && !mail);
  const [destination, setDestination] = useState(destinations[0]?.name);
  const [fault, setFault] = useState('lose-reply');
  const [failed, setFailed] = useState(false);
  const formId = useRef(randomId());
  const result = useRef<HTMLElement>(null);
  if (!destination)
    return (
      <Notice tone="info">
        The sandbox exists only under z29c dev, with its own destinations in the config.
      </Notice>
    );

  async function send(to: string, clicks: number): Promise<void> {
    if (clicks > 1) return;
    const body = FAULTS.find(([script]) => script === fault)?.[1];
    const request = {
      document: {
        template: 'letter',
        data: { title: 'A test letter', body: `${body}.` },
        filename: 'Test letter.pdf',
      },
      deliveries: [{ destination: to, params: { fault, series: formId.current } }],
    };
    try {
      const made = await confirmForm(
        { id: formId.current, caller },
        request,
        request,
        capabilities.keyWindowMs,
      );
      formId.current = randomId();
      setParams({ key: made });
      result.current?.focus();
    } catch {
      setFailed(true);
    }
  }

  return (
    <div className="panels">
      <Card title="Set it up">
        <fieldset className="options">
          <legend>Destination</legend>
          {destinations.map((info) => (
            <BoxedChoice
              key={info.name}
              group="destination"
              label={info.name}
              hint={describeContract(info)}
              checked={info.name === destination}
              onChange={() => setDestination(info.name)}
            />
          ))}
        </fieldset>
        <Select label="Fault" value={fault} options={FAULTS} onChange={setFault} />
        {failed && <NotSaved />}
        <Button kind="primary large" onClick={({ detail }) => send(destination, detail)}>
          <Send /> Send a new test letter
        </Button>
      </Card>
      <section ref={result} className="stack" tabIndex={-1} aria-label="Result">
        {key ? (
          <Experiment key={key} operationKey={key} />
        ) : (
          <EmptyCard icon={FlaskConical} title="Nothing sent yet">
            You will see what the destination really holds, beside what Z29C can know of it.
          </EmptyCard>
        )}
      </section>
    </div>
  );
}

export function SandboxPage(): ReactNode {
  const query = useCapabilities();
  return (
    <Page
      title="Sandbox"
      lead="Break a delivery on purpose, and count the copies. Nothing leaves this machine."
    >
      <Loaded query={query}>{(capabilities) => <SandboxForm capabilities={capabilities} />}</Loaded>
    </Page>
  );
}
