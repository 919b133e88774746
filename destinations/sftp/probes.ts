// What a server's rename does, found out with empty files. Their names are fixed, so that an account which
// may not delete is left with two at most.
import { posix } from 'node:path';
import { NO_SUCH_FILE, type SftpSession, sftpStatus } from './session';

/** Another worker may remove a file in the middle of a round, so one round is no proof of an overwrite. */
const ROUNDS = 3;

const probePath = (directory: string, name: string): string =>
  posix.join(directory, `.z29c-probe-${name}.part`);

/** The server's refusal, or nothing. A lost connection is thrown. */
const catchRefusal = (request: Promise<unknown>): Promise<unknown> =>
  request.then(
    () => undefined,
    (error: unknown) => (sftpStatus(error) === undefined ? Promise.reject(error) : error),
  );

const touch = (session: SftpSession, path: string): Promise<unknown> =>
  catchRefusal(session.create(path).then((handle) => session.fill(handle, new Uint8Array())));

/** Whether a rename onto an existing file replaces it. `unclear`: our files could not be made, or were taken. */
export async function probeOverwrite(
  session: SftpSession,
  directory: string,
): Promise<'refuses' | 'overwrites' | 'unclear'> {
  const [source, target] = [probePath(directory, 'a'), probePath(directory, 'b')];
  let overwrites = 0;
  try {
    for (let round = 0; round < ROUNDS; round++) {
      await touch(session, source);
      await touch(session, target);
      const refusal = await catchRefusal(session.rename(source, target));
      if (!refusal) overwrites++;
      else if (sftpStatus(refusal) !== NO_SUCH_FILE) return 'refuses';
    }
    return overwrites ? 'overwrites' : 'unclear';
  } finally {
    await session.removeQuietly([source, target]);
  }
}

/** The server's refusal to rename a file to a free name, or nothing. `unique` goes into that name. */
export async function probeRename(session: SftpSession, directory: string, unique: string): Promise<unknown> {
  const [source, target] = [probePath(directory, 'a'), probePath(directory, unique)];
  await touch(session, source);
  const refusal = await catchRefusal(session.rename(source, target));
  if (!refusal) await catchRefusal(session.rename(target, source));
  await session.removeQuietly([source, target]);
  return refusal && sftpStatus(refusal) !== NO_SUCH_FILE ? refusal : undefined;
}
