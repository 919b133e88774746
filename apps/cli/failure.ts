import { CommanderError } from 'commander';
import { temporalSettings } from '../../client/connection';
import { isBusy, isNamed, isUnanswered, type RecordingUnknownError, rootMessage } from '../../client/errors';
import { isInvalidInput, messageOf } from '../../protocol/problems';
import { EXIT, failure, oneLine, type Result } from './result';

const SYSTEM_ADVICE: Record<string, string> = {
  EADDRINUSE: 'Stop what listens there, or choose another port.',
  ENOSPC: 'The disk is full. Free some space, and run this again.',
};

/** What an error means for the person or program that ran the command. */
export function describeFailure(error: unknown): Required<Result> {
  if (error instanceof CommanderError) return failure(EXIT.badInput, 'usage', error.message);
  if (isInvalidInput(error)) {
    const { what, problems } = error;
    const lines = problems.map(
      ({ field, message }) => `  ${oneLine(field ? `${field}: ${message}` : message)}`,
    );
    return failure(EXIT.badInput, 'invalid-input', [`Invalid ${what}:`, ...lines].join('\n'), { problems });
  }
  if (isNamed(error, 'RecordingUnknownError')) {
    const { message, key, workflowId } = error as RecordingUnknownError;
    return failure(EXIT.unknown, 'recording-unknown', message, { key, workflowId });
  }
  if (isNamed(error, 'DeliveryNotFoundError') || isNamed(error, 'BatchNotFoundError'))
    return failure(EXIT.refused, 'not-found', messageOf(error));
  if (isNamed(error, 'LostRowError')) return failure(EXIT.unknown, 'recording-unknown', messageOf(error));
  if (isNamed(error, 'NoIndexError')) return failure(EXIT.badInput, 'no-index', messageOf(error));
  if (isNamed(error, 'IndexUnavailableError') || isNamed(error, 'StoreUnavailableError'))
    return failure(EXIT.unknown, 'unavailable', oneLine(messageOf(error)));
  if (isBusy(error)) {
    const text = 'Temporal is up, but is limiting calls or is overloaded. Run this again in a minute.';
    return failure(EXIT.unknown, 'unavailable', text, { cause: rootMessage(error) });
  }
  if (isUnanswered(error)) {
    const advice = 'Check TEMPORAL_ADDRESS, or start a local one with "z29c dev", and run this again.';
    return failure(
      EXIT.unknown,
      'unavailable',
      `Temporal did not answer at ${temporalSettings().connection.address}. ${advice}`,
      { cause: rootMessage(error) },
    );
  }
  const advice = SYSTEM_ADVICE[(error as NodeJS.ErrnoException).code ?? ''];
  // A message may quote anyone, so its later lines are set apart from ours.
  const texts = new Set([messageOf(error), rootMessage(error), ...(advice ? [advice] : [])]);
  return failure(EXIT.refused, 'error', [...texts].join('. ').replaceAll('\n', '\n  '));
}
