import { isInvalidInput, messageOf } from '../protocol/problems';

export interface PutOptions {
  /** Nothing relies on it until a later put into the same folder, so it need be durable only with that. It is never seen torn. */
  isFollowed?: boolean;
}

/**
 * A write-once store. Keys are paths of letters, digits, dots and hyphens. A read sees every write that
 * was answered before it began. An error says nothing about a write: it may have landed, or land later.
 */
export interface Store {
  /** It fails when it is away. A volume that is not mounted reads as an empty directory instead. */
  readonly remote?: boolean;
  /** True when this call stored the bytes, false when the key was taken. Durable before it answers. */
  putIfAbsent(key: string, bytes: Uint8Array, options?: PutOptions): Promise<boolean>;
  get(key: string): Promise<Uint8Array | undefined>;
  /** Every key below a prefix that ends in a slash, in no set order. */
  list(prefix: string): AsyncIterable<string>;
  /** Deletes one key, or everything below a prefix that ends in a slash. Missing ones are no error. */
  delete(keyOrPrefix: string): Promise<void>;
}

/** It is away, full or not the installation's own. */
export class StoreUnavailableError extends Error {
  override readonly name = 'StoreUnavailableError';

  constructor(cause: string) {
    super(`The store is not available: ${cause}`);
  }
}

/** An error that Z29C itself has named says more, and stays. */
export function throwUnavailable(error: unknown): never {
  if (
    ['DamagedRecordError', 'StoreUnavailableError'].includes((error as Error).name) ||
    isInvalidInput(error)
  )
    throw error;
  throw new StoreUnavailableError(messageOf(error));
}
