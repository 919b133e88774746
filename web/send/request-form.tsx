import { Send } from 'lucide-react';
import { type KeyboardEvent, type ReactNode, type SubmitEvent, useRef, useState } from 'react';
import { Link, useLocation } from 'wouter';
import type { Capabilities } from '../../protocol/api';
import type { Problem } from '../../protocol/problems';
import { confirmForm, type FormName, saveDraft } from '../outbox/forms';
import { deliveryPath, operationPath } from '../paths';
import { Notice, NotSaved } from '../ui/notice';
import { Page } from '../ui/page';
import { DestinationFields } from './destination-fields';
import { DocumentFields } from './document-fields';
import { type Draft, omissionsIn, requestOf } from './draft';
import { Preview, problemsInDocument, useRendering } from './preview';
import { ProblemSummary, ProblemsContext } from './problems';

interface FormProps {
  name: FormName;
  capabilities: Capabilities;
  saved: Draft;
  /** What the gateway found wrong when this form was last submitted. */
  refusal: Problem[];
  /** Called before the key is made, so that this tab can tell its own confirmation from another's. */
  onConfirming(): void;
}

/** A document cannot be called back, so only the button sends it. */
function ignoreEnterInField(event: KeyboardEvent): void {
  const { key, target } = event;
  const isField = target instanceof HTMLInputElement && target.type !== 'file';
  if (key === 'Enter' && isField) event.preventDefault();
}

export function RequestForm({ name, capabilities, saved, refusal, onConfirming }: FormProps): ReactNode {
  const [, navigate] = useLocation();
  const [draft, setDraft] = useState(saved);
  const [refusals, setRefusals] = useState(0);
  const [stage, setStage] = useState<'typing' | 'checking' | 'not-saved'>('typing');
  // An upload ends, and a check returns, long after the render that began it.
  const latest = useRef(draft);
  const request = requestOf(draft, capabilities);
  const rendering = useRendering(request.document);

  // Nothing is marked wrong before the first Submit. After it, the marks follow the typing.
  const found = [
    ...(typeof rendering === 'object' ? rendering.problems : []),
    ...omissionsIn(request, capabilities),
  ];
  const problems = refusals ? found : refusal;

  function change(part: Partial<Draft>): void {
    latest.current = { ...latest.current, ...part };
    setDraft(latest.current);
    // A draft that cannot be kept matters only at Submit, which says so.
    saveDraft(name, latest.current).catch(() => {});
  }

  async function submit(event: SubmitEvent): Promise<void> {
    event.preventDefault();
    if (stage === 'checking') return;
    setStage('checking');
    const isFaulty =
      (await problemsInDocument(request.document)).length + omissionsIn(request, capabilities).length > 0;
    if (isFaulty) {
      setStage('typing');
      setRefusals(refusals + 1);
      return;
    }
    try {
      onConfirming();
      const path = operationPath(await confirmForm(name, draft, request, capabilities.keyWindowMs));
      if (location.pathname !== path) navigate(path);
    } catch {
      setStage('not-saved');
    }
  }

  return (
    <Page
      title={draft.corrects ? 'Corrected request' : 'New request'}
      lead="Make a document and choose where it goes. Each destination gets it at most once."
    >
      <ProblemsContext value={problems}>
        <form className="split" onSubmit={submit} onKeyDown={ignoreEnterInField}>
          <div className="stack">
            <ProblemSummary problems={problems} request={request} turn={refusals} />
            {draft.corrects && (
              <Notice tone="info" title="This is a new request, with a new key">
                It names <Link href={deliveryPath(draft.corrects)}>the delivery that it corrects</Link>, which
                it neither stops nor withdraws.
              </Notice>
            )}
            <DocumentFields
              capabilities={capabilities}
              source={draft.document}
              onChange={(document) => change({ document })}
            />
            <DestinationFields
              destinations={capabilities.destinations}
              deliveries={draft.deliveries}
              onChange={(deliveries) => change({ deliveries })}
            />
          </div>
          <div className="stack sticky">
            <Preview state={rendering} isUpload={!draft.document.template} />
            {stage === 'not-saved' && <NotSaved />}
            <button type="submit" className="button primary large" aria-disabled={stage === 'checking'}>
              <Send /> Submit
            </button>
            <p className="hint centred">Whatever happens to this page or the network, it is recorded once.</p>
          </div>
        </form>
      </ProblemsContext>
    </Page>
  );
}
