// Fills in a template's main.html.
import { isUtf8 } from 'node:buffer';
import type { Liquid } from 'liquidjs';
import { decodeFile, readJson, SetupError, type TemplateFiles } from '../folder';
import { computeExtras } from '../invoice/extras';
import { computeVariables, createHtmlEngine, fill, readWording, type Wording } from '../liquid';

const SOURCE_FILE = /\.(html?|liquid|css|svg)$/i;
const LIQUID = /\{\{[\s\S]*?\}\}|\{%[\s\S]*?%\}/g;
const OUTPUT = /\{%-?\s*raw\b[\s\S]*?\bendraw\b|\{\{([\s\S]*?)(-?\}\})/g;
const STYLE_OR_TAG = /<!--[\s\S]*?-->|(<style\b[\s\S]*?<\/style)|<[a-z](?:"[^"]*"|'[^']*'|[^>"'])*>/gi;
const ATTRIBUTE = /([^\s=]+)\s*=\s*("[^"]*"|'[^']*'|[^\s>]+)/g;

const hex = (character: string): string => character.charCodeAt(0).toString(16);

/** For the places where HTML's usual escapes do not keep a value in its place. */
const ESCAPES = {
  /** What stays cannot end a string or a declaration, and is enough for a colour, a length or a name. */
  in_css: (value: unknown) =>
    String(value ?? '').replace(/[^\w #%.,\u0080-\uffff-]/g, (one) => `\\${hex(one)} `),
  unquoted: (value: unknown) =>
    String(value ?? '').replace(/[^\w\u0080-\uffff]/g, (one) => `&#x${hex(one)};`),
};

interface Span {
  start: number;
  end: number;
  filters: string;
}

function findSpans(source: string): Span[] {
  // Liquid's own quotes and brackets are not HTML's.
  const plain = source.replace(LIQUID, (found) => 'x'.repeat(found.length));
  return [...plain.matchAll(STYLE_OR_TAG)].flatMap(({ 0: found, 1: style, index }) => {
    if (style) return { start: index, end: index + found.length, filters: '| in_css' };
    return [...found.matchAll(ATTRIBUTE)].map(({ 0: whole, 1: name = '', 2: value = '', index: at }) => ({
      start: index + at,
      end: index + at + whole.length,
      filters: (/^style$/i.test(name) ? '| in_css' : '') + (/^["']/.test(value) ? '' : '| unquoted'),
    }));
  });
}

/** A running header is a CSS string, so a name with a quote or a line break must be escaped as CSS there. */
function escapeByPlace(file: string, source: string): string {
  if (!source.includes('{{')) return source;
  const spans = /\.css(\.liquid)?$/i.test(file)
    ? [{ start: 0, end: source.length, filters: '| in_css' }]
    : findSpans(source).filter(({ filters }) => filters);
  return source.replace(OUTPUT, (whole, value: string | undefined, close: string, at: number) => {
    const span = spans.find(({ start, end }) => start <= at && at < end);
    return span && value && !/\|\s*raw\s*$/.test(value) ? `{{${value} ${span.filters} | raw ${close}` : whole;
  });
}

export class Markup {
  /** The template's text files, by their names. */
  readonly sources: Record<string, string>;
  private readonly engine: Liquid;
  private readonly schema: Record<string, unknown>;
  private readonly wording: Wording;

  constructor(private readonly template: TemplateFiles) {
    const texts = Object.entries(template.files).filter(([file]) => SOURCE_FILE.test(file));
    // An SVG or a style sheet may declare another encoding, which the browser follows.
    const [unreadable] = texts.find(([file, bytes]) => !/\.(svg|css)$/i.test(file) && !isUtf8(bytes)) ?? [];
    if (unreadable)
      throw new SetupError(`${template.name}/${unreadable} is not UTF-8; save it in that encoding`);
    this.sources = Object.fromEntries(texts.map(([file, bytes]) => [file, decodeFile(bytes)]));
    this.engine = createHtmlEngine(
      Object.fromEntries(
        Object.entries(this.sources).map(([file, text]) => [file, escapeByPlace(file, text)]),
      ),
    );
    for (const [name, filter] of Object.entries(ESCAPES)) this.engine.registerFilter(name, filter);
    this.schema = readJson(template, 'schema.json') as Record<string, unknown>;
    this.wording = readWording(template);
  }

  /** `xml` is there for an invoice whose format is XML. */
  fill(data: Record<string, unknown>): { html: string; xml?: string } {
    const { xml, about } = computeExtras(this.schema, data, this.template) ?? {};
    const code = about?.paymentCode;
    const paymentCode = code && `data:image/svg+xml;base64,${Buffer.from(code).toString('base64')}`;
    const variables = { ...about, paymentCode, ...computeVariables(this.schema, this.wording, data) };
    return { html: fill(this.engine, `${this.template.name}/`, 'main.html', variables), xml };
  }
}
