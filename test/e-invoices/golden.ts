import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { attachmentsOf } from '../support/pdf';

export const FORMATS = ['factur-x', 'xrechnung', 'peppol'];
export const GOLDEN_NAMES = ['invoice', 'credit-note'];

export const goldenFile = (name: string) => join(__dirname, '..', 'fixtures', 'e-invoices', name);
export function goldenData(name: string) {
  const file =
    name === 'invoice'
      ? join(__dirname, '..', '..', 'examples', 'e-invoice.json')
      : goldenFile(`${name}.json`);
  const { format: _, ...data } = JSON.parse(readFileSync(file, 'utf8'));
  return data;
}

/** The XML of each invoice as its recipient gets it: the document itself, or what the PDF holds. */
export async function xmlsOf(documents, format: string, invoices: object[], template = 'invoice') {
  const made: Uint8Array[] = [];
  for (const data of invoices) {
    const result = await documents.render(template, { ...data, format });
    if (result.status !== 'rendered') throw new Error(JSON.stringify({ result, data }));
    made.push(result.bytes);
  }
  return format === 'factur-x'
    ? attachmentsOf(made).map((files) => files['factur-x.xml'])
    : made.map((bytes) => Buffer.from(bytes).toString());
}
