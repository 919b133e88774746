// Decides when each pending parcel is tried. Tabs need no lock, since a repeat under its key is harmless.
import { SECOND } from '../../protocol/duration';
import { GatewayProblem, REPLY_TIMEOUT_MS, troubleOf } from '../api/http';
import { noticeSignOut } from '../api/session';
import { carry } from './carry';
import { outbox, savedHere, updateParcel } from './outbox';
import { isPending, type Parcel } from './records';
import { tidy } from './tidy';

const FIRST_PAUSE_MS = SECOND / 2;
const MAX_PAUSE_MS = 15 * SECOND;
/** A browser opens six connections to a host, and the page needs some for itself. */
const MAX_AT_ONCE = 3;

interface Turn {
  dueAt: number;
  pauseMs: number;
}

/** Sends the caller's parcels until the returned function is called. */
export function startCourier(caller: string): () => void {
  const turns = new Map<string, Turn>();
  const underWay = new Set<string>();
  let timer: ReturnType<typeof setTimeout> | undefined;
  let stopped = false;
  let hasRead = false;

  async function attempt(parcel: Parcel, turn: Turn): Promise<void> {
    let retryAfterMs = 0;
    underWay.add(parcel.key);
    try {
      if (parcel.tries && !parcel.trouble)
        await updateParcel(parcel, () => ({ trouble: 'The page that sent it saw no reply.' }));
      await carry(parcel);
    } catch (error) {
      noticeSignOut(error);
      if (error instanceof GatewayProblem) retryAfterMs = error.retryAfterMs;
      // If storage itself is failing, the parcel stays as it was and is tried again.
      await updateParcel(parcel, () => ({ trouble: troubleOf(error) })).catch(() => {});
    }
    turn.dueAt = performance.now() + Math.max(retryAfterMs, turn.pauseMs * (1 + Math.random() / 2));
    turn.pauseMs = Math.min(MAX_PAUSE_MS, turn.pauseMs * 2);
    underWay.delete(parcel.key);
    plan();
  }

  function turnOf({ key }: Parcel): Turn {
    const ours = savedHere.delete(key);
    // What another open tab has just saved is left to it, unless it stays pending.
    const dueAt = ours || !hasRead ? 0 : performance.now() + REPLY_TIMEOUT_MS;
    const turn = (!ours && turns.get(key)) || { dueAt, pauseMs: FIRST_PAUSE_MS };
    turns.set(key, turn);
    return turn;
  }

  function plan(): void {
    clearTimeout(timer);
    const { opened, entries } = outbox.get();
    if (stopped || !opened) return;
    let nextAt = Number.POSITIVE_INFINITY;
    for (const parcel of entries.filter(isPending)) {
      if (parcel.caller !== caller || underWay.has(parcel.key)) continue;
      const turn = turnOf(parcel);
      if (turn.dueAt > performance.now()) nextAt = Math.min(nextAt, turn.dueAt);
      else if (underWay.size < MAX_AT_ONCE) void attempt(parcel, turn);
    }
    hasRead = true;
    if (Number.isFinite(nextAt)) timer = setTimeout(plan, nextAt - performance.now());
  }

  function hurry(): void {
    for (const turn of turns.values()) Object.assign(turn, { dueAt: 0, pauseMs: FIRST_PAUSE_MS });
    plan();
  }

  const unsubscribe = outbox.subscribe(plan);
  addEventListener('online', hurry);
  plan();
  tidy().catch(() => {});
  return () => {
    stopped = true;
    clearTimeout(timer);
    unsubscribe();
    removeEventListener('online', hurry);
  };
}
