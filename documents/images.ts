// An image in a document's data is a data URI, so that the data alone decides the bytes.
import { readFileSync } from 'node:fs';
import { mediaTypeOfName } from '../protocol/media-types';

/** It is in every command, lineage and PDF that has it. */
const MAX_IMAGE_BYTES = 200_000;
const DATA_URI = /^data:image\/(png|jpeg|svg\+xml);base64,([\w+/]+=*)$/;
/** Its beginning and its end, so that a file which was cut short is refused here. */
const SHAPES: Record<string, RegExp[]> = {
  png: [/^\x89PNG/, /IEND/],
  jpeg: [/^\xff\xd8\xff/, /\xff\xd9/],
  'svg+xml': [/<svg\b/, /<\/svg\s*>/],
};

export const IMAGE_ADVICE =
  'must be a whole PNG, JPEG or SVG of at most 200 KB, as a base64 data URI; in the config\'s "defaults" it may be a path such as ./logo.svg';

/** Nothing unless the value is such an image. */
export function imageBytes(value: unknown): Buffer | undefined {
  const [, type = '', base64 = ''] = (typeof value === 'string' && DATA_URI.exec(value)) || [];
  const bytes = Buffer.from(base64, 'base64');
  return bytes.length <= MAX_IMAGE_BYTES && SHAPES[type]?.every((mark) => mark.test(bytes.toString('latin1')))
    ? bytes
    : undefined;
}

export function isCutShort(image: Uint8Array): boolean {
  const text = Buffer.from(image).toString('latin1');
  return [SHAPES.png, SHAPES.jpeg].some(([start, end] = []) => start?.test(text) && !end?.test(text));
}

export const readImage = (path: string): string =>
  `data:${mediaTypeOfName(path)};base64,${readFileSync(path, 'base64')}`;
