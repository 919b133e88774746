import { readFileSync } from 'node:fs';
import { UPLOAD_TEMPLATE } from '../protocol/files';
import { digestOfBytes, digestOfJson } from '../protocol/identity';
import { compileSchema, type DataSchema } from './data-schema';
import type { TemplateInfo } from './documents';
import {
  decodeFile,
  type FoundFile,
  isFont,
  joinStamps,
  lineAt,
  readJson,
  SetupError,
  type TemplateFiles,
} from './folder';
import { readFormat } from './invoice/model';
import { checkInvoice } from './invoice/rules/rules';
import { findInvoice } from './invoice/totals';
import { readTitles } from './titles';

/** A template folder as it was at one moment. Typst and HTML render from these bytes, so its digest is true of the result. */
export interface Template extends TemplateInfo, TemplateFiles, DataSchema {
  messages: string[];
  path: string;
  /** Differs after any edit, even one that is undone. */
  stamp: string;
  main: MainFile;
  fonts: FoundFile[];
}

export const MAIN_FILES = ['main.typ', 'main.html', 'main.js'] as const;
export type MainFile = (typeof MAIN_FILES)[number];
export const REQUIRED_FILES = ['schema.json', 'sample.json'];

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

const NEEDS_TYPST = {
  field: 'document.data.format',
  message: 'cannot be factur-x, since only a Typst template makes a PDF/A; use another format or template',
};

function withInvoiceRules(
  main: MainFile,
  schema: Record<string, unknown>,
  check: Template['check'],
): Template['check'] {
  return (data) => {
    const found = check(data);
    const invoice = found.problems.length ? undefined : findInvoice(schema, data);
    if (!invoice) return found;
    if (main !== 'main.typ' && readFormat(invoice) === 'factur-x')
      return { problems: [NEEDS_TYPST], warnings: [] };
    const { problems, refusals } = checkInvoice(invoice);
    if (problems.length) return { problems, warnings: [] };
    return { ...found, refusals: [...(found.refusals ?? []), ...refusals] };
  };
}

function findMain(name: string, found: FoundFile[]): MainFile {
  const has = (wanted: string): boolean => found.some((file) => file.name === wanted);
  const [main, ...others] = MAIN_FILES.filter(has);
  const missing = [...(main ? [] : ['a main file']), ...REQUIRED_FILES.filter((file) => !has(file))];
  if (!main || missing.length)
    throw new SetupError(
      `${name} lacks ${missing.join(' and ')}; a template has ${REQUIRED_FILES.join(', ')} and one of ${MAIN_FILES.join(', ')}`,
    );
  if (others.length) throw new SetupError(`${name} has ${[main, ...others].join(' and ')}; keep one`);
  return main;
}

export function readTemplate(name: string, path: string, found: FoundFile[]): Template {
  // That one holds only messages, and is never rendered.
  const main = name === UPLOAD_TEMPLATE ? 'main.typ' : findMain(name, found);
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
  const fonts = found.filter(isFont);
  const check = withInvoiceRules(main, schema, compiled.check);
  const messages = [...new Set(Object.keys(files).flatMap((file) => MESSAGE_FILE.exec(file)?.[1] ?? []))];
  const titles = readTitles(files['labels.json'], schema);
  return {
    name,
    digest,
    schema,
    sample,
    messages,
    titles,
    path,
    stamp: joinStamps(found),
    main,
    files,
    fonts,
    ...compiled,
    check,
  };
}
