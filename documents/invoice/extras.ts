// What the renderer works out for an invoice before it is set. templates/_library/invoice.typ hands it to a Typst template.
import { friendlyFormatIBAN } from 'ibantools';
import { z } from 'zod';
import { XML } from '../../protocol/media-types';
import type { Rendered } from '../documents';
import { readJson, type TemplateFiles } from '../folder';
import { imageBytes } from '../images';
import { formatCii } from './cii';
import { isFrench, listFrenchNotices } from './france';
import { type Format, invoiceSchema, type Labels, readFormat, UNIT_SYMBOLS } from './model';
import { describePayment } from './payment';
import { drawPaymentCode } from './payment-code';
import { stateInvoice } from './statement';
import { computeTotals, findInvoice, type Totals } from './totals';
import { formatUbl } from './ubl';

export interface Extras {
  format?: Format;
  xml?: string;
  /** The template reads it as `/z29c/invoice.json`. */
  about: { totals: Totals; paymentCode?: string; [name: string]: unknown };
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

export function computeExtras(
  schema: Record<string, unknown>,
  data: unknown,
  template: TemplateFiles,
): Extras | undefined {
  const given = findInvoice(schema, data);
  const totals = computeTotals(given);
  if (!given || !totals) return undefined;
  const invoice = invoiceSchema.safeParse(given).data;
  const format = readFormat(given);
  const words = readLabels(template, given);
  const payment = invoice && describePayment(invoice, totals.due, words);
  const statement = invoice && format && stateInvoice(invoice, format, totals, words);
  const xml = statement && (format === 'peppol' ? formatUbl : formatCii)(statement);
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
    paymentCode: invoice && drawPaymentCode(invoice, totals.due),
    hasLogo: Boolean(logo),
  };
  return { format, xml, about, logo };
}

/** An invoice that is XML goes with the template's PDF, for people to read. */
export const inFormat = (pdf: Rendered, xml: string | undefined): Rendered =>
  xml ? { ...pdf, bytes: Buffer.from(xml), mediaType: XML, readable: pdf.bytes } : pdf;
