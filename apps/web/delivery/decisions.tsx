// Who decided what about a delivery, and why.
import type { ReactNode } from 'react';
import type { ActionName } from '../../../protocol/action-table';
import { kindOfJournal, withoutRevisionHint } from '../../../protocol/words/actions';
import type { EffectKind } from '../../../protocol/words/effects';
import type { Evidence } from '../api/queries';
import { Card } from '../ui/card';
import { describeDecision } from '../words/journal';
import { type Moment, Trail } from './trail';

/** These only ask for a try, or are shown as a receipt. A step's history has them. */
const ROUTINE: ActionName[] = ['check-status', 'retry-safely', 'resume', 'attach-receipt', 'link-duplicate'];

/** One action that was written to several steps is one decision. */
function listDecisions({ steps, batchActions = [] }: Evidence): Moment[] {
  const byKey = new Map<string, Moment>();
  for (const { journal, withdrawals, approvals = [] } of steps) {
    const decisions = [journal, ...withdrawals].flatMap((entries) =>
      entries.flatMap((entry) =>
        entry.type === 'decision' ? { ...entry, kind: kindOfJournal(entries) } : [],
      ),
    );
    for (const { at, action, kind } of [
      ...approvals.map((each) => ({ ...each, kind: 'send' as const })),
      ...decisions,
    ]) {
      if (ROUTINE.includes(action.action) || byKey.has(action.key)) continue;
      const { title, ...rest } = describeDecision(action, kind);
      const where = action.step && steps.length > 1 ? ` at ${action.step}` : '';
      byKey.set(action.key, { ...rest, title: title + where, at });
    }
  }
  const ofBatch = batchActions.map(({ at, ...action }) => {
    const { title, ...rest } = describeDecision(action, 'send');
    return { ...rest, title: `${title} for its batch`, at };
  });
  return [...byKey.values(), ...ofBatch].sort((a, b) => a.at.localeCompare(b.at));
}

export function Decisions({ evidence }: { evidence: Evidence }): ReactNode {
  const moments = listDecisions(evidence);
  return moments.length ? (
    <Card title="Decisions">
      <Trail moments={moments} />
    </Card>
  ) : null;
}

/** Whether the step had come to its withdrawal by the revision that the action names, or else by its time. */
function kindAimedAt({ at, action }: Evidence['actions'][number], { steps }: Evidence): EffectKind {
  const step = steps.find(({ id }) => id === (action.step ?? id));
  const began = step?.withdrawals[0]?.[0]?.at;
  if (!step || !began) return 'send';
  const isLater =
    action.stepRevision === undefined ? at > began : action.stepRevision > step.journal.length + 1;
  return isLater ? 'withdrawal' : 'send';
}

export function RejectedActions({ evidence }: { evidence: Evidence }): ReactNode {
  const moments = evidence.actions
    .filter(({ status }) => status === 'rejected')
    .map((record) => ({
      ...describeDecision(record.action, kindAimedAt(record, evidence)),
      at: record.at,
      details: [record.reason && withoutRevisionHint(record.reason)],
    }));
  return moments.length ? (
    <Card title="Actions that were not applied">
      <Trail moments={moments} />
    </Card>
  ) : null;
}
