// A stop is a finding that is probably a slip and may be meant. The form and sheets send nothing until a person
// allows its kind. A service's command is never stopped.
import { z } from 'zod';
import { documentFacts, documentName, markedValues } from './document-facts';
import { name as destinationName } from './fields';
import type { Problem } from './problems';
import { openEnum } from './snapshot';

export const STOP_KINDS = [
  'repeated-number',
  'bounced-address',
  'doubled-line',
  'empty-cell',
  'early-due-date',
] as const;
export type StopKind = (typeof STOP_KINDS)[number];

/** Its message is a sentence that names the document. */
export interface Stop extends Problem {
  kind: StopKind;
}

/** The kinds that a person allows, with commas between them. */
export const allowedSchema = z
  .string()
  .transform((text) => text.split(/[,\s]+/).filter(Boolean))
  .pipe(z.array(z.enum(STOP_KINDS, `must be one of: ${STOP_KINDS.join(', ')}`)));

/** More than any command holds. */
const MAX_ITEMS = 1000;
const text = z.string().max(1000);

/** As much of a document as is compared with earlier deliveries. */
export const outgoingSchema = z.strictObject({
  title: text.optional().describe('What it is, such as `Invoice`.'),
  number: text.optional(),
  destinations: z.array(destinationName).max(MAX_ITEMS),
  addresses: z.array(text).max(MAX_ITEMS).default([]).describe('The recipients of its mails.'),
});
export type Outgoing = z.output<typeof outgoingSchema>;

export const stopsAnswerSchema = z.object({
  stops: z.array(
    z.object({
      kind: openEnum(STOP_KINDS),
      message: z.string(),
      address: z.string().optional(),
      workflowId: z.string().optional().describe('Of the earlier delivery.'),
    }),
  ),
  warning: z.string().optional().describe('What could not be looked at, and stops nothing.'),
});
export type StopsAnswer = z.output<typeof stopsAnswerSchema>;

/** How much of the past a check could see. */
export type Coverage =
  | 'whole'
  | 'behind' // Temporal did not say in time what has only just been recorded
  | 'none' // there is no index, or no config to name one
  | 'unused' // no worker has made the store yet
  | 'unfinished' // the index is being filled, or its rows are being written again
  | 'away';

/** An index that will answer later is worth a stop. Where there is none, a stop at every send would only teach people to tick. */
export const isWorthWaiting = (coverage: Coverage): boolean =>
  coverage === 'unfinished' || coverage === 'away';

/** The kinds that the past could show in this document. */
export const listKindsToCheck = ({ number, addresses }: Outgoing): StopKind[] => [
  ...(number ? (['repeated-number'] as const) : []),
  ...(addresses.length ? (['bounced-address'] as const) : []),
];

/** The fields of a line whose absence changes the amount and is no error. */
export const LINE_FIELDS = ['quantity', 'taxRate'] as const;
export type LineField = (typeof LINE_FIELDS)[number];

type Fields = Record<string, unknown>;
/** `field` is inside the data, and `finding` follows the document's name. */
type Finding = [kind: StopKind, field: string, finding: string];

const ISO_DATE = /^\d{4}-\d\d-\d\d$/;

const fieldsIn = (value: unknown): Fields => (value && typeof value === 'object' ? (value as Fields) : {});
const linesIn = (value: unknown): Fields[] => (Array.isArray(value) ? value.map(fieldsIn) : []);

/** The same for 25, "25" and "25.00". */
const plainValue = (value: unknown): string =>
  typeof value === 'object'
    ? JSON.stringify(value)
    : String(value).replace(/^(-?\d+)\.0+$|^(-?\d+\.\d*[1-9])0+$/, '$1$2');

function findDoubled(list: string, noun: string, lines: Fields[]): Finding[] {
  const seen = new Map<string, number>();
  return lines.flatMap((line, index): Finding[] => {
    const content = JSON.stringify(
      Object.keys(line)
        .sort()
        .map((name) => [name, plainValue(line[name])]),
    );
    const first = seen.get(content) ?? index;
    seen.set(content, first);
    const finding = `has ${noun} ${first + 1} again as ${noun} ${index + 1}, so it is billed twice`;
    return first === index ? [] : [['doubled-line', `${list}[${index}]`, finding]];
  });
}

function findEmpty(list: string, invoice: Fields, filledElsewhere: readonly LineField[]): Finding[] {
  const lines = linesIn(invoice[list]);
  const [wantsQuantity, wantsRate] = LINE_FIELDS.map(
    (name) => filledElsewhere.includes(name) || lines.some((line) => line[name] !== undefined),
  );
  return lines.flatMap((line, index) => {
    const empty = (name: LineField, noun: string, effect: string): Finding => [
      'empty-cell',
      `${list}[${index}].${name}`,
      `has no ${noun} in line ${index + 1}, although other lines have one, so it is billed ${effect}`,
    ];
    const tax = line.taxRate ?? line.taxCategory ?? invoice.taxRate ?? invoice.taxCategory;
    return [
      ...(wantsQuantity && line.quantity === undefined ? [empty('quantity', 'quantity', 'as 1')] : []),
      ...(wantsRate && tax === undefined ? [empty('taxRate', 'tax rate', 'without tax')] : []),
    ];
  });
}

function findEarlyDueDate({ date, dueDate }: Fields): Finding[] {
  const [issued, due] = [String(date), String(dueDate)];
  return ISO_DATE.test(issued) && ISO_DATE.test(due) && due < issued
    ? [['early-due-date', 'dueDate', `is due on ${due}, before its own date, ${issued}`]]
    : [];
}

/**
 * `data` has the subject's defaults in it, and may be invalid. `filledElsewhere` names the fields that the lines of
 * other invoices in the same sheet have.
 */
export function findStops(schema: Fields, data: unknown, filledElsewhere: readonly LineField[] = []): Stop[] {
  const invoice = fieldsIn(data);
  const [, lines] = markedValues(schema, data).find(([role]) => role === 'invoice-lines') ?? [];
  const list = lines ? Object.keys(invoice).find((name) => invoice[name] === lines) : undefined;
  const findings = [
    ...(list ? findDoubled(list, 'line', linesIn(lines)) : []),
    ...(list ? findDoubled('adjustments', 'adjustment', linesIn(invoice.adjustments)) : []),
    ...(list ? findEmpty(list, invoice, filledElsewhere) : []),
    ...findEarlyDueDate(invoice),
  ];
  const name = (findings.length && documentName(documentFacts(schema, data))) || 'The document';
  return findings.map(([kind, field, finding]) => ({
    kind,
    field: `document.data.${field}`,
    message: `${name} ${finding}`,
  }));
}
