// What a sender says about a file that it made itself. Z29C never reads the file, so these stand in for a template's data.
import { z } from 'zod';
import { label } from './fields';

const DECIMAL = /^-?\d{1,15}(\.\d{1,6})?$/;
const AS_DECIMAL =
  'must be a decimal such as "1234.50": a point, no grouping, and at most 15 digits before it';
/** A JSON number with more significant digits than this may not be the number that was written. */
const EXACT_DIGITS = 15;
/** By ISO 4217. Every other currency that is paid in has at most two decimal places. */
const THREE_PLACES = ['BHD', 'IQD', 'JOD', 'KWD', 'LYD', 'OMR', 'TND'];

/** A number is taken as the text that spells it. */
export const textOrNumber = (text: z.ZodType<string, string>): z.ZodType<string, string | number> =>
  z
    .union([z.string(), z.number()], 'must be text')
    .refine(
      (value) => typeof value === 'string' || Number(value.toPrecision(EXACT_DIGITS)) === value,
      'is a number that may have lost digits; round it, and send it as text',
    )
    .transform(String)
    .pipe(text);

function findAmountProblem(amount: string, currency: string): string | undefined {
  const places = THREE_PLACES.includes(currency) ? 3 : 2;
  const [, fraction = ''] = amount.split('.');
  if (fraction.length === 3 && places < 3)
    return `has three digits after its point, which may be a mark of thousands; write 1.250 as "1250" or as "1.25"`;
  if (/[1-9]/.test(fraction.slice(places))) return `has more than ${places} decimal places; round it`;
  return undefined;
}

/** The marks are those of a template's schema, so that sheets, forms and the index read it like one. */
export const aboutSchema = z
  .strictObject({
    title: label.meta({ title: 'Title', 'x-index': 'title', description: 'What it is, such as Invoice.' }),
    number: textOrNumber(label).meta({ title: 'Number', 'x-index': 'number' }),
    customer: label.meta({ title: 'Customer', 'x-index': 'customer' }),
    date: z.iso
      .date('must be a real date written as YYYY-MM-DD, such as 2026-12-01')
      .meta({ title: 'Date', 'x-index': 'date' }),
    amount: textOrNumber(z.string().regex(DECIMAL, AS_DECIMAL)).meta({
      title: 'Amount',
      format: 'decimal',
      'x-places': 2,
      'x-index': 'amount',
    }),
    currency: z
      .string()
      .regex(/^[A-Z]{3}$/, 'must be an ISO 4217 code in capitals, such as EUR or USD')
      .meta({ title: 'Currency', format: 'currency', 'x-index': 'currency' }),
    locale: label.meta({ title: 'Language', format: 'locale', description: 'Of its messages, such as de.' }),
  })
  .partial()
  .superRefine(({ amount, currency }, context) => {
    if (amount === undefined) return;
    if (!currency)
      return context.addIssue({ code: 'custom', path: ['currency'], message: 'is needed with an amount' });
    const message = DECIMAL.test(amount) && findAmountProblem(amount, currency);
    if (message) context.addIssue({ code: 'custom', path: ['amount'], message });
  });
export type About = z.output<typeof aboutSchema>;

export const ABOUT_JSON_SCHEMA: Record<string, unknown> = z.toJSONSchema(aboutSchema, { io: 'input' });
