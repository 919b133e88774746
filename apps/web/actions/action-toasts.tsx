// What has become of the person's actions, on whichever page they are.
import { CircleCheck, CircleHelp, CircleX, X } from 'lucide-react';
import { type ReactNode, useEffect } from 'react';
import { Link } from 'wouter';
import { SECOND } from '../../../protocol/duration';
import { isOpen } from '../../../protocol/states';
import { withoutRevisionHint } from '../../../protocol/words/actions';
import { deliverySummary } from '../../../protocol/words/summary';
import { useNow } from '../api/clock';
import { useStatus } from '../api/queries';
import { dismiss, isUnsent, takeBackAction, useEntries } from '../outbox/outbox';
import { isNearExpiry, type Phase, usePhases } from '../outbox/phase';
import type { ActionEntry } from '../outbox/records';
import { deliveryPath } from '../paths';
import { announce, useAnnouncement } from '../shell/announcer';
import { Emblem } from '../ui/badge';
import { Button, IconButton } from '../ui/buttons';
import { counted } from '../words/format';
import { PHASES } from '../words/phases';
import type { Look } from '../words/states';
import { answersIn } from './questions';

/** A plain success goes by itself. Anything else stays until the person has seen it. */
const SUCCESS_SHOWN_MS = 10 * SECOND;

const NOT_APPLIED: Look = { label: 'Not applied', tone: 'bad', icon: CircleX };
const IN_DOUBT: Look = { label: 'Applied', tone: 'warning', icon: CircleHelp };
const LOOKS: Record<Phase, Look> = {
  sending: { ...PHASES.sending, label: 'Submitting…' },
  checking: { ...PHASES.checking, label: 'Checking whether your action was recorded…' },
  offline: { ...PHASES.offline, label: 'In your outbox until the network is back' },
  applied: { label: 'Applied', tone: 'good', icon: CircleCheck },
  refused: NOT_APPLIED,
  conflict: NOT_APPLIED,
  expired: { ...PHASES.expired, label: 'Expired with no answer; see the delivery for what happened' },
};

interface Toast {
  id: string;
  phase: Phase;
  first: ActionEntry;
  entries: ActionEntry[];
}

/** A cancellation or a withdrawal was applied, but its verdict says that something may have arrived or taken effect. */
const leavesDoubt = ({ ending }: ActionEntry): boolean =>
  ending?.is === 'applied' && /\bmay have\b/.test(ending.reason ?? '');

/** A bulk decision shows as one toast for each way that it went. A verdict that leaves doubt has its own. */
function groupToasts(entries: ActionEntry[], phaseOf: (entry: ActionEntry) => Phase): Toast[] {
  const toasts = new Map<string, Toast>();
  for (const entry of entries) {
    const phase = phaseOf(entry);
    const verdict = phase === 'applied' ? entry.ending?.reason : '';
    const id = leavesDoubt(entry) ? entry.key : `${phase} ${entry.label} ${verdict}`;
    const toast = toasts.get(id) ?? { id, phase, first: entry, entries: [] };
    toast.entries.push(entry);
    toasts.set(id, toast);
  }
  return [...toasts.values()];
}

function formatSubject({ first, entries }: Toast): string {
  if (entries.length === 1) return first.title;
  return first.action.step
    ? counted(entries.length, 'step')
    : counted(entries.length, 'delivery', 'deliveries');
}

const findReason = ({ ending, trouble }: ActionEntry): string | undefined =>
  ending ? ending.reason && withoutRevisionHint(ending.reason) : trouble;

/** Which steps a decision missed and why, and what the person wrote, so that they need not write it again. */
function Refusals({ entries }: { entries: ActionEntry[] }): ReactNode {
  const typed = entries.flatMap(({ action }) =>
    answersIn(action).map(({ label, text }) => `${label}: ${text}`),
  );
  return (
    <>
      {entries.length > 1 && (
        <ul className="changes">
          {entries.map((entry) => (
            <li key={entry.key}>
              <Link href={deliveryPath(entry.workflowId)}>{entry.title}</Link>
              <p className="hint">{findReason(entry)}</p>
            </li>
          ))}
        </ul>
      )}
      {typed.length > 0 && (
        <details>
          <summary>What you wrote</summary>
          {[...new Set(typed)].map((text) => (
            <p key={text} className="hint words">
              {text}
            </p>
          ))}
        </details>
      )}
    </>
  );
}

/** It stays until it is dismissed, so it follows the delivery. */
function DoubtfulVerdict({ entry }: { entry: ActionEntry }): ReactNode {
  const status = useStatus(entry.workflowId).data;
  const isInDoubt = status?.steps.some((step) => step.keysInDoubt || step.withdrawal?.keysInDoubt);
  if (!status || (isInDoubt && isOpen(status.state))) return <p>{findReason(entry)}</p>;
  const { label, text } = deliverySummary(status);
  return <p>{`It now reads “${label}”. ${text}`}</p>;
}

async function takeBack(entries: ActionEntry[]): Promise<void> {
  const results = await Promise.all(entries.map(({ key }) => takeBackAction(key)));
  announce(
    results.every(Boolean)
      ? 'Taken back before it was sent.'
      : 'Too late to take back: it may have been sent.',
  );
}

function ToastView({ toast }: { toast: Toast }): ReactNode {
  const { phase, first, entries } = toast;
  const keys = entries.map(({ key }) => key).join();
  const time = useNow();
  const unsent = phase === 'sending' || first.ending ? [] : entries.filter(isUnsent);
  const isDoubtful = leavesDoubt(first);
  useEffect(() => {
    if (phase !== 'applied' || isDoubtful) return undefined;
    const timer = setTimeout(dismiss, SUCCESS_SHOWN_MS, keys.split(','));
    return () => clearTimeout(timer);
  }, [phase, isDoubtful, keys]);
  return (
    <li className="toast">
      <Emblem look={isDoubtful ? IN_DOUBT : LOOKS[phase]} />
      <div>
        <strong>{LOOKS[phase].label}</strong>
        <p>
          {first.label}:{' '}
          {entries.length > 1 ? (
            formatSubject(toast)
          ) : (
            <Link href={deliveryPath(first.workflowId)}>{first.title}</Link>
          )}
        </p>
        {isDoubtful ? (
          <DoubtfulVerdict entry={first} />
        ) : (
          (entries.length === 1 || phase === 'applied') && <p className="hint">{findReason(first)}</p>
        )}
        {first.ending && phase !== 'applied' && <Refusals entries={entries} />}
        {unsent.length > 0 && (
          <Button kind="take-back" onClick={() => takeBack(unsent)}>
            Take back{unsent.length < entries.length && ` the ${unsent.length} not yet sent`}
          </Button>
        )}
        {entries.some((entry) => isNearExpiry(entry, time)) && (
          <p className="error">Its key is about to expire.</p>
        )}
      </div>
      {first.ending && <IconButton icon={X} label="Close" onClick={() => dismiss(keys.split(','))} />}
    </li>
  );
}

/** One sentence while actions wait, and one when all are answered, however many there are. */
function useSpokenResults(toasts: Toast[]): void {
  const waiting = toasts.filter(({ first }) => !first.ending);
  const troubled = waiting.find(({ phase }) => phase !== 'sending');
  useAnnouncement(troubled && LOOKS[troubled.phase].label);
  useEffect(() => {
    if (waiting.length) return;
    const news = toasts.filter(({ entries }) => entries.some(({ key }) => !spoken.has(key)));
    for (const { key } of news.flatMap(({ entries }) => entries)) spoken.add(key);
    const sentences = news.map(
      (toast) =>
        `${LOOKS[toast.phase].label}: ${toast.first.label}, ${formatSubject(toast)}.${(toast.phase === 'refused' && toast.entries.length === 1) || leavesDoubt(toast.first) ? ` ${findReason(toast.first) ?? ''}` : ''}`,
    );
    if (sentences.length) announce(sentences.join(' '));
  });
}
const spoken = new Set<string>();

export function ActionToasts(): ReactNode {
  const entries = useEntries().filter((entry) => entry.kind === 'action');
  const toasts = groupToasts(entries, usePhases());
  useSpokenResults(toasts);
  if (!toasts.length) return null;
  return (
    <aside className="toasts" aria-label="Your actions">
      <ul>
        {toasts.map((toast) => (
          <ToastView key={toast.id} toast={toast} />
        ))}
      </ul>
    </aside>
  );
}
