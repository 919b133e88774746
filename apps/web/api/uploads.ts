import { uploadAnswerSchema } from '../../../protocol/api';
import { MINUTE } from '../../../protocol/duration';
import { fetchJson } from './http';

/** The gateway's own limit on a request. */
const UPLOAD_TIMEOUT_MS = 5 * MINUTE;

/** Returns the digest for a file's `upload`. */
export async function upload(file: Blob, caller: string): Promise<string> {
  const call = { method: 'PUT', body: file, caller, timeoutMs: UPLOAD_TIMEOUT_MS } as const;
  return (await fetchJson(uploadAnswerSchema, 'uploads', call)).upload;
}
