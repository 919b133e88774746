import type { Admit } from './advance';

/** Calls to one destination that may hold slots of the shared queue. More go to the destination's own. */
export const SHARED_SLOTS_PER_DESTINATION = 16;

/**
 * A send on the shared queue is handed to the worker that scheduled it, which saves a round trip. A
 * destination with limits, or one that is slow enough to fill its share, waits in its own queue instead.
 */
export function createAdmission(): Admit {
  const inFlight = new Map<string, number>();
  const add = (name: string, change: number): void =>
    void inFlight.set(name, (inFlight.get(name) ?? 0) + change);
  return ({ name, concurrency, ratePerSecond }) => {
    if (concurrency || ratePerSecond || (inFlight.get(name) ?? 0) >= SHARED_SLOTS_PER_DESTINATION)
      return undefined;
    add(name, 1);
    return () => add(name, -1);
  };
}
