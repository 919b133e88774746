import { Send } from 'lucide-react';
import { type KeyboardEvent, type ReactNode, type SubmitEvent, useEffect, useState } from 'react';
import { useLocation } from 'wouter';
import type { Capabilities } from '../../../protocol/api';
import { chooseMessage, filesOf } from '../../../protocol/files';
import type { Problem } from '../../../protocol/problems';
import { serialiseForMessage } from '../api/previews';
import { CorrectionsNotice } from '../delivery/corrections';
import { isRefused } from '../outbox/forms';
import { isUnsent } from '../outbox/outbox';
import type { Draft, Form, SavedRequest } from '../outbox/records';
import { operationPath } from '../paths';
import { Button } from '../ui/buttons';
import { Card } from '../ui/card';
import { NotSaved } from '../ui/notice';
import { Page } from '../ui/page';
import { readType } from '../ui/pdf-view';
import { useAllowance } from '../ui/stops';
import { exactTime } from '../words/format';
import { AttachmentFields } from './attachment-fields';
import { DestinationFields } from './destination-fields';
import { DocumentFields } from './document-fields';
import {
  aboutProblems,
  blankDraft,
  buildRequest,
  DOCUMENT_ID,
  listMessages,
  localProblems,
  questionsIn,
  scheduleProblems,
  uploadProblems,
} from './draft';
import { Drafts, OtherVersion } from './drafts';
import { HoldFields } from './hold-fields';
import { OriginalNotice, SourceNotices } from './original';
import { Preview, usePreview } from './preview';
import { ProblemSummary, ProblemsContext, WarningSummary, WarningsContext } from './problems';
import { readRefusal } from './refusal';
import { SecondCorrection, useOtherCorrections } from './second-correction';
import type { Contents } from './step-fields';
import { FormStops, useFormStops } from './stops';
import type { Editor } from './use-editor';

interface FormProps {
  editor: Editor;
  capabilities: Capabilities;
  /** All of the person's, this one included. */
  forms: Form[];
}

/** A document cannot be called back, so only the button sends it. */
function ignoreEnterInField(event: KeyboardEvent): void {
  const { key, target } = event;
  const isField = target instanceof HTMLInputElement && target.type !== 'file';
  if (key === 'Enter' && isField) event.preventDefault();
}

function buildContents(draft: Draft, request: SavedRequest, capabilities: Capabilities): Contents {
  const files = filesOf(request).map(({ filename }, position) => ({
    id: draft.attachments?.[position - 1]?.id ?? DOCUMENT_ID,
    name: filename || (position ? `Attachment ${position}` : 'The document'),
  }));
  const messages = listMessages(draft, capabilities);
  const chosen = request.deliveries.map((step) => chooseMessage(request, step));
  return { files, messages, chosen, document: serialiseForMessage(request.document) };
}

export function RequestForm({ editor, capabilities, forms }: FormProps): ReactNode {
  const [, navigate] = useLocation();
  const [refusals, setRefusals] = useState(0);
  const [stopped, setStopped] = useState(0);
  const allowance = useAllowance();
  const [notSaved, setNotSaved] = useState(false);
  const [guard, setGuard] = useState<'checking' | 'asking'>();
  const [isUploading, setUploading] = useState(false);
  const blank = blankDraft(capabilities);
  const { draft = blank, entry, isLocked, key, unlock } = editor;
  const request = buildRequest(draft, capabilities);
  const { rendering, attachments, warnings, stale } = usePreview(request, isLocked);
  const { corrections, existNow } = useOtherCorrections(draft.corrects, key ?? editor.form?.key);
  const isHeld = isLocked || guard === 'checking';

  const questions = questionsIn(request, capabilities);
  const isUnasked = ({ field }: Problem): boolean => !questions.some((question) => question.field === field);
  const inDocument = [rendering, ...attachments]
    .flatMap((each) => (typeof each === 'object' ? each.problems : []))
    .filter(isUnasked);
  // An upload looks the same whatever is said about it.
  const undecided = questions.filter(({ field }) => !field.startsWith('document.about'));
  const { stops, warning, findNow } = useFormStops(request, capabilities, isLocked);
  const local = [
    ...questions,
    ...aboutProblems(request).filter(isUnasked),
    ...localProblems(request, capabilities),
    ...(isUploading ? [] : uploadProblems(draft)),
    ...scheduleProblems(draft),
  ];
  // Nothing is marked wrong before the first Submit. After it, the marks follow the typing.
  const isDue = refusals > 0 || isRefused(entry);
  const found = isDue ? [...inDocument, ...local] : [];
  const refusal = readRefusal(entry, request).filter(
    ({ field }) => !found.some((each) => each.field === field),
  );
  const problems = [...found, ...refusal];
  const {
    corrects,
    document: { from },
  } = draft;

  const note =
    (key && 'Saved. Checking the document before it goes…') ||
    (isUploading && 'It can go once its files are uploaded.') ||
    (request.notBefore && `It does not go before ${exactTime(request.notBefore)}, your time.`);

  const change = (part: (latest: Draft) => Partial<Draft>): void =>
    editor.change((latest = blank) => ({ ...latest, ...part(latest) }));

  const editing = { capabilities, draft, onChange: change };

  async function confirm(): Promise<void> {
    setGuard(undefined);
    await editor.confirm(draft, request, capabilities.keyWindowMs).catch(() => setNotSaved(true));
  }

  async function submit(event: SubmitEvent): Promise<void> {
    event.preventDefault();
    if (isHeld || isUploading) return;
    setNotSaved(false);
    if (local.length || (!stale.document && !stale.attachments && inDocument.length))
      return setRefusals(refusals + 1);
    if (!stops.every(allowance.isAllowed)) return setStopped(stopped + 1);
    if (findNow) {
      setGuard('checking');
      const found = await findNow();
      setGuard(undefined);
      if (!found.every(allowance.isAllowed)) return setStopped(stopped + 1);
    }
    if (draft.corrects) {
      setGuard('checking');
      if (await existNow()) return setGuard('asking');
    }
    await confirm();
  }

  // The request is saved at once, and the form stays until its document is checked, to show what is wrong.
  useEffect(() => {
    if (!key) return;
    const isChecking = entry?.kind === 'request' && isUnsent(entry) && !entry.trouble;
    if (isChecking && !entry.ending) return;
    if (isChecking && isRefused(entry)) {
      unlock();
      setRefusals((count) => count + 1);
    } else navigate(operationPath(key));
  });

  return (
    <Page
      title={draft.corrects ? 'Corrected request' : draft.document.from ? 'Send a copy' : 'New request'}
      lead={corrects || from ? undefined : 'Make a document and choose where it goes.'}
    >
      <ProblemsContext value={problems}>
        <WarningsContext value={warnings}>
          <form className="split" onSubmit={submit} onKeyDown={ignoreEnterInField}>
            <fieldset className="stack" disabled={isHeld}>
              <ProblemSummary problems={problems} request={request} turn={refusals} />
              {!corrects && !from && <Drafts forms={forms.filter((form) => form !== editor.form)} />}
              {corrects && corrects !== from && (
                <OriginalNotice
                  workflowId={corrects}
                  isKept={draft.keepsOriginal ?? false}
                  onKeep={(keepsOriginal) => change(() => ({ keepsOriginal }))}
                />
              )}
              {from && from !== corrects && <SourceNotices workflowId={from} />}
              <CorrectionsNotice of="The original" corrections={corrections} />
              <DocumentFields
                {...editing}
                previewType={typeof rendering === 'object' ? readType(rendering.file) : undefined}
              />
              <AttachmentFields
                {...editing}
                renderings={attachments}
                isStale={stale.attachments}
                isUploading={isUploading}
                onBusy={setUploading}
              />
              <DestinationFields {...editing} contents={buildContents(draft, request, capabilities)} />
              <Card title="When">
                <HoldFields
                  holds={draft}
                  isRequired={capabilities.destinations.some(
                    ({ name, needsApproval }) =>
                      needsApproval && draft.deliveries.some(({ destination }) => destination === name),
                  )}
                  isDue={isDue}
                  onChange={(part) => change(() => ({ ...part }))}
                />
              </Card>
            </fieldset>
            <div className="stack sticky">
              <Preview
                state={undecided.length ? { problems: undecided } : rendering}
                isStale={stale.document && !undecided.length}
                request={request}
              />
              {/* A line that is still being typed is no slip yet. */}
              <FormStops
                stops={stopped || !inDocument.length ? stops : []}
                warning={warning}
                allowance={allowance}
                turn={stopped}
              />
              <WarningSummary problems={warnings} request={request} />
              <OtherVersion form={editor.form} forms={forms} />
              {notSaved && <NotSaved />}
              <Button type="submit" kind="primary large" aria-disabled={isHeld || isUploading}>
                <Send /> Submit
              </Button>
              {note && <p className="hint centred">{note}</p>}
            </div>
          </form>
        </WarningsContext>
      </ProblemsContext>
      {guard === 'asking' && (
        <SecondCorrection corrections={corrections} onConfirm={confirm} onClose={() => setGuard(undefined)} />
      )}
    </Page>
  );
}
