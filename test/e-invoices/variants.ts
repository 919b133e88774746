import { Catalogue } from '../../documents/catalogue';
import { computeExtras } from '../../documents/invoice/extras';
import { goldenData } from './golden';

/** The golden invoice with `changes`, in which `undefined` removes a field. A party's changes lie over its fields. */
export function invoiceWith({ seller, customer, ...changes }: any = {}) {
  const data = goldenData('invoice');
  const parties = { seller: { ...data.seller, ...seller }, customer: { ...data.customer, ...customer } };
  return JSON.parse(JSON.stringify({ ...data, ...parties, ...changes }));
}

const template = new Catalogue().find('invoice').template!;

/** The XML that the renderer would put into the document. */
export const xmlFor = (data): string =>
  computeExtras(template.schema, template.withPlainRates(data), template)!.xml!;

export function isTaken(data): boolean {
  const { problems, refusals = [] } = template.check(data);
  return !problems.length && !refusals.length;
}

/** What stops a new command, by field. It throws if the data would also stop one that an earlier release accepted. */
export function refusalsOf(data): Record<string, string> {
  const { problems, refusals = [] } = template.check(data);
  if (problems.length) throw new Error(JSON.stringify(problems));
  return Object.fromEntries(
    refusals.map(({ field, message }) => [field.replace('document.data.', ''), message]),
  );
}
