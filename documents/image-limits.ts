// What an image may ask of the renderer. A few kilobytes can describe a billion pixels, or overflow its stack.
import sax from 'sax';
import { imageBytes } from './images';

/** A page of A4 at 600 dpi has 35 million. */
const MAX_PIXELS = 40_000_000;
/** Drawing programs nest a few dozen groups. The renderer's stack holds some thousands. */
const MAX_DEPTH = 200;
/** Ten times what fits into the largest file when nothing is used twice. */
const MAX_ELEMENTS = 100_000;
/** Illustrator declares entities for its namespaces and styles. */
const MAX_ENTITY_CHARACTERS = 500;

class Excess extends Error {}

const TOO_DEEP = `is an SVG whose elements lie more than ${MAX_DEPTH} deep, counting what they refer to; export it again, or as a PNG`;

/** Any marker from C0 to CF begins a frame, but for these three. */
const NOT_FRAMES = [0xc4, 0xc8, 0xcc];

function countJpegPixels(bytes: Buffer): number {
  for (let at = 2; at + 9 <= bytes.length; ) {
    const marker = bytes.readUInt8(at + 1);
    if (bytes[at] !== 0xff || marker === 0xff) at++;
    else if (marker >> 4 !== 0xc || NOT_FRAMES.includes(marker)) at += 2 + bytes.readUInt16BE(at + 2);
    else return bytes.readUInt16BE(at + 5) * bytes.readUInt16BE(at + 7);
  }
  return 0;
}

const countPngPixels = (bytes: Buffer): number =>
  bytes.length < 24 ? 0 : bytes.readUInt32BE(16) * bytes.readUInt32BE(20);

interface Element {
  children: Element[];
  /** The IDs of what it draws as a part of itself. */
  references: string[];
  image?: string;
}

function parseSvg(text: string): { root: Element; byId: Map<string, Element> } {
  const root: Element = { children: [], references: [] };
  const [open, byId] = [[root], new Map<string, Element>()];
  const parser = sax.parser(true);
  parser.onerror = () => {
    throw new Excess(`is not well-formed SVG, at line ${parser.line + 1}; export it again`);
  };
  parser.ondoctype = (doctype) => {
    for (const [, name = '', quoted = ''] of doctype.matchAll(/<!ENTITY\s+(\S+)\s+("[^"]*"|'[^']*')/g)) {
      if (/[<&]/.test(quoted) || quoted.length > MAX_ENTITY_CHARACTERS)
        throw new Excess('is an SVG with an entity that is long or holds markup; export it as plain SVG');
      parser.ENTITIES[name] = quoted.slice(1, -1);
    }
  };
  parser.onopentag = ({ name, attributes }) => {
    if (open.length > MAX_DEPTH) throw new Excess(TOO_DEEP);
    const element: Element = { children: [], references: [] };
    for (const [attribute, value] of Object.entries(attributes as Record<string, string>)) {
      if (attribute === 'id' && !byId.has(value)) byId.set(value, element);
      for (const [, id = ''] of value.matchAll(/url\(["']?#([^"'()]+)/g)) element.references.push(id);
      if (!/(^|:)href$/.test(attribute) || name === 'a') continue;
      const target = value.replace(/\s/g, '');
      if (target.startsWith('#')) element.references.push(target.slice(1));
      else if (/^data:/i.test(target)) element.image = target.replace('image/jpg', 'image/jpeg');
    }
    // A gradient has hundreds of them, and may fill a thousand shapes at little cost.
    if (name !== 'stop') open.at(-1)?.children.push(element);
    open.push(element);
  };
  parser.onclosetag = () => void open.pop();
  parser.write(text).close();
  return { root, byId };
}

/** Throws an `Excess`. Images inside an SVG count towards its limits. */
function measure(uri: string, used: { pixels: number; elements: number }, outerDepth: number): void {
  const bytes = imageBytes(uri);
  if (!bytes) throw new Excess('holds an image that is not a PNG, JPEG or SVG in base64; export it as a PNG');
  if (!uri.startsWith('data:image/svg')) {
    used.pixels += uri.startsWith('data:image/png') ? countPngPixels(bytes) : countJpegPixels(bytes);
    if (used.pixels > MAX_PIXELS)
      throw new Excess(`has more than ${MAX_PIXELS / 1e6} million pixels; make it smaller`);
    return;
  }
  const { root, byId } = parseSvg(new TextDecoder().decode(bytes));
  const measured = new Set<Element>();
  function visit(element: Element, depth: number): void {
    if (depth > MAX_DEPTH) throw new Excess(TOO_DEEP);
    if (++used.elements > MAX_ELEMENTS)
      throw new Excess(
        `is an SVG that draws more than ${MAX_ELEMENTS.toLocaleString('en')} elements, counting each use; export it as a PNG`,
      );
    if (element.image && !measured.has(element)) measure(element.image, used, depth);
    measured.add(element);
    for (const child of element.children) visit(child, depth + 1);
    for (const id of element.references) {
      const target = byId.get(id);
      if (target) visit(target, depth + 1);
    }
  }
  visit(root, outerDepth);
}

/** Every row of a batch has the same logo. */
let last: { uri: string; excess?: string } | undefined;

/** Why the renderer should not be given this image. */
export function findImageExcess(uri: string): string | undefined {
  if (last?.uri === uri) return last.excess;
  try {
    measure(uri, { pixels: 0, elements: 0 }, 0);
    last = { uri };
  } catch (error) {
    if (!(error instanceof Excess)) throw error;
    last = { uri, excess: error.message };
  }
  return last.excess;
}
