// What the rules are written in. No message quotes a value, since problems reach Temporal and the logs.
import { fieldName, type Problem } from '../../../protocol/problems';
import { MAX_PROBLEMS } from '../../data-schema';
import type { Party } from '../model';
import { findTax, type TaxCategory, type Taxed } from '../totals';

export type Path = (string | number)[];
/** Reports a problem unless `holds`. */
export type Demand = (holds: unknown, path: Path, message: string) => void;

/** The first problem of each field. */
export function collectProblems(check: (demand: Demand) => void): Problem[] {
  const problems = new Map<string, Problem>();
  check((holds, path, message) => {
    if (holds || problems.size >= MAX_PROBLEMS) return;
    const field = fieldName(['document', 'data', ...path]);
    if (!problems.has(field)) problems.set(field, { field, message });
  });
  return [...problems.values()];
}

export const ROLES = ['seller', 'customer'] as const;
export const CATEGORY_NAMES: Record<TaxCategory, string> = {
  S: 'the standard rate',
  Z: 'the zero rate',
  E: 'an exemption',
  AE: 'reverse charge',
  K: 'an intra-community supply',
  G: 'an export',
  O: 'what is outside the scope of VAT',
};

type Parts = Taxed & { items: Taxed[]; adjustments?: Taxed[] };

export const listParts = ({ items, adjustments = [] }: Parts): [Path, Taxed][] => [
  ...items.map((item, index): [Path, Taxed] => [['items', index], item]),
  ...adjustments.map((each, index): [Path, Taxed] => [['adjustments', index], each]),
];

export const listCategories = (invoice: Parts): Set<TaxCategory | undefined> =>
  new Set(listParts(invoice).map(([, part]) => findTax(part, invoice).category));

export function checkTown(party: Party | undefined, role: string, demand: Demand, needed: string): void {
  for (const field of ['postcode', 'city'] as const) demand(party?.[field], [role, field], needed);
}

/** A wrong rate is reported where it was given: in its part, or for the whole invoice. */
export function checkAllowedRates(invoice: Parts, rates: string[], demand: Demand, message: string): void {
  for (const [path, part] of listParts(invoice)) {
    const { rate = '0' } = findTax(part, invoice);
    demand(rates.includes(rate), part.taxRate ? [...path, 'taxRate'] : ['taxRate'], message);
  }
}
