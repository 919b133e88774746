// People name a period by its first and last day, where they are. The gateway is told the instants.

import { DateTime } from 'luxon';
import { z } from 'zod';

/** Days such as 2026-12-01. */
export interface Period {
  from?: string;
  to?: string;
}

export const isDay = (text: string | undefined): text is string => z.iso.date().safeParse(text).success;

/** With its offset, from which the gateway can name an export after the person's days. */
const findStart = (day: string, days: number): string | undefined =>
  DateTime.fromISO(day).plus({ days }).startOf('day').toISO({ suppressMilliseconds: true }) ?? undefined;

/** What is no day goes as it is, for the gateway to refuse in its own words. */
export const toInstants = ({ from, to }: Period): Period => ({
  from: isDay(from) ? findStart(from, 0) : from,
  to: isDay(to) ? findStart(to, 1) : to,
});

export const toIsoDay = (date: Date): string => DateTime.fromJSDate(date).toISODate() ?? '';

export function monthBefore(now: Date): Required<Period> {
  const [year, month] = [now.getFullYear(), now.getMonth()];
  return { from: toIsoDay(new Date(year, month - 1, 1)), to: toIsoDay(new Date(year, month, 0)) };
}

export const orderError = ({ from, to }: Period): string | undefined =>
  isDay(from) && isDay(to) && to < from ? 'This is before the first day.' : undefined;
