import { useNow } from '../api/clock';
import { createCell, useCell } from '../cell';
import { hasExpired } from './carry';
import type { Ending, Parcel } from './records';

/** The last tenth of the key window: three days of the usual thirty. */
const WARNING_SHARE = 0.1;

const online = createCell(navigator.onLine);
for (const event of ['online', 'offline']) addEventListener(event, () => online.set(navigator.onLine));

/** What a person is told of a parcel. It does not change from one try to the next. */
export type Phase = 'sending' | 'checking' | 'offline' | Ending['is'];

export function usePhases(): (parcel: Parcel) => Phase {
  const isOnline = useCell(online);
  const time = useNow();
  return (parcel) => {
    if (parcel.ending) return parcel.ending.is;
    if (!parcel.trouble) return 'sending';
    if (!isOnline) return hasExpired(parcel, time) ? 'expired' : 'offline';
    return 'checking';
  };
}

export function isNearExpiry(parcel: Parcel, time: number): boolean {
  const [from, to] = [Date.parse(parcel.savedAt), Date.parse(parcel.expiresAt)];
  return !parcel.ending && time < to && to - time < (to - from) * WARNING_SHARE;
}
