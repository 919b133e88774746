import { messageOf } from '../protocol/problems';
import { KEY_CONFLICT } from '../protocol/reasons';
import type { Status } from '../protocol/status';

/** The start may or may not have been committed. Repeat the same command with `key`; never make a new key. */
export class RecordingUnknownError extends Error {
  override readonly name = 'RecordingUnknownError';

  constructor(
    readonly key: string,
    readonly workflowId: string,
    cause: unknown,
  ) {
    super(
      `Could not tell whether the request was recorded (${rootMessage(cause)}). Repeat it with the same key: ${key}`,
      { cause },
    );
  }
}

/** Temporal took the command, and a worker then found that the store has another under its key. */
export class KeyConflictError extends Error {
  override readonly name = 'KeyConflictError';

  /** `status`: that of the delivery which has the key. */
  constructor(readonly status: Status) {
    super(KEY_CONFLICT);
  }
}

/** Temporal said that it has no such delivery. */
export class DeliveryNotFoundError extends Error {
  override readonly name = 'DeliveryNotFoundError';

  /** `storeAsked`: the store has none either. */
  constructor(
    readonly workflowId: string,
    storeAsked = false,
  ) {
    super(
      storeAsked
        ? `There is no record of ${workflowId}, in Temporal or in the store. It was never recorded, or was erased long ago.`
        : `Temporal has no run of ${workflowId}. It forgets a delivery long before the store does, and the store was not asked: use the gateway, or the command line with the workers' config.`,
    );
  }
}

/** Temporal answers other calls, but would not serve this one in time. */
export class TemporalBusyError extends Error {
  override readonly name = 'TemporalBusyError';

  constructor(cause: unknown) {
    super('Temporal is busy', { cause });
  }
}

function chain(error: unknown): unknown[] {
  const cause = (error as Error | undefined)?.cause;
  return cause ? [error, ...chain(cause)] : [error];
}

export const rootMessage = (error: unknown): string => messageOf(chain(error).at(-1));

/** By name, because `instanceof` fails between two copies of the SDK. */
export const isNamed = (error: unknown, name: string): boolean => (error as Error | undefined)?.name === name;

const GRPC = {
  invalidArgument: 3,
  notFound: 5,
  permissionDenied: 7,
  failedPrecondition: 9,
  unauthenticated: 16,
};

const grpcCode = (error: unknown): unknown =>
  chain(error)
    .map((link) => (link as { code?: unknown } | undefined)?.code)
    .find((code) => typeof code === 'number');

/** A server that has just started says this of a Schedule, until its own worker polls. */
const isWarmingUp = (error: unknown): boolean =>
  grpcCode(error) === GRPC.failedPrecondition && rootMessage(error).includes('no poller seen');

/** Temporal answered, and did nothing. After any other error, the call may have taken effect. */
export const isRefusal = (error: unknown): boolean =>
  isNamed(error, 'NamespaceNotFoundError') ||
  (Object.values(GRPC).includes(grpcCode(error) as number) && !isWarmingUp(error));

/** A call to Temporal got no clear answer. Reading again, or repeating under the same key, is safe. */
export const isUnanswered = (error: unknown): boolean => grpcCode(error) !== undefined && !isRefusal(error);

const RESOURCE_EXHAUSTED = 8;

/** Temporal is up, and over one of its limits. The call counts as unanswered, since it may have taken effect. */
export const isBusy = (error: unknown): boolean =>
  isNamed(error, 'TemporalBusyError') || grpcCode(error) === RESOURCE_EXHAUSTED;

export const isNotFound = (error: unknown): boolean => grpcCode(error) === GRPC.notFound;

export const isNamespaceMissing = (error: unknown): boolean =>
  isNamed(error, 'NamespaceNotFoundError') || (isNotFound(error) && /namespace/i.test(rootMessage(error)));

/** For a caller that compares digests itself, and shows what has the key. */
export const statusInConflict = (error: unknown): Status | Promise<never> =>
  isNamed(error, 'KeyConflictError') ? (error as KeyConflictError).status : Promise.reject(error);
