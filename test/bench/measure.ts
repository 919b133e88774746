import pMap from 'p-map';

export const median = (values) => values.toSorted((a, b) => a - b)[Math.floor(values.length / 2)];
export const times = (count, run, concurrency = 1) =>
  pMap(Array.from({ length: count }), () => run(), { concurrency });
export async function timed(run) {
  const start = performance.now();
  await run();
  return performance.now() - start;
}
export const show = (label, ...values) => console.log(`${`${label} `.padEnd(52)}${values.join('  ')}`);
export function ratio(label, value, bound: 'at least' | 'at most', target) {
  const holds = bound === 'at least' ? value >= target : value <= target;
  show(label, value.toFixed(2), `(${bound} ${target}: ${holds ? 'holds' : 'MISSED'})`);
}
