import { EXTENSIONS, mediaTypeOfName, PDF } from './media-types';
import { InvalidInputError } from './problems';

/**
 * 25 MB: the most that common mail relays take, and small enough to hold in memory for each send. It is the limit
 * for one upload, and for all that one command uploads or copies.
 */
export const MAX_UPLOAD_BYTES = 25 * 1024 * 1024;
/** Readers look for the header in the first 1,024 bytes of a PDF, and for the trailer in the last. */
const MARKER_RANGE_BYTES = 1024;
const PDF_HEADER = '%PDF-';

export const TOO_LARGE_TOGETHER =
  'takes the files past their limit of 25 MB together; compress them, or send some separately';

const refuse = (message: string): never => {
  throw new InvalidInputError('upload', [{ field: 'document', message }]);
};

/** A character for each byte. */
const textOf = (bytes: Uint8Array): string => String.fromCharCode(...bytes);

const beginsAsPdf = (content: Uint8Array): boolean =>
  textOf(content.subarray(0, PDF_HEADER.length)) === PDF_HEADER;

export function checkUploadSize(bytes: number): void {
  if (bytes > MAX_UPLOAD_BYTES) refuse('is larger than the limit of 25 MB; compress or split the file');
}

function checkPdf(content: Uint8Array, otherwise = ''): void {
  if (!textOf(content.subarray(0, MARKER_RANGE_BYTES)).includes(PDF_HEADER))
    refuse(`is not a PDF; export it as one${otherwise}`);
  const end = content.findLastIndex((byte) => byte !== 0) + 1;
  if (!textOf(content.subarray(Math.max(0, end - MARKER_RANGE_BYTES), end)).includes('%%EOF'))
    refuse('is a PDF that was cut short; copy or export it again');
}

/** What can be said of an upload before a command gives it a name. */
export function checkUpload(content: Uint8Array, statedType?: string): void {
  checkUploadSize(content.length);
  if (statedType === PDF || beginsAsPdf(content)) checkPdf(content);
  else if (!content.length) refuse('is empty; export it again');
}

/** The name gives the type, except that a PDF is one under any name. Throws if the two do not agree. */
export function mediaTypeOfUpload(content: Uint8Array, filename: string | undefined): string {
  const named = mediaTypeOfName(filename);
  checkUpload(content, named);
  if (beginsAsPdf(content)) return PDF;
  if (!named) checkPdf(content, `, or end its filename in one of: ${EXTENSIONS.slice(1).join(', ')}`);
  return named ?? PDF;
}
