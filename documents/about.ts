// The part of an upload's `about` that needs the tables of currencies and locales.
import Decimal from 'decimal.js';
import { ABOUT_JSON_SCHEMA, type About } from '../protocol/about';
import { type DocumentFacts, documentFacts } from '../protocol/document-facts';
import type { Problem } from '../protocol/problems';
import { isCurrency, isLocale, minorUnits } from './locales';

export function checkAbout({ currency, locale }: About = {}): Problem[] {
  const problems: Problem[] = [];
  const refuse = (name: string, message: string): void =>
    void problems.push({ field: `document.about.${name}`, message });
  if (currency && !isCurrency(currency)) refuse('currency', 'must be an ISO 4217 code, such as EUR or USD');
  if (locale && !isLocale(locale)) refuse('locale', 'must be a language tag such as en-GB, de or pt-BR');
  return problems;
}

/** The amount has its currency's places, as a rendered invoice's has. */
export function describeAbout(about: unknown): DocumentFacts {
  const facts = documentFacts(ABOUT_JSON_SCHEMA, about);
  if (!facts.amount) return facts;
  const amount = new Decimal(facts.amount);
  const places = Math.max(minorUnits(facts.currency ?? '') ?? 0, amount.decimalPlaces());
  return { ...facts, amount: amount.toFixed(places) };
}
