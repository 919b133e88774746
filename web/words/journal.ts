import type { Action } from '../../protocol/action';
import type { Entry, EntryOf, Finding, Outcome } from '../../protocol/journal';
import { ACTION_LABELS } from '../../protocol/names';
import { explain, REASONS } from '../../protocol/reasons';
import { capitalised } from './format';
import type { Tone } from './states';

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

function claimOf(claim: EntryOf<'claim'>, journal: Entry[]): Happening {
  const earlier = journal.slice(0, journal.indexOf(claim)).findLast((entry) => entry.type === 'claim');
  const key = earlier?.generation === claim.generation ? 'the same key' : 'a new key';
  return happening(earlier ? `Sent again, under ${key}` : 'Sent', 'info', `To ${claim.endpoint}`);
}

function outcomeOf(outcome: Outcome): Happening {
  if (outcome.status === 'accepted')
    return happening('The destination accepted it', 'good', labelled('Reference', outcome.reference));
  return outcome.status === 'unknown'
    ? happening('No clear reply came', 'warning', capitalised(outcome.message))
    : happening('The attempt had no effect', 'neutral', capitalised(outcome.message));
}

function findingOf(finding: Finding, proved: boolean): Happening {
  if (finding.status === 'found')
    return happening('A look-up found it', 'good', labelled('Reference', finding.reference));
  if (finding.status === 'cannot-tell')
    return happening('A look-up got no clear answer', 'warning', capitalised(finding.message));
  return proved
    ? happening('A look-up proved that it had not arrived', 'neutral')
    : happening('A look-up found nothing, which is no proof', 'warning');
}

export function decisionOf(action: Action): Happening {
  return happening(
    `${action.author} chose “${ACTION_LABELS[action.action]}”`,
    'manual',
    labelled('Evidence', action.evidence),
    labelled('Reference', 'reference' in action ? action.reference : undefined),
    labelled('Reason', action.reason),
    labelled('Risk accepted', 'residualRisk' in action ? action.residualRisk : undefined),
  );
}

export function happeningOf(entry: Entry, journal: Entry[]): Happening {
  switch (entry.type) {
    case 'claim':
      return claimOf(entry, journal);
    case 'miss':
      return happening('Nothing was sent', 'neutral', capitalised(entry.failure.message));
    case 'outcome':
      return outcomeOf(entry.outcome);
    case 'finding':
      return findingOf(entry.finding, entry.clears.length > 0);
    case 'review':
      return happening('Sent to review', 'warning', REASONS[entry.reason.code]);
    case 'decision':
      return decisionOf(entry.action);
    case 'seal':
      return happening(
        capitalised(entry.state),
        entry.state === 'failed' ? 'bad' : 'neutral',
        explain(entry.reason),
      );
  }
}
