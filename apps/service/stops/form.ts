// The stops that earlier deliveries give one document, which a person is about to send.
import { SECOND } from '../../../protocol/duration';
import { bareAddress } from '../../../protocol/recipients';
import { isWorthWaiting, listKindsToCheck, type Outgoing, type StopsAnswer } from '../../../protocol/stops';
import { bounceText, gapText, gapWarning, repeatText } from '../../../protocol/words/stops';
import { IndexUnavailableError } from '../../../store/index/search-index';
import type { Finder } from '../finder';
import { canAsk, findWaiting, History } from './history';

/** Someone has pressed Submit, and waits. */
const CATCH_UP_PATIENCE_MS = 2 * SECOND;
const REMEDY = 'Give this one a number of its own, or send a copy or a correction of the other';

export async function findHistoryStops(
  finder: Finder,
  subject: string,
  outgoing: Outgoing,
): Promise<StopsAnswer> {
  const stops: StopsAnswer['stops'] = [];
  let [earlier] = await findWaiting(finder, subject, [outgoing]);
  let coverage = await finder.findCoverage(subject, CATCH_UP_PATIENCE_MS);
  try {
    if (canAsk(coverage)) {
      const history = new History(finder, subject);
      earlier = (await history.findRepeats([outgoing]))[0] ?? earlier;
      for (const bounce of (await history.findBounces(outgoing.addresses.map(bareAddress))).values()) {
        const { address, workflowId } = bounce;
        stops.push({ kind: 'bounced-address', message: bounceText(outgoing, bounce), address, workflowId });
      }
    }
  } catch (error) {
    if (!(error instanceof IndexUnavailableError)) throw error;
    coverage = 'away';
  }
  if (earlier) {
    const message = repeatText(outgoing, earlier, REMEDY);
    stops.unshift({ kind: 'repeated-number', message, workflowId: earlier.workflowId });
  }
  if (coverage === 'whole') return { stops };
  if (!isWorthWaiting(coverage)) return { stops, warning: gapWarning(coverage) };
  const gap = coverage;
  return {
    stops: [...stops, ...listKindsToCheck(outgoing).map((kind) => ({ kind, message: gapText(kind, gap) }))],
  };
}
