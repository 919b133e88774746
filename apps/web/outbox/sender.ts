// Decides when each pending entry is tried. Tabs need no lock, since a repeat under its key is harmless.
import { SECOND } from '../../../protocol/duration';
import { describeError, GatewayProblem, REPLY_TIMEOUT_MS } from '../api/http';
import { noticeSignOut } from '../api/session';
import { outbox, savedHere, updateEntry } from './outbox';
import { prune } from './prune';
import { isPending, type QueuedEntry } from './records';
import { send } from './send';

const FIRST_PAUSE_MS = SECOND / 2;
const MAX_PAUSE_MS = 15 * SECOND;
/** A browser opens six connections to a host, and the page needs some for itself. */
const MAX_AT_ONCE = 3;

interface Backoff {
  dueAt: number;
  pauseMs: number;
}

/** Sends the signed-in person's entries until the returned function is called. */
export function startSender(): () => void {
  const backoffs = new Map<string, Backoff>();
  const inFlight = new Set<string>();
  let timer: ReturnType<typeof setTimeout> | undefined;
  let stopped = false;
  let hasRead = false;

  async function attempt(entry: QueuedEntry, backoff: Backoff): Promise<void> {
    let retryAfterMs = 0;
    inFlight.add(entry.key);
    try {
      if (entry.tries && !entry.trouble)
        await updateEntry(entry, () => ({ trouble: 'The page that sent it saw no reply.' }));
      await send(entry);
    } catch (error) {
      noticeSignOut(error);
      if (error instanceof GatewayProblem) retryAfterMs = error.retryAfterMs;
      // If storage itself is failing, the entry stays as it was and is tried again.
      await updateEntry(entry, () => ({ trouble: describeError(error) })).catch(() => {});
    }
    backoff.dueAt = performance.now() + Math.max(retryAfterMs, backoff.pauseMs * (1 + Math.random() / 2));
    backoff.pauseMs = Math.min(MAX_PAUSE_MS, backoff.pauseMs * 2);
    inFlight.delete(entry.key);
    schedule();
  }

  function findBackoff({ key }: QueuedEntry): Backoff {
    const ours = savedHere.delete(key);
    // What another open tab has just saved is left to it, unless it stays pending.
    const dueAt = ours || !hasRead ? 0 : performance.now() + REPLY_TIMEOUT_MS;
    const backoff = (!ours && backoffs.get(key)) || { dueAt, pauseMs: FIRST_PAUSE_MS };
    backoffs.set(key, backoff);
    return backoff;
  }

  function schedule(): void {
    clearTimeout(timer);
    const { opened, entries } = outbox.get();
    if (stopped || !opened) return;
    let nextAt = Number.POSITIVE_INFINITY;
    for (const entry of entries.filter(isPending)) {
      if (inFlight.has(entry.key)) continue;
      const backoff = findBackoff(entry);
      if (backoff.dueAt > performance.now()) nextAt = Math.min(nextAt, backoff.dueAt);
      else if (inFlight.size < MAX_AT_ONCE) void attempt(entry, backoff);
    }
    hasRead = true;
    if (Number.isFinite(nextAt)) timer = setTimeout(schedule, nextAt - performance.now());
  }

  function retryNow(): void {
    for (const backoff of backoffs.values()) Object.assign(backoff, { dueAt: 0, pauseMs: FIRST_PAUSE_MS });
    schedule();
  }

  const unsubscribe = outbox.subscribe(schedule);
  addEventListener('online', retryNow);
  schedule();
  prune().catch(() => {});
  return () => {
    stopped = true;
    clearTimeout(timer);
    unsubscribe();
    removeEventListener('online', retryNow);
  };
}
