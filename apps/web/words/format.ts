import { z } from 'zod';
import { DAY, HOUR, MINUTE, SECOND } from '../../../protocol/duration';

const UNITS = [
  ['day', DAY],
  ['hour', HOUR],
  ['minute', MINUTE],
  ['second', SECOND],
] as const;

/** The words are English. The browser's own kind of English settles the order of day and month. */
const LOCALE = navigator.languages.find((tag) => /^en(-[A-Z]{2})?$/.test(tag)) ?? 'en-GB';
const exact = new Intl.DateTimeFormat(LOCALE, { dateStyle: 'medium', timeStyle: 'medium' });
const relative = new Intl.RelativeTimeFormat(LOCALE);

export const exactTime = (at: string): string => exact.format(new Date(at));

const calendar = new Intl.DateTimeFormat(LOCALE, { dateStyle: 'medium', timeZone: 'UTC' });

/** A day such as 2026-12-01 is the same in every zone. A document's date may be any other text, which stays. */
export const day = (text: string): string =>
  z.iso.date().safeParse(text).success ? calendar.format(new Date(text)) : text;

/** Intl reads a decimal string exactly, where a number would lose digits. What it cannot show stays as it is. */
export function money(amount: string, currency = ''): string {
  const decimal = /^-?\d+(?:\.(\d{1,20}))?$/.exec(amount);
  if (!decimal) return `${amount} ${currency}`.trim();
  const isCode = /^[a-z]{3}$/i.test(currency);
  const style: Intl.NumberFormatOptions = isCode ? { style: 'currency', currency } : {};
  const usual = new Intl.NumberFormat(LOCALE, style).resolvedOptions().minimumFractionDigits ?? 0;
  const minimumFractionDigits = Math.max(usual, decimal[1]?.length ?? 0);
  const text = new Intl.NumberFormat(LOCALE, { ...style, minimumFractionDigits }).format(
    amount as `${number}`,
  );
  return isCode ? text : `${text} ${currency}`.trim();
}

export function relativeTime(at: string, now: number): string {
  const ms = Date.parse(at) - now;
  const [unit, size] = UNITS.find(([, size]) => Math.abs(ms) >= size) ?? ['second', SECOND];
  if (unit === 'second') return ms > SECOND ? 'in under a minute' : 'just now';
  return relative.format(Math.round(ms / size), unit);
}

export const number = (value: number): string => value.toLocaleString(LOCALE, { maximumFractionDigits: 1 });

export const counted = (count: number, noun: string, plural = `${noun}s`): string =>
  `${number(count)} ${count === 1 ? noun : plural}`;

/** In the largest unit that it fills twice, so that a day is "24 hours". */
export function span(ms: number): string {
  if (ms < SECOND) return `${Math.round(ms)} ms`;
  const [unit, size] = UNITS.find(([, size]) => ms >= 2 * size) ?? ['second', SECOND];
  return counted(ms / size, unit);
}

export const size = (bytes: number): string =>
  bytes < 2 ** 20 ? `${Math.ceil(bytes / 2 ** 10)} KB` : `${number(bytes / 2 ** 20)} MB`;

export const capitalised = (text: string): string => text.charAt(0).toUpperCase() + text.slice(1);

/** `dueDate` and `due_date` become "Due date". */
export const humanised = (name: string): string =>
  capitalised(name.replace(/(?<=[a-z])(?=[A-Z])|[_-]+/g, ' ').toLowerCase());

export const plainText = (value: unknown): string =>
  [value]
    .flat()
    .map((item) => (typeof item === 'string' ? item : JSON.stringify(item)))
    .join(', ');
