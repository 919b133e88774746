import { z } from 'zod';

export const SECOND = 1000;
export const MINUTE = 60 * SECOND;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;

const UNITS: Record<string, number> = { d: DAY, h: HOUR, m: MINUTE, s: SECOND, ms: 1 };
/** Keeps every sum of a time and a duration a valid date. */
const MAX_DURATION_MS = 36_500 * DAY;

/** Milliseconds in `500ms`, `1.5s` or `1h30m`. A bare number is refused, since its unit would be a guess. */
export function parseDuration(text: string): number | undefined {
  const parts = [...text.trim().matchAll(/(\d{1,15}(?:\.\d{1,9})?) ?(ms|[smhd]) ?/gy)];
  if (!parts.length || parts.map(([whole]) => whole).join('') !== text.trim()) return undefined;
  const total = parts.reduce((sum, [, amount, unit = '']) => sum + Number(amount) * (UNITS[unit] ?? 0), 0);
  return total <= MAX_DURATION_MS ? Math.round(total) : undefined;
}

/** In the largest unit that is exact, as the config would spell it. */
export function formatDuration(ms: number): string {
  const [unit, size] = Object.entries(UNITS).find(([, size]) => ms >= size && ms % size === 0) ?? ['ms', 1];
  return `${ms / size}${unit}`;
}

const ADVICE = 'must be a duration with its unit, such as 500ms, 30s, 5m, 24h or 30d';

/** Text in, milliseconds out. */
export const duration = z
  .string({ error: (issue) => (issue.input === undefined ? undefined : ADVICE) })
  .transform((text, context) => {
    const ms = parseDuration(text);
    if (ms === undefined) context.addIssue({ code: 'custom', message: ADVICE });
    return ms ?? z.NEVER;
  });

export const positiveDuration = duration.refine((ms) => ms > 0, 'must be longer than zero');
