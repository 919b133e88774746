import { InvalidInputError } from './problems';

/** 25 MB: the most that common mail relays take, and small enough to hold in memory for each send. */
export const MAX_UPLOAD_BYTES = 25 * 1024 * 1024;
/** Readers look for the header in the first 1,024 bytes of a PDF, and for the trailer in the last. */
const MARKER_RANGE_BYTES = 1024;

const refuse = (message: string): never => {
  throw new InvalidInputError('upload', [{ field: 'document', message }]);
};

export function checkUploadSize(bytes: number): void {
  if (bytes > MAX_UPLOAD_BYTES) refuse('is larger than the limit of 25 MB; compress or split the PDF');
}

export function checkUpload(content: Uint8Array): void {
  checkUploadSize(content.length);
  const bytes = Buffer.from(content.buffer, content.byteOffset, content.length);
  if (!bytes.subarray(0, MARKER_RANGE_BYTES).includes('%PDF-')) refuse('is not a PDF; export it as one');
  const end = bytes.findLastIndex((byte) => byte !== 0) + 1;
  if (!bytes.subarray(Math.max(0, end - MARKER_RANGE_BYTES), end).includes('%%EOF')) {
    refuse('is a PDF that was cut short; copy or export it again');
  }
}
