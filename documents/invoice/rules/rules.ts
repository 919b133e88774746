// What an invoice requires beyond its schema.
import { type Problem, parseInput, problemsOf } from '../../../protocol/problems';
import { isFrench } from '../france';
import { invoiceSchema, readFormat } from '../model';
import { computeTotals, figuresSchema } from '../totals';
import { collectProblems } from './demand';
import { checkAmendments, checkFigures, checkRates, checkSigns } from './figures';
import { checkFormat, checkFormatDetails } from './formats';
import { checkFrench } from './france';
import { checkPayment } from './payment';
import { checkPeppol } from './peppol';

/**
 * For data that fits its template's schema. With a problem, no document is made. A refusal stops only a new command, so a
 * rule that an earlier release did not have must be a refusal, and no amount may depend on it.
 */
export function checkInvoice(data: Record<string, unknown>): { problems: Problem[]; refusals: Problem[] } {
  const format = readFormat(data);
  const invoice = invoiceSchema.safeParse(data).data;
  const totals = computeTotals(data);
  // Another template's invoice may have other fields, unless it asks for a format.
  if (!invoice && format) {
    const problems = problemsOf(() => parseInput('data', invoiceSchema, data, ['document', 'data']));
    return { problems, refusals: [] };
  }
  const problems = collectProblems((demand) => {
    if (!invoice) return;
    demand(totals || !format, ['currency'], 'must be an ISO 4217 code, such as EUR');
    checkFigures(invoice, demand);
    checkSigns(invoice, totals?.total ?? '0', demand);
    if (format) checkFormat(format, invoice, totals?.due ?? '0', demand);
  });
  const refusals = collectProblems((demand) => {
    const figures = invoice ?? figuresSchema.safeParse(data).data;
    if (figures) checkRates(figures, demand);
    if (!invoice || !totals) return;
    checkAmendments(invoice, totals, demand);
    checkPayment(invoice, totals, demand);
    if (format) checkFormatDetails(format, invoice, totals.due, demand);
    if (format === 'peppol') checkPeppol(invoice, totals.due, demand);
    if (isFrench(invoice, format)) checkFrench(invoice, demand);
  });
  return { problems, refusals };
}

/** Why a new command may not send this message with the invoice, if there is a reason. */
export function messageRefusal(
  invoice: Record<string, unknown> | undefined,
  name: string,
): string | undefined {
  const totals = name === 'reminder' ? computeTotals(invoice) : undefined;
  if (!invoice || !totals) return undefined;
  if (invoice.type === 'credit-note' || Number(totals.due) <= 0)
    return 'is a reminder to pay, but nothing is due on this document; choose another message, such as "default"';
  if (invoice.paymentMeans === 'direct-debit')
    return 'is a reminder to pay, but this invoice is collected by direct debit; if the debit failed, send the invoice again with the paymentMeans "transfer"';
  return undefined;
}
