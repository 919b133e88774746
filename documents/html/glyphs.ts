// For a character that no font has, Chromium draws glyph 0, an empty box, and says nothing. Only its PDF shows that.
import { inflateSync } from 'node:zlib';

const STREAM = /\/Length (\d+)>> stream\n/g;
/** Images, font files and colour profiles. */
const NO_DRAWING = /\/Subtype \/Image|\/Length1 |\/N \d/;
/** A variable or coloured font becomes one of these, whose glyphs have one byte each. Others' have two. */
const TYPE_3_FONT = /(\d+) 0 obj\n<<\/Type \/Font\n\/Subtype \/Type3/g;
const TEXT = /\/F(\d+) [\d.]+ Tf|\/ActualText (?:<FEFF(\w*)>|\((.)\))|\bEMC\b|<(\w+)> Tj/g;

function* readDrawings(pdf: Buffer, text: string): Generator<string> {
  for (const { 0: head, 1: length, index } of text.matchAll(STREAM)) {
    const dictionary = text.slice(text.lastIndexOf(' obj\n', index), index);
    if (NO_DRAWING.test(dictionary)) continue;
    const content = pdf.subarray(index + head.length, index + head.length + Number(length));
    yield (dictionary.includes('/FlateDecode') ? inflateSync(content) : content).toString('latin1');
  }
}

/** Nothing if every character was set. Otherwise those of the missing ones that the PDF names. */
export function findUnsetText(pdf: Buffer): string[] | undefined {
  const text = pdf.toString('latin1');
  const narrowFonts = new Set([...text.matchAll(TYPE_3_FONT)].map(([, id]) => id));
  const unset = new Set<string>();
  for (const drawing of readDrawings(pdf, text)) {
    let [isNarrow, meant] = [false, ''];
    for (const [, font, wide = '', plain, glyphs] of drawing.matchAll(TEXT)) {
      if (font) isNarrow = narrowFonts.has(font);
      else if (!glyphs) meant = plain ?? Buffer.from(wide, 'hex').swap16().toString('utf16le');
      else if ((isNarrow ? /^(..)*?00/ : /^(....)*?0000/).test(glyphs)) unset.add(meant);
    }
  }
  return unset.size ? [...unset].filter(Boolean) : undefined;
}
