// People name a period by its first and last day, where they are. The gateway is told the instants.
import { z } from 'zod';
import { iso } from '../../../protocol/clock';
import { MINUTE } from '../../../protocol/duration';

/** Days such as 2026-12-01. */
export interface Period {
  from?: string;
  to?: string;
}

export const isDay = (text: string | undefined): text is string => z.iso.date().safeParse(text).success;

/** By the calendar, since a day on which the clocks change has not 24 hours. */
function findStart(day: string, daysLater: number): string {
  const date = new Date(`${day}T12:00`);
  date.setDate(date.getDate() + daysLater);
  date.setHours(0, 0, 0, 0);
  // With its offset, from which the gateway can name an export after the person's days.
  const offsetMs = -date.getTimezoneOffset() * MINUTE;
  const zone = (offsetMs < 0 ? '-' : '+') + iso(Math.abs(offsetMs)).slice(11, 16);
  return iso(date.getTime() + offsetMs).slice(0, 19) + zone;
}

/** What is no day goes as it is, for the gateway to refuse in its own words. */
export const toInstants = ({ from, to }: Period): Period => ({
  from: isDay(from) ? findStart(from, 0) : from,
  to: isDay(to) ? findStart(to, 1) : to,
});

export const toIsoDay = (date: Date): string =>
  new Date(Date.UTC(date.getFullYear(), date.getMonth(), date.getDate())).toISOString().slice(0, 10);

export function monthBefore(now: Date): Required<Period> {
  const [year, month] = [now.getFullYear(), now.getMonth()];
  return { from: toIsoDay(new Date(year, month - 1, 1)), to: toIsoDay(new Date(year, month, 0)) };
}

export const orderError = ({ from, to }: Period): string | undefined =>
  isDay(from) && isDay(to) && to < from ? 'This is before the first day.' : undefined;
