// What tells one document from another. A template's schema marks the fields, with `x-index`.
import { z } from 'zod';

export const documentFactsSchema = z.object({
  title: z.string().optional().describe("What it is, such as `Invoice`, or a letter's own title."),
  number: z.string().optional(),
  customer: z.string().optional(),
  date: z.string().optional().describe("The document's own date, as its data has it."),
  amount: z.string().optional().describe('A decimal with a point.'),
  due: z.string().optional().describe('What is left to pay, if a prepayment or a rounding makes it differ.'),
  currency: z.string().optional(),
  recipients: z.array(z.string()).optional().describe('The first few addresses that it is sent to.'),
});
export type DocumentFacts = z.output<typeof documentFactsSchema>;

export interface Description {
  facts: DocumentFacts;
  /** Further values that a search finds. */
  texts: string[];
}

const MARK = 'x-index';
/** By value, what an enum's values are called. */
const TITLES = 'x-titles';
/** `search` is found but not shown. `invoice-lines` gives the amount, by the built-in invoice's arithmetic. */
const ROLES = [
  'title',
  'number',
  'customer',
  'date',
  'amount',
  'currency',
  'search',
  'invoice-lines',
] as const;
export type Role = (typeof ROLES)[number];

/** In a schema with no mark at all, these top-level fields are taken to mean what they say. */
const USUAL_FIELDS: Record<string, Role> = {
  title: 'title',
  number: 'number',
  customer: 'customer',
  recipient: 'customer',
  date: 'date',
  currency: 'currency',
  reference: 'search',
};

const MAX_CHARACTERS = 200;

type Node = Record<string, unknown>;
const nodeOf = (value: unknown): Node => (value && typeof value === 'object' ? (value as Node) : {});
const own = (node: Node, name: string): unknown => (Object.hasOwn(node, name) ? node[name] : undefined);

/** An older template may use the keyword for something of its own. */
const roleOf = (schema: Node): Role | undefined => ROLES.find((role) => role === schema[MARK]);

type Marked = [Role, unknown][];

function collectMarked(schema: Node, value: unknown, found: Marked): void {
  if (value === undefined) return;
  const role = roleOf(schema);
  if (role) found.push([role, (typeof value === 'string' && own(nodeOf(schema[TITLES]), value)) || value]);
  const { items, properties } = findMarkedParts(schema);
  if (items && Array.isArray(value)) for (const item of value) collectMarked(items, item, found);
  for (const [name, property] of properties) collectMarked(property, own(nodeOf(value), name), found);
}

interface MarkedParts {
  items?: Node;
  properties: [name: string, schema: Node][];
}

/** Each row of a batch is described several times, and few of a schema's fields have marks. */
const markedParts = new WeakMap<Node, MarkedParts>();

function findMarkedParts(schema: Node): MarkedParts {
  let parts = markedParts.get(schema);
  if (!parts) {
    const properties = Object.entries(nodeOf(schema.properties));
    parts = {
      items: [nodeOf(schema.items)].find((items) => schema.items && hasMarks(items)),
      properties: properties.flatMap(([name, each]) =>
        hasMarks(nodeOf(each)) ? [[name, nodeOf(each)] as [string, Node]] : [],
      ),
    };
    markedParts.set(schema, parts);
  }
  return parts;
}

function hasMarks(schema: Node): boolean {
  const { items, properties } = findMarkedParts(schema);
  return roleOf(schema) !== undefined || items !== undefined || properties.length > 0;
}

/** The data's values that the schema marks, in the schema's order. */
export function markedValues(schema: Node, data: unknown): Marked {
  if (!hasMarks(schema))
    return Object.entries(USUAL_FIELDS).map(([name, role]) => [role, own(nodeOf(data), name)]);
  const found: Marked = [];
  collectMarked(schema, data, found);
  return found;
}

/** A party may be an object with a name, or an address of several lines, of which the first names it. */
export function shortText(value: unknown): string | undefined {
  const text = nodeOf(value).name ?? value;
  if (typeof text !== 'string' && typeof text !== 'number') return undefined;
  const [line = ''] = String(text)
    .trim()
    .slice(0, MAX_CHARACTERS)
    .split(/[\n\r]/);
  return line.replace(/[\p{Cc}\p{Cs}]/gu, ' ').trim() || undefined;
}

export const firstText = (values: Marked, wanted: Role): string | undefined =>
  values.map(([role, value]) => role === wanted && shortText(value)).find(Boolean) || undefined;

export function documentFacts(schema: Node, data: unknown): DocumentFacts {
  const values = markedValues(schema, data);
  const first = (wanted: Role): string | undefined => firstText(values, wanted);
  return {
    title: first('title') ?? shortText(schema.title),
    number: first('number'),
    customer: first('customer'),
    date: first('date'),
    amount: first('amount'),
    currency: first('currency'),
  };
}

/** By language, what a template's documents are called, under the names of their labels. */
export const titlesSchema = z.record(z.string(), z.record(z.string(), z.string()));
export type Titles = z.output<typeof titlesSchema>;

/** The facts with the title that the customer reads, such as "Rechnung". `data` has its defaults in it. */
export function inReadersLanguage(facts: DocumentFacts, data: unknown, titles: Titles = {}): DocumentFacts {
  const { locale, labels } = nodeOf(data);
  const [label] = Object.entries(titles.en ?? {}).find(([, title]) => title === facts.title) ?? [];
  if (!label) return facts;
  const tables = [labels, own(titles, String(locale)), own(titles, String(locale).split('-')[0] ?? '')];
  const title = tables.map((words) => shortText(own(nodeOf(words), label))).find(Boolean);
  return { ...facts, title: title ?? facts.title };
}

/** Every title that the schema can give a document. */
export const titlesIn = (schema: Node): unknown[] => [
  schema.title,
  ...Object.values(nodeOf(schema.properties))
    .map(nodeOf)
    .flatMap((field) => (roleOf(field) === 'title' ? Object.values(nodeOf(field[TITLES])) : [])),
];

/** Such as "Invoice 1042". Empty when nothing is known. */
export const documentName = ({ title, number }: DocumentFacts = {}): string =>
  [title, number].filter(Boolean).join(' ');
