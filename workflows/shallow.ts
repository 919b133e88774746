/** Past the limit on a command, so that what was cut is still refused as too deep. */
const MAX_LEVELS = 40;

/** Any client can send JSON that is too deep to serialise again, which would fail the run's every task. */
export function shallow(value: unknown, levels = MAX_LEVELS): unknown {
  if (!value || typeof value !== 'object') return value;
  if (!levels) return null;
  if (Array.isArray(value)) return value.map((item) => shallow(item, levels - 1));
  return Object.fromEntries(Object.entries(value).map(([name, item]) => [name, shallow(item, levels - 1)]));
}
