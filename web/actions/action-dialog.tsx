import { type ReactNode, type SubmitEvent, useState } from 'react';
import { MAX_NOTE_CHARACTERS } from '../../protocol/action';
import { type ActionName, MAX_LABEL_CHARACTERS } from '../../protocol/names';
import { Dialog } from '../ui/dialog';
import { Choice, Field } from '../ui/field';
import { Notice } from '../ui/notice';
import { counted } from '../words/format';
import { GUIDES } from './questions';
import { hasChanged, labelOf, orderOf, type Target } from './targets';

interface DialogProps {
  action: ActionName;
  /** As they are now. The decision is made on those that there were when the dialog opened. */
  targets: Target[];
  onConfirm(targets: Target[], answers: Record<string, string>): void;
  onClose(): void;
}

export function ActionDialog({ action, targets, onConfirm, onClose }: DialogProps): ReactNode {
  const [seen] = useState(targets);
  const [answers, setAnswers] = useState<Record<string, string>>({});
  const [tried, setTried] = useState(false);
  const { summary, warning, questions = [] } = GUIDES[action];
  const only = seen.length === 1 ? seen[0] : undefined;
  const label = labelOf(action, only);
  const isStale = hasChanged(action, seen, targets);
  const limits = action === 'withdraw' && only?.step?.withdrawalLimits;
  const hasDependants =
    action === 'waive' &&
    seen.some(
      ({ status, step }) =>
        !step?.withdrawal && status.steps.some(({ after }) => after?.includes(step?.id ?? '')),
    );
  const missing = questions.filter(({ field, required }) => required && !answers[field]?.trim());

  function submit(event: SubmitEvent<HTMLFormElement>): void {
    event.preventDefault();
    setTried(true);
    if (missing[0]) event.currentTarget.querySelector<HTMLElement>(`[name="${missing[0].field}"]`)?.focus();
    else if (!isStale) {
      const given = Object.entries(answers).map(([field, text]) => [field, text.trim()]);
      onConfirm(seen, Object.fromEntries(given.filter(([, text]) => text)));
    }
  }

  return (
    <Dialog title={label} onClose={onClose}>
      <form className="stack" onSubmit={submit}>
        <p className="muted">
          <bdi className="strong">{only ? orderOf(action, only).title : counted(seen.length, 'step')}</bdi>
          <br />
          {summary}
        </p>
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
        {isStale && (
          <div role="alert">
            <Notice tone="bad" title="This has changed since you opened it">
              Go back and read the latest evidence before you decide.
            </Notice>
          </div>
        )}
        <div className="row end">
          <button type="button" className="button" onClick={onClose}>
            Go back
          </button>
          <button
            type="submit"
            className={warning ? 'button danger' : 'button primary'}
            aria-disabled={isStale}
          >
            {label}
          </button>
        </div>
      </form>
    </Dialog>
  );
}
