import type { ActionName } from '../../../protocol/action-table';
import type { Entry, EntryOf, Finding, Outcome, StoredReport } from '../../../protocol/journal';
import { decisionText, kindOfJournal } from '../../../protocol/words/actions';
import { type EffectKind, reasonText } from '../../../protocol/words/effects';
import { LEAD_WARNING, reportText } from '../../../protocol/words/reports';
import { capitalised } from './format';
import { REPORT_TONES, type Tone } from './states';

/** A journal entry in a person's words. */
export interface Happening {
  title: string;
  tone: Tone;
  details: (string | undefined)[];
}

const happening = (title: string, tone: Tone, ...details: Happening['details']): Happening => ({
  title,
  tone,
  details,
});
const labelled = (name: string, text?: string): string | undefined => text && `${name}: ${text}`;

const TITLES = {
  send: {
    sent: 'Sent',
    tried: 'Tried to send it',
    accepted: 'The destination accepted it',
    missed: 'The attempt sent nothing',
  },
  withdrawal: {
    sent: 'Withdrawal sent',
    tried: 'Tried to withdraw it',
    accepted: 'The destination accepted the withdrawal',
    missed: 'The attempt to withdraw it sent nothing',
  },
};

function describeClaim(claim: EntryOf<'claim'>, journal: Entry[]): Happening {
  const { sent, tried } = TITLES[kindOfJournal(journal)];
  const position = journal.indexOf(claim);
  const hadNoEffect = (entry: Entry): boolean =>
    entry.type === 'outcome' && entry.claim === position && entry.outcome.status === 'no-effect';
  if (journal.some(hadNoEffect)) return happening(tried, 'neutral', `To ${claim.endpoint}`);
  const earlier = journal.slice(0, position).findLast((entry) => entry.type === 'claim');
  const key = earlier?.generation === claim.generation ? 'the same key' : 'a new key';
  return happening(earlier ? `${sent} again, under ${key}` : sent, 'info', `To ${claim.endpoint}`);
}

function describeOutcome(outcome: Outcome, kind: EffectKind): Happening {
  if (outcome.status === 'accepted')
    return happening(TITLES[kind].accepted, 'good', labelled('Reference', outcome.reference));
  return outcome.status === 'unknown'
    ? happening('No clear reply came', 'warning', capitalised(outcome.message))
    : happening('The attempt had no effect', 'neutral', capitalised(outcome.message));
}

function describeFinding(finding: Finding, proved: boolean): Happening {
  if (finding.status === 'found')
    return happening('A look-up found it', 'good', labelled('Reference', finding.reference));
  if (finding.status === 'cannot-tell')
    return happening('A look-up got no clear answer', 'warning', capitalised(finding.message));
  return proved
    ? happening('A look-up proved that it had not arrived', 'neutral')
    : happening('A look-up found nothing, which is no proof', 'warning');
}

function describeReport(report: StoredReport): Happening {
  const { status, recipient, detail, lead } = report;
  const about = [labelled('Recipient', recipient), detail];
  return lead
    ? happening(`An unconfirmed report: ${reportText(report)}`, 'warning', ...about, LEAD_WARNING)
    : happening(`A report: ${reportText(report)}`, REPORT_TONES[status], ...about);
}

interface Decision {
  action: ActionName;
  author: string;
  evidence?: string;
  reference?: string;
  reason?: string;
  residualRisk?: string;
}

export function describeDecision(action: Decision, kind: EffectKind): Happening {
  return happening(
    decisionText(action, kind),
    'manual',
    labelled('Evidence', action.evidence),
    labelled('Reference', action.reference),
    labelled('Reason', action.reason),
    labelled('Risk accepted', action.residualRisk),
  );
}

export function describeEntry(entry: Entry, journal: Entry[]): Happening {
  const kind = kindOfJournal(journal);
  if (entry.gap && entry.type !== 'seal')
    return happening('The store was restored, and has lost what happened next', 'warning');
  switch (entry.type) {
    case 'claim':
      return describeClaim(entry, journal);
    case 'miss':
      return happening(TITLES[kind].missed, 'neutral', capitalised(entry.failure.message));
    case 'outcome':
      return describeOutcome(entry.outcome, kind);
    case 'report':
      return describeReport(entry.report);
    case 'finding':
      return describeFinding(entry.finding, entry.clears.length > 0);
    case 'review':
      return happening('Sent to review', 'warning', reasonText({ code: entry.reason.code }, kind));
    case 'decision':
      return describeDecision(entry.action, kind);
    case 'seal':
      return happening(
        capitalised(kind === 'send' ? entry.state : `withdrawal ${entry.state}`),
        entry.state === 'failed' ? 'bad' : 'neutral',
        reasonText(entry.reason, kind),
      );
  }
}
