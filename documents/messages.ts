// A template's mail messages, in Liquid. docs/guides/mail.md describes the files, the variables and the filters.
import type { Liquid } from 'liquidjs';
import { SECOND } from '../protocol/duration';
import type { Message } from '../protocol/files';
import { excerpt } from '../protocol/reasons';
import { decodeFile, SetupError } from './folder';
import {
  computeVariables,
  createEngine,
  createHtmlEngine,
  fill,
  listTags,
  readWording,
  type Wording,
} from './liquid';
import type { Template } from './template';

const FOLDER = 'messages/';
/** A message is composed in the worker's own thread, and is read again at each step of its delivery. */
const LIMITS = { renderLimit: 5 * SECOND, memoryLimit: 50_000_000 };
const MAX_BODY_CHARACTERS = 500_000;
const MAX_SUBJECT_CHARACTERS = 300;

interface Prepared {
  sources: Record<string, string>;
  plain: Liquid;
  html: Liquid;
  wording: Wording;
}
const prepared = new WeakMap<Template, Prepared>();

function prepare(template: Template): Prepared {
  const sources = Object.fromEntries(
    Object.entries(template.files)
      .filter(([file]) => file.startsWith(FOLDER) && file.endsWith('.liquid'))
      .map(([file, bytes]) => [file.slice(FOLDER.length), decodeFile(bytes).replace(/\r\n?/g, '\n')]),
  );
  const made = {
    sources,
    plain: createEngine(sources, LIMITS),
    html: createHtmlEngine(sources, LIMITS),
    wording: readWording(template),
  };
  prepared.set(template, made);
  return made;
}

/** Throws a `SetupError` that names the file and the line. */
export function compose(template: Template, name: string, whole: unknown): Message {
  const names = template.messages;
  if (!names.includes(name)) {
    const others = names.length ? `use one of: ${names.join(', ')}, or ` : '';
    throw new SetupError(`${template.name} has no message "${name}"; ${others}add it under ${FOLDER}`);
  }
  const { sources, plain, html, wording } = prepared.get(template) ?? prepare(template);
  const data = template.withPlainRates(whole ?? {}) as Record<string, unknown>;
  const variables = computeVariables(template.schema, wording, data);
  // All parts come from one locale, or a mail could be half in another language.
  const stem =
    listTags(variables.locale)
      .map((tag) => `${name}.${tag}`)
      .find((each) => ['subject', 'text', 'html'].some((part) => `${each}.${part}.liquid` in sources)) ??
    name;
  const where = `${template.name}/${FOLDER}`;

  function part(kind: string, engine: Liquid): string | undefined {
    const file = `${stem}.${kind}.liquid`;
    if (!(file in sources)) return undefined;
    const text = fill(engine, where, file, variables).trim();
    if (text.length <= MAX_BODY_CHARACTERS) return text || undefined;
    throw new SetupError(
      `${where}${file} makes more than ${MAX_BODY_CHARACTERS} characters; list less in it`,
    );
  }

  const subject = part('subject', plain)?.replace(/[\p{Cc}\u2028\u2029 ]+/gu, ' ');
  const bodies = { text: part('text', plain), html: part('html', html) };
  if (!subject || !(bodies.text || bodies.html))
    throw new SetupError(
      `${where}${stem} needs a subject, and a text or HTML, for the locale ${variables.locale}`,
    );
  return { subject: excerpt(subject, MAX_SUBJECT_CHARACTERS), ...bodies };
}
