import { setImmediate as nextTurn } from 'node:timers/promises';

/** `weigh` gives each item's share of one call, of which a whole one is 1. */
interface Limits<Item> {
  callsAtOnce: number;
  weigh(item: Item): number;
}

/** Makes one call for the items that are asked for together. Those that come while calls are under way share the next. */
export function gather<Item, Result>(
  call: (items: Item[]) => Promise<Result[]>,
  { callsAtOnce, weigh }: Limits<Item>,
): (item: Item) => Promise<Result> {
  const queue: { item: Item; resolve(result: Result): void; reject(error: unknown): void }[] = [];
  let calls = 0;

  async function drain(): Promise<void> {
    while (queue.length) {
      let weight = 0;
      const excess = queue.findIndex(({ item }) => {
        weight += weigh(item);
        return weight > 1;
      });
      const taken = queue.splice(0, excess < 0 ? queue.length : Math.max(1, excess));
      try {
        const results = await call(taken.map(({ item }) => item));
        for (const [index, { resolve }] of taken.entries()) resolve(results[index] as Result);
      } catch (error) {
        for (const { reject } of taken) reject(error);
      }
      await nextTurn();
    }
    calls--;
  }

  let isDue = false;
  return (item) =>
    new Promise((resolve, reject) => {
      queue.push({ item, resolve, reject });
      if (isDue || calls >= callsAtOnce) return;
      isDue = true;
      calls++;
      void nextTurn().then(() => {
        isDue = false;
        return drain();
      });
    });
}
