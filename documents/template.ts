import { readFileSync } from 'node:fs';
import { digestOfBytes, digestOfJson } from '../protocol/identity';
import { compileSchema, type DataSchema } from './data-schema';
import type { TemplateInfo } from './documents';
import { type FoundFile, isFont, SetupError } from './folder';
import { checkInvoice } from './invoice/rules/rules';
import { invoiceIn } from './invoice/totals';

/** A template folder as it was at one moment. It renders from these bytes, so its digest is true of the result. */
export interface Template extends TemplateInfo, DataSchema {
  files: Record<string, Uint8Array>;
  fonts: string[];
}

export const REQUIRED_FILES = ['main.typ', 'schema.json', 'sample.json'];

/** Fonts aside, the files go to the renderer with every document. */
const MAX_TEMPLATE_MB = 20;

const FORBIDDEN = [
  {
    pattern: /"@[\w-]+\/[\w-]+:\d/,
    advice: "packages are not downloaded; copy the package's files into the template and import them by path",
  },
  {
    pattern: /\bdatetime\s*\.\s*today\b/,
    advice: 'datetime.today would make the document differ from day to day; put the date in the data',
  },
];

/** Such as `messages/reminder.de-CH.html.liquid`. A name that begins with `_` is a part for others to include. */
const MESSAGE_FILE = /^messages\/([A-Za-z0-9][\w-]*)(?:\.[\w-]+)?\.(?:subject|text|html)\.liquid$/;

export const messageNames = (files: Template['files']): string[] => [
  ...new Set(Object.keys(files).flatMap((file) => MESSAGE_FILE.exec(file)?.[1] ?? [])),
];

export const textOf = (bytes: Uint8Array | undefined): string => new TextDecoder().decode(bytes);

/** Blanks comments but keeps strings, and every position. */
const withoutComments = (source: string): string =>
  source.replace(/"(?:[^"\\\n]|\\.)*"|(?<!:)\/\/.*|\/\*[\s\S]*?\*\//g, (found) =>
    found.startsWith('"') ? found : found.replace(/./g, ' '),
  );

const lineAt = (text: string, offset: number): number => text.slice(0, offset).split('\n').length;

function refuseForbidden(file: string, source: string): void {
  for (const { pattern, advice } of FORBIDDEN) {
    const found = pattern.exec(withoutComments(source));
    if (found) throw new SetupError(`${file}:${lineAt(source, found.index)}: ${advice}`);
  }
}

export function parseJson(file: string, text: string): unknown {
  try {
    return JSON.parse(text);
  } catch (error) {
    const [cause, offset] = (error as Error).message.split(/ in JSON at position (\d+)/);
    throw new SetupError(
      `${file}${offset ? `:${lineAt(text, Number(offset))}` : ''}: not valid JSON: ${cause}`,
    );
  }
}

function withInvoiceRules(schema: Record<string, unknown>, check: Template['check']): Template['check'] {
  return (data) => {
    const found = check(data);
    const invoice = found.problems.length ? undefined : invoiceIn(schema, data);
    if (!invoice) return found;
    const { problems, refusals } = checkInvoice(invoice);
    if (problems.length) return { problems, warnings: [] };
    return { ...found, refusals: [...(found.refusals ?? []), ...refusals] };
  };
}

export function readTemplate(name: string, found: FoundFile[]): Template {
  const missing = REQUIRED_FILES.filter((required) => !found.some((file) => file.name === required));
  if (missing.length) {
    throw new SetupError(
      `${name} lacks ${missing.join(' and ')}; a template has ${REQUIRED_FILES.join(', ')}`,
    );
  }
  const sources = found.filter((file) => !isFont(file));
  if (sources.reduce((sum, { size }) => sum + size, 0) > MAX_TEMPLATE_MB * 2 ** 20) {
    throw new SetupError(`${name} is over ${MAX_TEMPLATE_MB} MB without its fonts; use smaller images`);
  }
  const files = Object.fromEntries(sources.map((file) => [file.name, readFileSync(file.path)]));
  for (const [file, bytes] of Object.entries(files)) {
    if (file.endsWith('.typ')) refuseForbidden(`${name}/${file}`, textOf(bytes));
  }
  const schema = parseJson(`${name}/schema.json`, textOf(files['schema.json'])) as Record<string, unknown>;
  const sample = parseJson(`${name}/sample.json`, textOf(files['sample.json']));
  let compiled: DataSchema;
  try {
    compiled = compileSchema(schema);
  } catch (error) {
    throw new SetupError(`${name}/schema.json: not a valid JSON Schema: ${(error as Error).message}`);
  }
  const digest = digestOfJson(
    found.map((file) => [
      file.name.normalize('NFC'),
      digestOfBytes(files[file.name] ?? readFileSync(file.path)),
    ]),
  );
  const fonts = found.filter(isFont).map(({ path }) => path);
  const check = withInvoiceRules(schema, compiled.check);
  return { name, digest, schema, sample, files, fonts, ...compiled, check };
}
