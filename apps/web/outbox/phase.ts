import { useNow } from '../api/clock';
import { createCell, useCell } from '../cell';
import type { Ending, QueuedEntry } from './records';
import { hasExpired } from './send';

/** The last tenth of the key window: three days of the usual thirty. */
const WARNING_SHARE = 0.1;

const online = createCell(navigator.onLine);
for (const event of ['online', 'offline']) addEventListener(event, () => online.set(navigator.onLine));

/** What a person is told of an entry. It does not change from one try to the next. */
export type Phase = 'sending' | 'checking' | 'offline' | Ending['is'];

export function usePhases(): (entry: QueuedEntry) => Phase {
  const isOnline = useCell(online);
  const time = useNow();
  return (entry) => {
    if (entry.ending) return entry.ending.is;
    if (!entry.trouble) return 'sending';
    if (!isOnline) return hasExpired(entry, time) ? 'expired' : 'offline';
    return 'checking';
  };
}

export function isNearExpiry(entry: QueuedEntry, time: number): boolean {
  const [from, to] = [Date.parse(entry.savedAt), Date.parse(entry.expiresAt)];
  return !entry.ending && time < to && to - time < (to - from) * WARNING_SHARE;
}
