import { unescape as decodePercent } from 'node:querystring';

/** What stands in the place of a secret. */
export const REDACTED = '[secret]';
/** Shorter values, such as a port, would blank out parts of ordinary messages. */
const MIN_SECRET_CHARACTERS = 6;
/** Enough for a URL in JSON that is quoted in other JSON. */
const ESCAPE_LAYERS = 3;

/** One character, as JSON, a URL or HTML may spell it. */
const ESCAPE =
  /\\u[\da-f]{4}|\\[^u]|%[c-f][\da-f](?:%[89ab][\da-f]){1,3}|%[0-7][\da-f]|&#x[\da-f]{1,4};|&#\d{1,5};|&(?:amp|lt|gt|quot|apos);/gi;
const NAMED_ESCAPES: Record<string, string> = {
  '\\n': '\n',
  '\\r': '\r',
  '\\t': '\t',
  '&amp;': '&',
  '&lt;': '<',
  '&gt;': '>',
  '&quot;': '"',
  '&apos;': "'",
};

function decodeEscape(spelling: string): string {
  if (spelling.startsWith('%')) return decodePercent(spelling);
  const [, hex, decimal] = /^(?:\\u|&#x)(\w+)|^&#(\d+)/i.exec(spelling) ?? [];
  if (hex || decimal) return String.fromCharCode(hex ? Number.parseInt(hex, 16) : Number(decimal));
  return NAMED_ESCAPES[spelling] ?? spelling.slice(1);
}

/** The text less one layer of escapes, and where in the text each of its characters began. */
function unescaped(text: string): { plain: string; origins: number[] } {
  const origins: number[] = [];
  let position = 0;
  const plain = text.replace(ESCAPE, (spelling: string, start: number) => {
    while (position < start) origins.push(position++);
    const character = decodeEscape(spelling);
    origins.push(...Array<number>(character.length).fill(start));
    position += spelling.length;
    return character;
  });
  while (position <= text.length) origins.push(position++);
  return { plain, origins };
}

type Span = [start: number, end: number];

function findSpans(forms: readonly string[], text: string, layers = ESCAPE_LAYERS): Span[] {
  const spans: Span[] = [];
  for (const form of forms) {
    for (let at = text.indexOf(form); at >= 0; at = text.indexOf(form, at + form.length))
      spans.push([at, at + form.length]);
  }
  if (!layers || text.search(ESCAPE) < 0) return spans;
  const { plain, origins } = unescaped(text);
  const deeper = findSpans(forms, plain, layers - 1);
  return spans.concat(deeper.map(([start, end]) => [origins[start] ?? 0, origins[end] ?? text.length]));
}

/** A secret that is a URL, such as a webhook's, is often met without its host or its query. */
function listParts(secret: string): string[] {
  const url = /^https?:/.test(secret) ? URL.parse(secret) : null;
  return url ? [secret, url.pathname] : [secret];
}

const listSpellings = (secret: string): string[] => [
  secret,
  // What looks like an escape in the secret itself is undone along with those around it.
  unescaped(secret).plain,
  secret.replaceAll(' ', '+'),
  Buffer.from(secret).toString('base64').replace(/=+$/, ''),
];

/** Blanks the secrets out of text that will be stored or shown: destinations echo them, often escaped. */
export function redactor(secrets: Iterable<string>): (text: string) => string {
  const isLong = (secret: string): boolean => secret.length >= MIN_SECRET_CHARACTERS;
  const forms = [...new Set([...secrets].flatMap(listParts).filter(isLong).flatMap(listSpellings))].filter(
    isLong,
  );
  return (text) => {
    let result = '';
    let position = 0;
    for (const [start, end] of findSpans(forms, text).sort(([a], [b]) => a - b)) {
      if (start >= position) result += text.slice(position, start) + REDACTED;
      position = Math.max(position, end);
    }
    return result + text.slice(position);
  };
}
