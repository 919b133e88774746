// A file that a service has in memory. The command that is recorded names it by its digest.
import { isAnyArrayBuffer, isUint8Array } from 'node:util/types';
import { type FileSource, fieldOfFile, type LocalFiles, MAX_ATTACHMENTS } from '../protocol/files';
import { digestOfBytes } from '../protocol/identity';
import { InvalidInputError, problemsOf } from '../protocol/problems';
import { MAX_UPLOAD_BYTES, mediaTypeOfUpload, TOO_LARGE_TOGETHER } from '../protocol/upload';
import type { Submission as Uploaded } from './submit';

export type Bytes = Uint8Array | ArrayBuffer;

/** `bytes` is a file to upload, in place of its `upload`. */
export type Submission = Omit<Uploaded, 'document' | 'attachments'> & {
  document: Uploaded['document'] & { bytes?: Bytes };
  attachments?: (NonNullable<Uploaded['attachments']>[number] & { bytes?: Bytes })[];
};

export const NEEDS_STORE =
  'needs a way to the store; give the client its "gateway" or "config" option, since Temporal carries no files';

/** A copy, since the caller may reuse its buffer while a try is repeated. Nothing for anything else. */
export function copyBytes(given: unknown): Uint8Array | undefined {
  if (isAnyArrayBuffer(given)) return new Uint8Array(given).slice();
  return isUint8Array(given) ? new Uint8Array(given) : undefined;
}

export const NOT_BYTES = 'must be a Buffer, a Uint8Array or an ArrayBuffer; read the whole file first';

/** The submission with an `upload` for each `bytes`, and those files. The rest of it may still be anything. */
export function takeBytes(
  submission: Submission,
  canUpload: boolean,
): { submission: Uploaded; files: LocalFiles } {
  const files = new Map<string, Uint8Array>();
  let total = 0;

  function take<Source>(source: Source, position: number): Source {
    const { bytes, ...rest } = Object(source) as FileSource & { bytes?: unknown };
    if (bytes === undefined) return source;
    const refuse = (message: string): never => {
      throw new InvalidInputError('command', [{ field: `${fieldOfFile(position)}.bytes`, message }]);
    };
    if (position > MAX_ATTACHMENTS) refuse(`is past the limit of ${MAX_ATTACHMENTS} attachments`);
    if (rest.template || rest.data || rest.upload || rest.from)
      refuse('takes the place of "template", "data", "upload" and "from"; remove it or them');
    if (!canUpload) refuse(NEEDS_STORE);
    const content = copyBytes(bytes) ?? refuse(NOT_BYTES);
    const filename = typeof rest.filename === 'string' ? rest.filename : undefined;
    const [problem] = problemsOf(() => mediaTypeOfUpload(content, filename));
    if (problem) refuse(problem.message);
    total += content.length;
    if (total > MAX_UPLOAD_BYTES) refuse(TOO_LARGE_TOGETHER);
    const upload = digestOfBytes(content);
    files.set(upload, content);
    return { ...rest, upload } as Source;
  }

  const { document, attachments } = Object(submission) as Submission;
  const taken = {
    document: take(document, 0),
    ...(Array.isArray(attachments) && { attachments: attachments.map((each, at) => take(each, at + 1)) }),
  };
  return { submission: files.size ? { ...submission, ...taken } : submission, files };
}
