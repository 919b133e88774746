import { setTimeout as sleep } from 'node:timers/promises';

/** Long enough for a busy machine. Set TEST_PATIENCE_MS to hear of a failure sooner. */
const PATIENCE_MS = Number(process.env.TEST_PATIENCE_MS ?? 180_000);

/** Polls until `look` gives something truthy, and returns that. */
export async function eventually<Value>(look: () => Value | Promise<Value>, timeoutMs = PATIENCE_MS) {
  const deadline = Date.now() + timeoutMs;
  for (let pause = 20; ; pause = Math.min(250, pause * 1.5)) {
    const value = await look();
    if (value) return value as Exclude<NonNullable<Value>, false>;
    if (Date.now() > deadline) throw new Error(`Gave up waiting for: ${look}`);
    await sleep(pause);
  }
}

/** Holds whoever calls `pass` until `open`. `reached` resolves when the first arrives. */
export function gate() {
  let open!: () => void;
  let arrive!: () => void;
  const opened = new Promise<void>((resolve) => {
    open = resolve;
  });
  const reached = new Promise<void>((resolve) => {
    arrive = resolve;
  });
  const pass = () => {
    arrive();
    return opened;
  };
  return { open, reached, pass };
}

export async function collect<Item>(items: AsyncIterable<Item>) {
  const all: Item[] = [];
  for await (const item of items) all.push(item);
  return all;
}
