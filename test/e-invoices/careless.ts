// Random invoices with fields left out, or taken from another invoice. Each must be refused, or be valid.
import fc from 'fast-check';
import schema from '../../documents/templates/invoice/schema.json';
import { randomInvoices } from './random';

const { exemptionCode, seller, taxCategory } = schema.properties;
/** Values that no random invoice has, by the name of their field. */
const STRAYS = {
  country: ['GR', 'GB', 'US', 'CH', 'XI', 'NL', 'DK', 'BE', 'FR'],
  taxId: ['EL123456783', 'GB123456789', 'CHE123456789MWST', 'NL123456782B01'],
  scheme: [
    ...seller.properties.endpoint.properties.scheme.enum,
    ...seller.properties.registration.properties.scheme.enum,
  ],
  exemptionCode: exemptionCode.enum,
  taxCategory: taxCategory.enum,
  prepaid: ['99999999'],
  dueDate: ['1999-01-01'],
  payment: ['Net 30.\n#SKONTO#TAGE=7#PROZENT=3#', 'Net 30. #SKONTO#TAGE=7#PROZENT=3.00#', ' '],
};

/** Every field, and of each list only the first element. */
const listPaths = (value, path: string[] = []): string[][] =>
  Object.entries(typeof value === 'object' ? value : {})
    .slice(0, Array.isArray(value) ? 1 : undefined)
    .flatMap(([name, child]) => [[...path, name], ...listPaths(child, [...path, name])]);
const valueAt = (data, path: string[]) => path.reduce((node, name) => node?.[name], data);

function change(data, other, [kind, place, choice]: number[]): void {
  const pick = (list, number) => list[number % list.length];
  const [isLeftOut, isStray] = [kind % 4 < 2, kind % 4 === 2];
  const paths = listPaths(isLeftOut ? data : other).filter((path) => !isStray || path.at(-1)! in STRAYS);
  const path = pick(paths, place);
  const [parent, name] = [valueAt(data, path.slice(0, -1)), path.at(-1)];
  if (!parent) return;
  if (isLeftOut) delete parent[name];
  else parent[name] = isStray ? pick(STRAYS[name], choice) : structuredClone(valueAt(other, path));
}

export function carelessInvoices(count: number, seed: number, format: string): any[] {
  const invoices = randomInvoices(count + 1, seed, format);
  const draw = fc.tuple(fc.nat(), fc.nat(), fc.nat());
  const changes = fc.sample(fc.array(draw, { minLength: 1, maxLength: 8 }), {
    numRuns: count,
    seed,
    unbiased: true,
  });
  return changes.map((list, index) => {
    // Few lines, so that the other fields get their share of the changes.
    const data = structuredClone({ ...invoices[index], items: invoices[index].items.slice(0, 2) });
    if (index % 3 === 0) data.seller.taxNumber = '12/345/67890';
    if (index % 9 === 0) data.seller.taxId = undefined;
    for (const each of list) change(data, invoices[index + 1], each);
    return JSON.parse(JSON.stringify(data));
  });
}
