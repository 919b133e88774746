import { readFileSync } from 'node:fs';
import { digestOfBytes, digestOfJson } from '../protocol/identity';
import { compileSchema, type DataSchema } from './data-schema';
import type { TemplateInfo } from './documents';
import {
  decodeFile,
  type FoundFile,
  isFont,
  lineAt,
  readJson,
  SetupError,
  type TemplateFiles,
} from './folder';
import { checkInvoice } from './invoice/rules/rules';
import { findInvoice } from './invoice/totals';
import { readTitles } from './titles';

/** A template folder as it was at one moment. It renders from these bytes, so its digest is true of the result. */
export interface Template extends TemplateInfo, TemplateFiles, DataSchema {
  messages: string[];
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

/** Blanks comments but keeps strings, and every position. */
const withoutComments = (source: string): string =>
  source.replace(/"(?:[^"\\\n]|\\.)*"|(?<!:)\/\/.*|\/\*[\s\S]*?\*\//g, (found) =>
    found.startsWith('"') ? found : found.replace(/./g, ' '),
  );

function refuseForbidden(file: string, source: string): void {
  for (const { pattern, advice } of FORBIDDEN) {
    const found = pattern.exec(withoutComments(source));
    if (found) throw new SetupError(`${file}:${lineAt(source, found.index)}: ${advice}`);
  }
}

function withInvoiceRules(schema: Record<string, unknown>, check: Template['check']): Template['check'] {
  return (data) => {
    const found = check(data);
    const invoice = found.problems.length ? undefined : findInvoice(schema, data);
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
    if (file.endsWith('.typ')) refuseForbidden(`${name}/${file}`, decodeFile(bytes));
  }
  const schema = readJson({ name, files }, 'schema.json') as Record<string, unknown>;
  const sample = readJson({ name, files }, 'sample.json');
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
  const messages = [...new Set(Object.keys(files).flatMap((file) => MESSAGE_FILE.exec(file)?.[1] ?? []))];
  const titles = readTitles(files['labels.json'], schema);
  return { name, digest, schema, sample, messages, titles, files, fonts, ...compiled, check };
}
