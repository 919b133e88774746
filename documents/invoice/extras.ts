// What the renderer works out for an invoice before Typst sets it. templates/_library/invoice.typ hands it to the template.
import { friendlyFormatIBAN } from 'ibantools';
import { z } from 'zod';
import { readJson, type TemplateFiles } from '../folder';
import { imageBytes } from '../images';
import { ciiOf } from './cii';
import { isFrench, listFrenchNotices } from './france';
import { type Format, formatOf, invoiceSchema, type Labels, UNIT_SYMBOLS } from './model';
import { describePayment } from './payment';
import { paymentCodeOf } from './payment-code';
import { statementOf } from './statement';
import { invoiceIn, totalsOf } from './totals';
import { ublOf } from './ubl';

export interface Extras {
  format?: Format;
  xml?: string;
  /** The template reads it as `/z29c/invoice.json`. */
  about: object;
  logo?: Uint8Array;
}

const wordsSchema = z.record(z.string(), z.string()).catch({});

/** The words that the XML and the payment's details quote, from the template's `labels.json` if it has one. */
function readLabels(template: TemplateFiles, { locale = 'en', labels }: Record<string, unknown>): Labels {
  const table = Object(readJson(template, 'labels.json'));
  return Object.assign(
    {},
    ...[table.en, table[String(locale).split('-')[0] ?? ''], labels].map((words) => wordsSchema.parse(words)),
  );
}

export function extrasOf(
  schema: Record<string, unknown>,
  data: unknown,
  template: TemplateFiles,
): Extras | undefined {
  const given = invoiceIn(schema, data);
  const totals = totalsOf(given);
  if (!given || !totals) return undefined;
  const invoice = invoiceSchema.safeParse(given).data;
  const format = formatOf(given);
  const words = readLabels(template, given);
  const payment = invoice && describePayment(invoice, totals.due, words);
  const statement = invoice && format && statementOf(invoice, format, totals, words);
  const xml = statement && (format === 'peppol' ? ublOf : ciiOf)(statement);
  const logo = imageBytes(given.logo);
  const about = {
    totals,
    units: invoice?.items.map(
      ({ unit, unitCode }) => unit ?? (unitCode && (UNIT_SYMBOLS[unitCode] ?? unitCode)) ?? '',
    ),
    iban: invoice?.bank && friendlyFormatIBAN(invoice.bank.iban),
    payment,
    notices:
      invoice && payment && isFrench(invoice, format) ? listFrenchNotices(invoice, payment, words) : [],
    paymentCode: invoice && paymentCodeOf(invoice, totals.due),
    hasLogo: Boolean(logo),
  };
  return { format, xml, about, logo };
}
