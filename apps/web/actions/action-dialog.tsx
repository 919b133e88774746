import { type ReactNode, type SubmitEvent, useState } from 'react';
import { MAX_NOTE_CHARACTERS } from '../../../protocol/action';
import type { ActionName } from '../../../protocol/action-table';
import { MAX_LABEL_CHARACTERS } from '../../../protocol/names';
import type { Status } from '../../../protocol/status';
import { Dialog } from '../ui/dialog';
import { DocumentLine } from '../ui/document-line';
import { Choice, Field } from '../ui/field';
import { Alert, Notice } from '../ui/notice';
import { counted } from '../words/format';
import { Changes, useChanges } from './changes';
import { type Answers, questionsOf } from './questions';
import { idOf, kindOf, nameOf, orderOf, type Target, wordsOf } from './targets';
import { useSaveActions } from './use-save-actions';

interface DialogProps {
  action: ActionName;
  /** As they were when the dialog opened. The decision is made on these. */
  targets: Target[];
  typed: Answers;
  /** Those that the page shows now. */
  statuses: Status[];
  onClose(answers: Answers, unsent: Target[]): void;
}

function Selected({ targets }: { targets: Target[] }): ReactNode {
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls, which a keyboard must be able to do
    <ul className="rows selected" aria-label="The selected" tabIndex={0}>
      {targets.map((target) => (
        <li key={idOf(target)}>
          <bdi className="strong">{nameOf(target)}</bdi>
          <DocumentLine document={target.status.document} />
        </li>
      ))}
    </ul>
  );
}

export function ActionDialog({ action, targets, typed, statuses, onClose }: DialogProps): ReactNode {
  const [answers, setAnswers] = useState(typed);
  const [tried, setTried] = useState(false);
  const { save, trouble } = useSaveActions();
  const { label, summary, warning } = wordsOf(action, targets);
  const questions = questionsOf(action, targets[0] ? kindOf(targets[0]) : 'send');
  const only = targets.length === 1 ? targets[0] : undefined;
  const changes = useChanges(action, targets, statuses);
  const changed = changes.map(({ seen }) => seen);
  const unchanged = targets.filter((target) => !changed.includes(target));
  const limits = action === 'withdraw' && only?.step?.withdrawalLimits;
  const hasDependants =
    action === 'waive' &&
    targets.some(
      ({ status, step }) =>
        !step?.withdrawal && status.steps.some(({ after }) => after?.includes(step?.id ?? '')),
    );
  const missing = questions.filter(({ field, required }) => required && !answers[field]?.trim());

  const leave = (): void => onClose(answers, targets);

  async function submit(event: SubmitEvent<HTMLFormElement>): Promise<void> {
    event.preventDefault();
    setTried(true);
    if (missing[0]) event.currentTarget.querySelector<HTMLElement>(`[name="${missing[0].field}"]`)?.focus();
    else if (unchanged.length) {
      const given = Object.entries(answers).map(([field, text]) => [field, text.trim()]);
      const fields = Object.fromEntries(given.filter(([, text]) => text));
      if (await save(unchanged.map((target) => orderOf(action, target, fields)))) onClose(answers, changed);
    }
  }

  return (
    <Dialog title={label} onClose={leave}>
      <form className="stack" onSubmit={submit}>
        <p className="muted">
          <bdi className="strong">{only ? nameOf(only) : counted(targets.length, 'step')}</bdi>
          <br />
          {only && <DocumentLine document={only.status.document} />}
          {summary}
        </p>
        {!only && <Selected targets={targets} />}
        {warning && <Notice tone="warning">{warning}</Notice>}
        {limits && (
          <Notice tone="info" title="The destination’s limits">
            {limits}
          </Notice>
        )}
        {questions.map((question) => {
          const { field, ...about } = question;
          const input = {
            name: field,
            dir: 'auto',
            value: answers[field] ?? '',
            onChange: ({ target }: { target: { value: string } }) =>
              setAnswers({ ...answers, [field]: target.value }),
          };
          return (
            <Field
              key={field}
              {...about}
              error={tried && missing.includes(question) ? 'This is required.' : undefined}
            >
              {(control) =>
                field === 'reference' ? (
                  <input {...control} {...input} maxLength={MAX_LABEL_CHARACTERS} />
                ) : (
                  <textarea {...control} {...input} rows={2} maxLength={MAX_NOTE_CHARACTERS} />
                )
              }
            </Field>
          );
        })}
        {hasDependants && (
          <Choice
            label="Send the steps that wait for this one"
            checked={answers.dependants === 'run'}
            onChange={(run) => setAnswers({ ...answers, dependants: run ? 'run' : 'skip' })}
          >
            Otherwise they are skipped.
          </Choice>
        )}
        {changes.length > 0 && (
          <div role="alert">
            <Changes changes={changes} others={unchanged.length} />
          </div>
        )}
        {trouble && <Alert>{trouble}</Alert>}
        <div className="row end">
          <button type="button" className="button" onClick={leave}>
            {action === 'cancel' && unchanged.length ? 'Keep it going' : 'Go back'}
          </button>
          <button
            type="submit"
            className={warning ? 'button danger' : 'button primary'}
            aria-disabled={!unchanged.length}
          >
            {label}
          </button>
        </div>
      </form>
    </Dialog>
  );
}
