import { type ReactNode, useEffect, useRef } from 'react';
import { Link, Redirect, useLocation, useSearchParams } from 'wouter';
import { useCapabilities } from '../api/queries';
import { useForms } from '../outbox/forms';
import { type Draft, type Entry, type Form, randomId } from '../outbox/records';
import { deliveryPath, formPath, operationPath } from '../paths';
import { Emblem } from '../ui/badge';
import { Loaded, Loading } from '../ui/loaded';
import { Page } from '../ui/page';
import { findLook } from '../words/states';
import { NewRequestButton } from './new-request-button';
import { RequestForm } from './request-form';
import { useEditor } from './use-editor';

interface SubmittedProps {
  operationKey: string;
  entry?: Entry;
  /** What was typed, which stays until a receipt comes. */
  draft?: Draft;
}

function AlreadySubmitted({ operationKey, entry, draft }: SubmittedProps): ReactNode {
  const receipt = entry?.kind === 'receipt' ? entry : undefined;
  return (
    <Page
      narrow
      symbol={<Emblem look={findLook('recorded')} />}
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
        {!entry && draft && (
          <NewRequestButton draft={draft}>Create a new request from this one</NewRequestButton>
        )}
      </div>
    </Page>
  );
}

interface FormPageProps {
  id: string;
  forms: Form[];
  /** The draft has moved to a copy of the form. */
  onMove(id: string): void;
}

function FormPage({ id, forms, onMove }: FormPageProps): ReactNode {
  const capabilities = useCapabilities();
  const editor = useEditor(id, forms);
  useEffect(() => {
    if (editor.id !== id) onMove(editor.id);
  });
  if (editor.submittedAs)
    return (
      <AlreadySubmitted operationKey={editor.submittedAs} entry={editor.entry} draft={editor.form?.draft} />
    );
  return (
    <Loaded query={capabilities}>
      {(known) => <RequestForm editor={editor} capabilities={known} forms={forms} />}
    </Loaded>
  );
}

function StoredForm(props: Omit<FormPageProps, 'forms'>): ReactNode {
  const forms = useForms();
  return forms ? <FormPage {...props} forms={forms} /> : <Loading />;
}

/** Each form has an address of its own, which is how Back and a second tab know that it was submitted. */
export function SendPage(): ReactNode {
  const [, navigate] = useLocation();
  const id = useSearchParams()[0].get('form');
  // A draft that moves keeps its fields on the page, since the person may be typing in one.
  const shown = useRef({ id, key: 0 });
  if (shown.current.id !== id) shown.current = { id, key: shown.current.key + 1 };
  function move(to: string): void {
    shown.current.id = to;
    navigate(formPath(to), { replace: true });
  }

  if (!id) return <Redirect replace href={formPath(randomId())} />;
  return <StoredForm key={shown.current.key} id={id} onMove={move} />;
}
