import { setTimeout as sleep } from 'node:timers/promises';
import { DeleteObjectCommand, PutObjectCommand, type S3Client } from '@aws-sdk/client-s3';
import { httpStatus, writeOnce } from '../../config/s3-bucket';
import { SECOND } from '../../protocol/duration';
import type { Call } from '../adapter';
import { sendOptions } from './transport';

/** Fixed, so that an account which may not delete is left with one. No reader takes it for a PDF. */
export const PROBE_NAME = '.z29c-probe.part';
/** The first makes the object. Another worker may remove it before the second, so a third decides. */
const PUTS = 3;
/** Some servers take one write a second to a key. */
const THROTTLE_PAUSES_MS = [1.1 * SECOND, 2.2 * SECOND];

async function paced(write: () => Promise<unknown>, signal: AbortSignal): Promise<unknown> {
  for (const pauseMs of THROTTLE_PAUSES_MS) {
    try {
      return await write();
    } catch (error) {
      if (httpStatus(error) !== 429 && httpStatus(error) !== 409) throw error;
    }
    await sleep(pauseMs, undefined, { signal });
  }
  return write();
}

/** Whether a conditional put replaces an existing object, found out with an empty one. Throws any other error. */
export async function ignoresCondition(
  client: S3Client,
  at: { Bucket: string; Key: string },
  { signal }: Call,
): Promise<boolean> {
  const empty = { ...at, ...writeOnce(new Uint8Array()) };
  let ignores = true;
  try {
    for (let puts = 0; puts < PUTS; puts++)
      await paced(() => client.send(new PutObjectCommand(empty), sendOptions({ signal })), signal);
  } catch (error) {
    if (httpStatus(error) !== 412) throw error;
    ignores = false;
  }
  await paced(() => client.send(new DeleteObjectCommand(at), sendOptions({ signal })), signal).catch(
    () => {},
  );
  return ignores;
}
