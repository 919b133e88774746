// Every error leaves the gateway as RFC 9457 problem details.
import type { FastifyError, FastifyReply } from 'fastify';
import { isBusy, isNamed, isRefusal, isUnanswered, type RecordingUnknownError } from '../../client/errors';
import type { ProblemDetails } from '../../protocol/api';
import {
  describeProblems,
  firstProblems,
  InvalidInputError,
  isInvalidInput,
  messageOf,
} from '../../protocol/problems';
import type { RateLimitedError } from '../service/limiter';

export const PROBLEMS = {
  invalid: [400, 'The request is invalid'],
  unauthenticated: [401, 'Sign in to continue'],
  forbidden: [403, 'Not allowed'],
  'not-found': [404, 'No record'],
  'no-route': [404, 'No such route'],
  'not-ready': [409, 'Not there yet'],
  'no-index': [409, 'There is no index'],
  'key-expired': [410, 'The key has expired'],
  'too-large': [413, 'The request is too large'],
  'media-type': [415, 'Wrong content type'],
  'key-conflict': [422, 'The key belongs to another request'],
  'cannot-render': [422, 'The document cannot be made'],
  'rate-limited': [429, 'Too many requests'],
  internal: [500, 'The gateway failed'],
  'document-damaged': [500, 'The stored document is damaged'],
  'recording-unknown': [503, 'Could not tell whether the request was recorded'],
  unavailable: [503, 'Temporal, the store or the index did not answer'],
} as const;
export type ProblemCode = keyof typeof PROBLEMS;

export class HttpProblem extends Error {
  override readonly name = 'HttpProblem';

  constructor(
    readonly code: ProblemCode,
    detail: string,
    readonly members: Partial<ProblemDetails> = {},
    readonly retryAfterSeconds?: number,
  ) {
    super(detail);
  }
}

/** One answer for a missing delivery and for another subject's, so that it gives nothing away. */
export const noSuchDelivery = (members?: Partial<ProblemDetails>): HttpProblem =>
  new HttpProblem(
    'not-found',
    'This subject has no such delivery. It was never recorded, has been erased, or was lost in a restore.',
    members,
  );

export const invalidRequest = (field: string, message: string): InvalidInputError =>
  new InvalidInputError('request', [{ field, message }]);

export const keyConflict = (members?: Partial<ProblemDetails>, hint = ''): HttpProblem =>
  new HttpProblem(
    'key-conflict',
    `Nothing changed. Repeat the first request, or use a new key for a new one. ${hint}`.trim(),
    members,
  );

export const unavailable = (detail: string, retryAfterSeconds = 1): HttpProblem =>
  new HttpProblem('unavailable', detail, {}, retryAfterSeconds);

const REPEAT = 'This says nothing of what was recorded; repeat with the same key.';

export function toProblem(error: unknown, bodyLimit?: number): HttpProblem {
  if (isNamed(error, 'HttpProblem')) return error as HttpProblem;
  if (isInvalidInput(error) && error.what !== 'config') {
    const problems = firstProblems(error.problems);
    return new HttpProblem('invalid', `Invalid ${error.what}: ${describeProblems(problems)}`, { problems });
  }
  if (isNamed(error, 'DeliveryNotFoundError')) return noSuchDelivery();
  if (isNamed(error, 'BatchNotFoundError')) return new HttpProblem('not-found', messageOf(error));
  if (isNamed(error, 'RecordingUnknownError')) {
    const { key, workflowId } = error as RecordingUnknownError;
    const detail = 'Temporal did not confirm the request, so it may be recorded; repeat with the same key.';
    return new HttpProblem('recording-unknown', detail, { key, workflowId }, 1);
  }
  if (isNamed(error, 'LostRowError')) return new HttpProblem('recording-unknown', messageOf(error));
  if (isNamed(error, 'RateLimitedError')) {
    const { message, retryAfterSeconds } = error as RateLimitedError;
    return new HttpProblem('rate-limited', message, {}, retryAfterSeconds);
  }
  if (isNamed(error, 'NoIndexError')) return new HttpProblem('no-index', messageOf(error));
  // Their own messages may name paths and hosts, and go to the log.
  if (isNamed(error, 'IndexUnavailableError'))
    return unavailable('The index is away, or still being built. Sends go on. Ask again later.', 5);
  if (isNamed(error, 'StoreUnavailableError')) return unavailable(`The store is away or full. ${REPEAT}`);
  if (isBusy(error)) return unavailable(`Temporal is limiting calls. ${REPEAT}`);
  if (isUnanswered(error) || isRefusal(error)) return unavailable(REPEAT);

  const { statusCode = 500, message } = error as FastifyError;
  if (statusCode === 413)
    return new HttpProblem('too-large', `The limit here is ${(bodyLimit ?? 0) / 2 ** 20} MiB.`);
  if (statusCode === 415)
    return new HttpProblem('media-type', 'Send JSON, with "Content-Type: application/json".');
  return statusCode < 500 ? new HttpProblem('invalid', message) : new HttpProblem('internal', REPEAT);
}

export function sendProblem(reply: FastifyReply, problem: HttpProblem): FastifyReply {
  const { code, message, members, retryAfterSeconds } = problem;
  const [status, title] = PROBLEMS[code];
  if (retryAfterSeconds) reply.header('retry-after', retryAfterSeconds);
  if (status === 401) reply.header('www-authenticate', 'Bearer realm="z29c"');
  const body: ProblemDetails = {
    type: `urn:z29c:problem:${code}`,
    title,
    status,
    detail: message,
    code,
    ...members,
  };
  return reply.code(status).type('application/problem+json').send(body);
}
