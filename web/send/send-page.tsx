import { type ReactNode, useEffect, useState } from 'react';
import { Link, Redirect, useSearchParams } from 'wouter';
import { useCapabilities } from '../api/queries';
import { useSession } from '../api/session';
import { type FormName, isRefused, readForm } from '../outbox/forms';
import { useEntries } from '../outbox/outbox';
import { type Entry, type Form, randomId } from '../outbox/records';
import { deliveryPath, formPath, operationPath } from '../paths';
import { Emblem } from '../ui/badge';
import { Loaded, Loading } from '../ui/loaded';
import { Page } from '../ui/page';
import { WORKFLOW_LOOKS } from '../words/states';
import { blankDraft } from './draft';
import { RequestForm } from './request-form';

function AlreadySubmitted({ operationKey, entry }: { operationKey: string; entry?: Entry }): ReactNode {
  const receipt = entry?.kind === 'receipt' ? entry : undefined;
  return (
    <Page
      narrow
      symbol={<Emblem look={WORKFLOW_LOOKS.recorded} />}
      title={receipt ? 'This form has already made a delivery' : 'This form has already been submitted'}
      lead="It cannot be submitted again. Another document needs a new request."
    >
      <div className="row">
        <Link
          className="button primary"
          href={receipt ? deliveryPath(receipt.workflowId) : operationPath(operationKey)}
        >
          {receipt ? 'See the delivery' : 'See what became of it'}
        </Link>
        <Link className="button" href="/send">
          Start a new request
        </Link>
      </div>
    </Page>
  );
}

/** Read again at each change of the outbox, since another tab may have confirmed the same form. */
function useForm({ id, caller }: FormName, entries: Entry[]): { form?: Form } | undefined {
  const [read, setRead] = useState<{ form?: Form }>();
  const keys = entries.map(({ key }) => key).join();
  // biome-ignore lint/correctness/useExhaustiveDependencies: a new key is the reason to read again
  useEffect(() => {
    readForm({ id, caller }).then(
      (form) => setRead({ form }),
      () => setRead({}),
    );
  }, [id, caller, keys]);
  return read;
}

function FormPage({ id }: { id: string }): ReactNode {
  const name = { id, caller: useSession().id };
  const capabilities = useCapabilities();
  const entries = useEntries();
  const read = useForm(name, entries);
  const [confirming, setConfirming] = useState(false);
  if (!read) return <Loading />;

  const { key, draft } = read.form ?? {};
  const entry = entries.find((each) => each.key === key);
  if (key && !isRefused(entry) && !confirming) return <AlreadySubmitted operationKey={key} entry={entry} />;
  const { problems, reason } = (isRefused(entry) && entry.ending) || {};
  return (
    <Loaded query={capabilities}>
      {(known) => (
        <RequestForm
          name={name}
          capabilities={known}
          saved={draft ?? blankDraft(known)}
          refusal={problems ?? (reason ? [{ field: '', message: reason }] : [])}
          onConfirming={() => setConfirming(true)}
        />
      )}
    </Loaded>
  );
}

/** Each form has an address of its own, which is how Back and a second tab know that it was submitted. */
export function SendPage(): ReactNode {
  const id = useSearchParams()[0].get('form');
  if (!useSession().roles.includes('sender'))
    return <Page narrow title="You cannot send documents" lead="That needs a token with the role sender." />;
  return id ? <FormPage key={id} id={id} /> : <Redirect replace href={formPath(randomId())} />;
}
