// Finds work that grows faster than its input, by CPU time, which other processes disturb far less than the clock.

/** Linear work takes 8 times as long for an input 8 times as large, and quadratic work 64 times. */
const FACTOR = 8;
const MAX_RATIO = 28;
/** Below this, timers and the collector say more than the parser does. */
const FLOOR_MS = 40;
const FIRST_SIZE = 512;
const REPEATS = 4;

/** A hostile input: each of `pumps` is repeated in turn. `§` in one stands for a new number each time. */
export interface Shape {
  prefix?: string;
  pumps: string[];
  suffix?: string;
}

function pumped({ prefix = '', pumps, suffix = '' }: Shape, size: number) {
  const repeat = (pump: string) => {
    const times = Math.ceil(size / pumps.length / pump.replaceAll('§', '00000').length);
    const numbered = (_, index) => pump.replaceAll('§', String(10_000 + index));
    return pump.includes('§') ? Array.from({ length: times }, numbered).join('') : pump.repeat(times);
  };
  return prefix + pumps.map(repeat).join('') + suffix;
}

function cpuMs(work: () => unknown) {
  // Under jest, errors' deep stacks would be much of a refusal's cost.
  const { stackTraceLimit } = Error;
  Error.stackTraceLimit = 0;
  const before = process.cpuUsage();
  try {
    work();
  } finally {
    Error.stackTraceLimit = stackTraceLimit;
  }
  const { user, system } = process.cpuUsage(before);
  return (user + system) / 1000;
}

/** Says how the cost grows, if that is too fast. Sizes double, so that a bad case is met while it is still quick. */
export function excessGrowth(parse: (text: string) => unknown, shape: Shape, maxSize: number) {
  for (let size = FIRST_SIZE; size <= maxSize; size *= 2) {
    const large = pumped(shape, size);
    let largeMs = cpuMs(() => parse(large));
    if (largeMs < FLOOR_MS) continue;

    const small = pumped(shape, size / FACTOR);
    const parseAsMuch = () => Array.from({ length: FACTOR }, () => parse(small));
    let smallMs = 0;
    // It must be excessive at every repeat, with the large input at its best time.
    const isExcessive = () => largeMs >= FLOOR_MS && largeMs > MAX_RATIO * smallMs;
    for (let repeat = 0; repeat < REPEATS && isExcessive(); repeat++) {
      smallMs = cpuMs(parseAsMuch) / FACTOR;
      if (isExcessive())
        largeMs = Math.min(
          largeMs,
          cpuMs(() => parse(large)),
        );
    }
    if (isExcessive())
      return `${JSON.stringify(shape)}: ${smallMs.toFixed(1)} ms at ${small.length} characters, ${largeMs.toFixed(0)} ms at ${large.length}`;
    if (largeMs > 2 * FLOOR_MS) break;
  }
  return undefined;
}
