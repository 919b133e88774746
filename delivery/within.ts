import { setTimeout as sleep } from 'node:timers/promises';

/** The work's result, or `late`'s if it takes longer. The work itself goes on. */
export async function within<Value>(ms: number, work: Promise<Value>, late: () => Value): Promise<Value> {
  const timer = new AbortController();
  return Promise.race([work, sleep(ms, undefined, { signal: timer.signal }).then(late)]).finally(() =>
    timer.abort(),
  );
}
