// A template's mail messages, in Liquid. docs/mail.md describes the files, the variables and the filters.
import { type Context, Liquid, LiquidError, type LiquidOptions } from 'liquidjs';
import { z } from 'zod';
import { SECOND } from '../protocol/duration';
import type { Message } from '../protocol/files';
import { describeProblems, parseInput, problemsOf } from '../protocol/problems';
import { excerpt } from '../protocol/reasons';
import { DECIMAL } from './data-schema';
import { decodeFile, readJson, SetupError } from './folder';
import { formatDate, formatMoney, formatNumber, formatPercent } from './formats';
import { invoiceSchema } from './invoice/model';
import { describePayment } from './invoice/payment';
import { computeTotals, findInvoice } from './invoice/totals';
import { type LocaleFormats, localeFormats } from './locales';
import type { Template } from './template';

const FOLDER = 'messages/';
/** A message is composed in the worker's own thread, and is read again at each step of its delivery. */
const LIMITS = { renderLimit: 5 * SECOND, memoryLimit: 50_000_000 };
const MAX_BODY_CHARACTERS = 500_000;
const MAX_SUBJECT_CHARACTERS = 300;

/** By locale, and then by name. */
const wordsSchema = z.record(z.string(), z.record(z.string(), z.string()));
type Words = z.output<typeof wordsSchema>;

/** What filters know of the message that they are in. */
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

function createEngine(templates: Record<string, string>, options: LiquidOptions): Liquid {
  const engine = new Liquid({
    templates,
    cache: true,
    strictFilters: true,
    // A misspelt name must stop the mail, not leave a gap in it.
    strictVariables: true,
    lenientIf: true,
    ...LIMITS,
    ...options,
  });
  for (const [name, filter] of Object.entries(FILTERS)) {
    engine.registerFilter(name, function (this: { context: Context }, value: unknown, ...rest: unknown[]) {
      return filter((this.context.globals as Record<string, Reader>)[READER] as Reader, value, ...rest);
    });
  }
  return engine;
}

interface Prepared {
  sources: Record<string, string>;
  plain: Liquid;
  html: Liquid;
  words: Words;
  labels: Words;
}
const prepared = new WeakMap<Template, Prepared>();

function readWords(template: Template, file: string): Words {
  const content = readJson(template, file);
  const problems = problemsOf(() => parseInput('words', wordsSchema, content));
  if (problems.length) throw new SetupError(`${template.name}/${file}: ${describeProblems(problems)}`);
  return content as Words;
}

function prepare(template: Template): Prepared {
  const sources = Object.fromEntries(
    Object.entries(template.files)
      .filter(([file]) => file.startsWith(FOLDER) && file.endsWith('.liquid'))
      .map(([file, bytes]) => [file.slice(FOLDER.length), decodeFile(bytes).replace(/\r\n?/g, '\n')]),
  );
  const html = createEngine(sources, { outputEscape: 'escape' });
  // These two write without escaping.
  for (const tag of ['echo', 'cycle']) delete html.tags[tag];
  const made = {
    sources,
    plain: createEngine(sources, {}),
    html,
    words: readWords(template, `${FOLDER}words.json`),
    labels: readWords(template, 'labels.json'),
  };
  prepared.set(template, made);
  return made;
}

/** `de-CH` gives `de-CH` and `de`. */
const listTags = (locale: string): string[] =>
  locale.split('-').map((_, dropped, parts) => parts.slice(0, parts.length - dropped).join('-'));

/** English fills in what a language lacks, as on the built-in invoice. */
const inLocale = (table: Words, tags: string[]): Record<string, string> =>
  Object.assign(
    {},
    ...['en', ...tags.toReversed()].map((tag) => (Object.hasOwn(table, tag) ? table[tag] : {})),
  );

/** Throws a `SetupError` that names the file and the line. */
export function compose(template: Template, name: string, whole: unknown): Message {
  const names = template.messages;
  if (!names.includes(name)) {
    const others = names.length ? `use one of: ${names.join(', ')}, or ` : '';
    throw new SetupError(`${template.name} has no message "${name}"; ${others}add it under ${FOLDER}`);
  }
  const { sources, plain, html, words, labels } = prepared.get(template) ?? prepare(template);
  const data = template.withPlainRates(whole ?? {}) as Record<string, unknown>;
  const formats = localeFormats(String(data.locale)) ?? (localeFormats('en') as LocaleFormats);
  const tags = listTags(formats.tag);
  // All parts come from one locale, or a mail could be half in another language.
  const stem =
    tags
      .map((tag) => `${name}.${tag}`)
      .find((each) => ['subject', 'text', 'html'].some((part) => `${each}.${part}.liquid` in sources)) ??
    name;
  const given = findInvoice(template.schema, data);
  const [invoice, totals] = [invoiceSchema.safeParse(given).data, computeTotals(given)];
  const ownLabels = { ...inLocale(labels, tags), ...(typeof data.labels === 'object' && data.labels) };
  const globals = {
    data,
    totals,
    payment: invoice && totals && describePayment(invoice, totals.due, ownLabels),
    labels: ownLabels,
    locale: formats.tag,
    dir: formats.rtl ? 'rtl' : 'ltr',
    [READER]: { formats, currency: data.currency, words: inLocale(words, tags) } satisfies Reader,
  };
  const where = `${template.name}/${FOLDER}`;

  function part(kind: string, engine: Liquid): string | undefined {
    const file = `${stem}.${kind}.liquid`;
    if (!(file in sources)) return undefined;
    try {
      const text = String(engine.renderFileSync(file, {}, { globals })).trim();
      if (text.length <= MAX_BODY_CHARACTERS) return text || undefined;
      throw new SetupError(
        `${where}${file} makes more than ${MAX_BODY_CHARACTERS} characters; list less in it`,
      );
    } catch (error) {
      if (!LiquidError.is(error)) throw error;
      const [cause] = error.message.split(/, (?:file|line):/);
      throw new SetupError(`${where}${error.token.file ?? file}:${error.token.getPosition()[0]}: ${cause}`);
    }
  }

  const subject = part('subject', plain)?.replace(/[\p{Cc}\u2028\u2029 ]+/gu, ' ');
  const bodies = { text: part('text', plain), html: part('html', html) };
  if (!subject || !(bodies.text || bodies.html))
    throw new SetupError(
      `${where}${stem} needs a subject, and a text or HTML, for the locale ${formats.tag}`,
    );
  return { subject: excerpt(subject, MAX_SUBJECT_CHARACTERS), ...bodies };
}
