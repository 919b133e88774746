import { messageOf } from '../../protocol/problems';
import type { Outcome } from '../adapter';
import { blocked, tryLater } from '../outcomes';
import { AccessError, OP_UNSUPPORTED, PERMISSION_DENIED, sftpStatus } from './session';

export const isForbidden = (error: unknown): boolean =>
  sftpStatus(error) === PERMISSION_DENIED || sftpStatus(error) === OP_UNSUPPORTED;

/** For a failure that is known to have had no effect. */
export function classifyFailure(error: unknown, doing: string): Outcome {
  if (error instanceof AccessError) return blocked(error.message);
  const message = `could not ${doing}: ${messageOf(error)}`;
  return isForbidden(error) ? blocked(message) : tryLater(message);
}
