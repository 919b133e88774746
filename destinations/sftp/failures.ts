import { messageOf } from '../../protocol/problems';
import type { Outcome } from '../adapter';
import { blocked, tryLater } from '../outcomes';
import { AccessError, OP_UNSUPPORTED, PERMISSION_DENIED, statusOf } from './session';

export const isForbidden = (error: unknown): boolean =>
  statusOf(error) === PERMISSION_DENIED || statusOf(error) === OP_UNSUPPORTED;

/** For a failure that is known to have had no effect. */
export function failureOf(error: unknown, doing: string): Outcome {
  if (error instanceof AccessError) return blocked(error.message);
  const message = `could not ${doing}: ${messageOf(error)}`;
  return isForbidden(error) ? blocked(message) : tryLater(message);
}
