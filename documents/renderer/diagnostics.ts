import { relative, sep } from 'node:path';
import { type Stopped, templateError } from '../documents';
import type { RenderJob } from './messages';

export interface Diagnostic {
  message: string;
  path: string;
  range: { start: { line: number; character: number } } | null;
  /** 1 for an error and 2 for a warning. The calls that led to one follow it, with a higher number. */
  severity: number;
}

/** These messages are kept in a workflow's history. */
const MAX_CAUSE_LENGTH = 400;
/** Enough to tell the script, and too few to spell out a text. */
const MAX_CHARACTERS_NAMED = 3;
/** Shorter values are as likely to be part of Typst's own words. */
const MIN_HIDDEN_LENGTH = 3;

/** Errors may quote values, and a document's data must stay out of Temporal and the logs. */
export function withoutData(message: string, data: string): string {
  const values = new Set<string>();
  JSON.parse(data, (_, value) => {
    if (typeof value === 'string' || typeof value === 'number') {
      values.add(String(value)).add(JSON.stringify(String(value)).slice(1, -1));
    }
    return value;
  });
  return [...values]
    .filter((value) => value.length >= MIN_HIDDEN_LENGTH && message.includes(value))
    .sort((a, b) => b.length - a.length)
    .reduce((text, value) => text.replaceAll(value, '…'), message)
    .slice(0, MAX_CAUSE_LENGTH);
}

/** The first diagnostic, at the innermost place that lies in the template's own files. */
export function compileFailure(
  job: RenderJob,
  root: string,
  diagnostics: Diagnostic[],
  remedy = '',
): Stopped {
  const next = diagnostics.findIndex(({ severity }, index) => index > 0 && severity <= 2);
  const place = diagnostics
    .slice(0, next < 0 ? undefined : next)
    .map(({ path, range }) => ({ file: relative(root, path).replaceAll(sep, '/'), start: range?.start }))
    .find(({ file, start }) => start && Object.hasOwn(job.files, file));
  const where = place?.start ? `/${place.file}:${place.start.line + 1}:${place.start.character + 1}` : '';
  const cause = (diagnostics[0]?.message ?? 'Typst gave no reason')
    .replaceAll(root + sep, '')
    .replace(/, hints: cannot read file outside.*/, "; keep the file in the template's folder")
    .replace(', hints: ', '; ');
  return templateError(`${job.name}${where}: ${withoutData(cause, job.data)}${remedy}`);
}

/** Undoes Rust's debug quoting, which is how the PDF exporter's errors arrive. */
const unquote = (text: string): string =>
  text.replace(/\\u\{(\w+)\}|\\(.)/g, (_, hex, character) =>
    hex ? String.fromCodePoint(parseInt(hex, 16)) : character === '0' ? '\0' : character,
  );

/** Text that has no glyph, or that PDF/A forbids. */
const UNSET_TEXT = /(?:the text|disallowed codepoint) `"(.*?)"`(?: could not be displayed|$)/s;
const UNPRINTABLE = /[\p{Cc}\p{Cn}\p{Cs}]/u;

function describeCluster(cluster: string): string {
  const codes = [...cluster].map(
    (one) => `U+${one.codePointAt(0)?.toString(16).toUpperCase().padStart(4, '0')}`,
  );
  return UNPRINTABLE.test(cluster) ? codes.join(' ') : `"${cluster}" (${codes.join(' ')})`;
}

const parseCauses = (error: string): string[] =>
  [...error.matchAll(/message: "((?:[^"\\]|\\.)*)"/g)].map(([, text = '']) => unquote(text));

/** The clusters of characters that an export could not set. */
export function unsetText(error: string): string[] {
  const quoted = parseCauses(error).map((cause) => UNSET_TEXT.exec(cause)?.[1]);
  return [...new Set(quoted.flatMap((text) => (text === undefined ? [] : unquote(text))))];
}

export function exportFailure(job: RenderJob, error: string): Stopped {
  const missing = unsetText(error);
  if (!missing.length) {
    return templateError(
      `${job.name}: cannot be written as PDF/A: ${withoutData(parseCauses(error)[0] ?? error, job.data)}`,
    );
  }
  return missingGlyphs(missing);
}

export function missingGlyphs(missing: string[]): Stopped {
  const unprintable = missing.find((cluster) => UNPRINTABLE.test(cluster));
  const more = missing.length - MAX_CHARACTERS_NAMED;
  const names =
    missing.slice(0, MAX_CHARACTERS_NAMED).map(describeCluster).join(', ') +
    (more > 0 ? ` and ${more} more` : '');
  const message = unprintable
    ? `no font can print the character ${describeCluster(unprintable)}; remove it from the data and send the document under a new key`
    : `no font has ${names || 'one of its characters'}; add a font that does to "fonts" in the config, as "Other scripts" in docs/guides/templates.md shows`;
  return { status: 'stopped', cause: 'missing-glyph', message };
}
