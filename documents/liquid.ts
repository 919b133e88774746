// The variables and filters that messages and HTML templates share. docs/guides/mail.md lists them.
import { type Context, Liquid, LiquidError, type LiquidOptions } from 'liquidjs';
import { z } from 'zod';
import { describeProblems, parseInput, problemsOf } from '../protocol/problems';
import { DECIMAL } from './data-schema';
import { readJson, SetupError, type TemplateFiles } from './folder';
import { formatDate, formatMoney, formatNumber, formatPercent } from './formats';
import { invoiceSchema } from './invoice/model';
import { describePayment } from './invoice/payment';
import { computeTotals, findInvoice } from './invoice/totals';
import { type LocaleFormats, localeFormats } from './locales';

/** By locale, and then by name. */
const wordsSchema = z.record(z.string(), z.record(z.string(), z.string()));
type Words = z.output<typeof wordsSchema>;

export interface Wording {
  words: Words;
  labels: Words;
}

/** What filters know of the text that they are in. */
interface Reader {
  formats: LocaleFormats;
  currency: unknown;
  words: Record<string, string>;
}
const READER = 'z29c reader';

/** The value goes unquoted, since these messages reach Temporal and the logs. */
function matching(pattern: RegExp, value: unknown, wanted: string): string {
  if (!pattern.test(String(value))) throw new Error(`this filter needs ${wanted}`);
  return String(value);
}
const decimal = (value: unknown): string => matching(DECIMAL, value, 'a decimal such as 1234.50');

const FILTERS: Record<string, (reader: Reader, value: unknown, ...options: unknown[]) => string> = {
  number: ({ formats }, value) => formatNumber(decimal(value), formats),
  percent: ({ formats }, value) => formatPercent(decimal(value), formats),
  money: ({ formats, currency }, value, other = currency) =>
    formatMoney(decimal(value), matching(/^[A-Z]{3}$/, other, 'a currency, as in money: "EUR"'), formats),
  date: ({ formats }, value) =>
    formatDate(matching(/^\d{4}-\d\d-\d\d$/, value, 'a date such as 2026-12-01'), formats),
  t({ words }, key, ...options) {
    const values = new Map(options as [string, unknown][]);
    if (!Object.hasOwn(words, String(key))) throw new Error('words.json does not have this word');
    return String(words[String(key)]).replace(/\{(\w+)\}/g, (_, name: string) => {
      if (!values.has(name)) throw new Error(`this word needs ${name}`);
      return String(values.get(name));
    });
  },
};

/** It reads no file: `templates` has every source by its name. */
export function createEngine(templates: Record<string, string>, options: LiquidOptions = {}): Liquid {
  const engine = new Liquid({
    templates: Object.assign(Object.create(null), templates),
    cache: true,
    strictFilters: true,
    // A misspelt name must stop the text, not leave a gap in it.
    strictVariables: true,
    lenientIf: true,
    ...options,
  });
  for (const [name, filter] of Object.entries(FILTERS)) {
    engine.registerFilter(name, function (this: { context: Context }, value: unknown, ...rest: unknown[]) {
      return filter((this.context.globals as Record<string, Reader>)[READER] as Reader, value, ...rest);
    });
  }
  return engine;
}

export function createHtmlEngine(templates: Record<string, string>, options: LiquidOptions = {}): Liquid {
  const engine = createEngine(templates, { ...options, outputEscape: 'escape' });
  // These two write without escaping.
  for (const tag of ['echo', 'cycle']) delete engine.tags[tag];
  return engine;
}

function readWords(template: TemplateFiles, file: string): Words {
  const content = readJson(template, file);
  const problems = problemsOf(() => parseInput('words', wordsSchema, content));
  if (problems.length) throw new SetupError(`${template.name}/${file}: ${describeProblems(problems)}`);
  return content as Words;
}

export const readWording = (template: TemplateFiles): Wording => ({
  words: readWords(template, 'messages/words.json'),
  labels: readWords(template, 'labels.json'),
});

/** `de-CH` gives `de-CH` and `de`. */
export const listTags = (locale: string): string[] =>
  locale.split('-').map((_, dropped, parts) => parts.slice(0, parts.length - dropped).join('-'));

/** English fills in what a language lacks, as on the built-in invoice. */
const inLocale = (table: Words, tags: string[]): Record<string, string> =>
  Object.assign(
    {},
    ...['en', ...tags.toReversed()].map((tag) => (Object.hasOwn(table, tag) ? table[tag] : {})),
  );

export interface Variables {
  locale: string;
  [name: string]: unknown;
}

/** `data` has its defaults, and its rates have no sign. */
export function computeVariables(
  schema: Record<string, unknown>,
  { words, labels }: Wording,
  data: Record<string, unknown>,
): Variables {
  const formats = localeFormats(String(data.locale)) ?? (localeFormats('en') as LocaleFormats);
  const tags = listTags(formats.tag);
  const given = findInvoice(schema, data);
  const [invoice, totals] = [invoiceSchema.safeParse(given).data, computeTotals(given)];
  const ownLabels = { ...inLocale(labels, tags), ...(typeof data.labels === 'object' && data.labels) };
  return {
    data,
    totals,
    payment: invoice && totals && describePayment(invoice, totals.due, ownLabels),
    labels: ownLabels,
    locale: formats.tag,
    dir: formats.rtl ? 'rtl' : 'ltr',
    [READER]: { formats, currency: data.currency, words: inLocale(words, tags) } satisfies Reader,
  };
}

/** Throws a `SetupError` that names the file, after `where`, and the line. */
export function fill(engine: Liquid, where: string, file: string, globals: Variables): string {
  try {
    return String(engine.renderFileSync(file, {}, { globals }));
  } catch (error) {
    if (!LiquidError.is(error)) throw error;
    const [cause] = error.message.split(/, (?:file|line):/);
    throw new SetupError(`${where}${error.token.file ?? file}:${error.token.getPosition()[0]}: ${cause}`);
  }
}
