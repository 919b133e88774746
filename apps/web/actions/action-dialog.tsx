import { type ReactNode, useState } from 'react';
import { MAX_NOTE_CHARACTERS } from '../../../protocol/action';
import type { ActionName } from '../../../protocol/action-table';
import { findFallback, listChain } from '../../../protocol/fallbacks';
import { MAX_LABEL_CHARACTERS } from '../../../protocol/names';
import type { Status } from '../../../protocol/status';
import { FormDialog } from '../ui/dialog';
import { DocumentLine } from '../ui/document-line';
import { Choice, TextField } from '../ui/field';
import { Alert, Notice } from '../ui/notice';
import { counted } from '../words/format';
import { Changes, useChanges } from './changes';
import { type Answers, listQuestions } from './questions';
import { buildOrder, describeAction, findEffectKind, formatTarget, type Target, toTargetId } from './targets';
import { useSaveActions } from './use-save-actions';

const REFERENCE_SIZE = { maxLength: MAX_LABEL_CHARACTERS };
const NOTE_SIZE = { rows: 2, maxLength: MAX_NOTE_CHARACTERS };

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
        <li key={toTargetId(target)}>
          <bdi className="strong">{formatTarget(target)}</bdi>
          <DocumentLine document={target.status.document} />
        </li>
      ))}
    </ul>
  );
}

/** A person dismisses deliveries, although each step records it. */
function countTargets(action: ActionName, targets: Target[]): string {
  if (action !== 'dismiss') return counted(targets.length, 'step');
  return counted(new Set(targets.map(({ status }) => status.workflowId)).size, 'delivery', 'deliveries');
}

/** What a waiver can let go: the step's fallback, and the steps that wait for its chain. Nothing if there are none. */
function describeRelease(targets: Target[]): { label: string; hint: string } | undefined {
  const sends = targets.flatMap(({ status: { steps }, step }) =>
    step && !step.withdrawal ? { step, steps } : [],
  );
  const isAwaited = sends.some(({ step, steps }) =>
    listChain(step, steps).some(({ id }) => steps.some(({ after }) => after?.includes(id))),
  );
  const fallbacks = sends
    .flatMap(({ step, steps }) => findFallback(step, steps) ?? [])
    .filter(({ state }) => state === 'standby');
  const ways = [...new Set(fallbacks.map(({ id }) => id))].join(' or ');
  if (ways)
    return {
      label: `Send it by ${ways} instead${isAwaited ? ', and then the steps that wait for it' : ''}`,
      hint: 'If it did arrive, the recipient then has it twice. Left unticked, nothing more goes in its place.',
    };
  return isAwaited
    ? { label: 'Send the steps that wait for this one', hint: 'Otherwise they are skipped.' }
    : undefined;
}

export function ActionDialog({ action, targets, typed, statuses, onClose }: DialogProps): ReactNode {
  const [answers, setAnswers] = useState(typed);
  const [tried, setTried] = useState(false);
  const { save, trouble } = useSaveActions();
  const { label, summary, warning } = describeAction(action, targets);
  const questions = listQuestions(action, targets[0] ? findEffectKind(targets[0]) : 'send');
  const only = targets.length === 1 ? targets[0] : undefined;
  const changes = useChanges(action, targets, statuses);
  const changed = changes.map(({ seen }) => seen);
  const unchanged = targets.filter((target) => !changed.includes(target));
  const limits = action === 'withdraw' && only?.step?.withdrawalLimits;
  const release = action === 'waive' && describeRelease(targets);
  const missing = questions.flatMap(({ field, required }) =>
    required && !answers[field]?.trim() ? field : [],
  );

  async function submit(form: HTMLFormElement): Promise<void> {
    setTried(true);
    if (missing[0]) form.querySelector<HTMLElement>(`[name="${missing[0]}"]`)?.focus();
    else if (unchanged.length) {
      const given = Object.entries(answers).map(([field, text]) => [field, text.trim()]);
      const fields = Object.fromEntries(given.filter(([, text]) => text));
      if (await save(unchanged.map((target) => buildOrder(action, target, fields))))
        onClose(answers, changed);
    }
  }

  return (
    <FormDialog
      title={label}
      back={action === 'cancel' && unchanged.length ? 'Keep it going' : undefined}
      submit={label}
      danger={Boolean(warning)}
      isDisabled={!unchanged.length}
      onSubmit={submit}
      onClose={() => onClose(answers, targets)}
    >
      <p className="muted">
        <bdi className="strong">{only ? formatTarget(only) : countTargets(action, targets)}</bdi>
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
      {questions.map(({ field, ...about }) => (
        <TextField
          key={field}
          {...about}
          {...(field === 'reference' ? REFERENCE_SIZE : NOTE_SIZE)}
          name={field}
          error={tried && missing.includes(field) ? 'This is required.' : undefined}
          value={answers[field] ?? ''}
          onChange={(text) => setAnswers({ ...answers, [field]: text })}
        />
      ))}
      {release && (
        <Choice
          {...release}
          checked={answers.dependants === 'run'}
          onChange={(run) => setAnswers({ ...answers, dependants: run ? 'run' : 'skip' })}
        />
      )}
      {changes.length > 0 && (
        <div role="alert">
          <Changes changes={changes} others={unchanged.length} />
        </div>
      )}
      {trouble && <Alert>{trouble}</Alert>}
    </FormDialog>
  );
}
