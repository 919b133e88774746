import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import {
  DeleteObjectCommand,
  GetObjectCommand,
  HeadObjectCommand,
  ListObjectsV2Command,
  PutObjectCommand,
  type S3Client,
} from '@aws-sdk/client-s3';
import pMap from 'p-map';
import { proxiesFor } from '../config/proxy';
import {
  type BucketError,
  type BucketSettings,
  bucketClient,
  describeBucketError,
  httpStatus,
  writeOnce,
} from '../config/s3-bucket';
import { MINUTE, SECOND } from '../protocol/duration';
import { proveWriteOnce } from './s3-probe';
import { proxiedHandler } from './s3-proxy';
import type { Store } from './store';

const CONNECT_TIMEOUT_MS = 5 * SECOND;
/** A server that is silent for this long is asked again. */
const SILENCE_TIMEOUT_MS = 15 * SECOND;
/** For a whole call with its repeats: enough for the largest document on a slow link. */
const CALL_TIMEOUT_MS = 2 * MINUTE;
/** S3 answers 409 while another write to the key is in flight, which is over in moments. */
const CONFLICT_PAUSES_MS = [20, 50, 100, 250, 500, 1000];
/** Some servers, such as R2, answer 429 to more than one write a second to a key. */
const THROTTLE_PAUSES_MS = [1000, 1000, 2000, 2000, 4000, 4000];
/** One by one, since a delete of many needs a checksum that servers disagree about. */
const PARALLEL_DELETES = 16;
/** The metadata that tells our own write from a rival's of the same bytes. */
const WRITER = 'z29c-write';

const limit = (): { abortSignal: AbortSignal } => ({ abortSignal: AbortSignal.timeout(CALL_TIMEOUT_MS) });

/** Waits before a write to a busy key is made again. False when the error is another, or the tries are spent. */
async function waitForKey(error: unknown, tries: number): Promise<boolean> {
  const pauseMs = { 409: CONFLICT_PAUSES_MS, 429: THROTTLE_PAUSES_MS }[httpStatus(error) ?? 0]?.[tries];
  // Spread, so that rivals do not return together.
  if (pauseMs) await sleep(pauseMs * (1 + Math.random() / 2));
  return Boolean(pauseMs);
}

/** A store for workers on several hosts. It writes nothing until the server has proved its conditional writes. */
export class S3Store implements Store {
  readonly remote = true;
  private readonly client: S3Client;
  private readonly bucket: string;
  private readonly root: string;
  private proof?: Promise<void>;

  constructor(settings: BucketSettings) {
    this.bucket = settings.bucket;
    this.root = settings.prefix.replace(/([^/])$/, '$1/');
    const proxies = proxiesFor(settings.endpoint ? new URL(settings.endpoint).hostname : 'amazonaws.com');
    this.client = bucketClient(settings, {
      maxAttempts: 3,
      requestHandler: proxies
        ? proxiedHandler(proxies, SILENCE_TIMEOUT_MS)
        : { connectionTimeout: CONNECT_TIMEOUT_MS, socketTimeout: SILENCE_TIMEOUT_MS },
    });
  }

  async putIfAbsent(key: string, bytes: Uint8Array): Promise<boolean> {
    this.proof ??= proveWriteOnce(this, this.put.bind(this)).catch((error: unknown) => {
      this.proof = undefined;
      throw error;
    });
    await this.proof;
    return this.put(key, bytes);
  }

  /** `insist`: only the server's own verdict on the condition will do. */
  private async put(key: string, bytes: Uint8Array, { insist = false } = {}): Promise<boolean> {
    const writer = randomUUID();
    const input = { ...this.at(key), ...writeOnce(bytes), Metadata: { [WRITER]: writer } };
    let repeated = false;
    for (let tries = 0; ; tries++) {
      try {
        await this.client.send(new PutObjectCommand(input), limit());
        return true;
      } catch (error) {
        // When the SDK has repeated a put whose reply was lost, the object in the way may be ours.
        repeated ||= (error as BucketError).$metadata?.attempts !== 1;
        if (httpStatus(error) === 412) return repeated && (await this.readWriter(key)) === writer;
        // A key is throttled because it was just written, and reads are not, so a loser need not wait its turn.
        const winner =
          httpStatus(error) === 429 && !insist && (await this.readWriter(key).catch(() => undefined));
        if (winner) return winner === writer;
        if (!(await waitForKey(error, tries))) throw this.failure('write', key, error);
      }
    }
  }

  private async readWriter(key: string): Promise<string | undefined> {
    try {
      return (await this.client.send(new HeadObjectCommand(this.at(key)), limit())).Metadata?.[WRITER];
    } catch (error) {
      throw this.failure('read', key, error);
    }
  }

  async get(key: string): Promise<Uint8Array | undefined> {
    try {
      const { Body } = await this.client.send(new GetObjectCommand(this.at(key)), limit());
      if (!Body) throw new Error('the reply had no body');
      return await Body.transformToByteArray();
    } catch (error) {
      // Not any 404: a missing bucket or a proxy's page must not read as "nothing was sent".
      if ((error as BucketError).name === 'NoSuchKey') return undefined;
      throw this.failure('read', key, error);
    }
  }

  async *list(prefix: string): AsyncIterable<string> {
    let next: string | undefined;
    do {
      const request = { Bucket: this.bucket, Prefix: this.root + prefix, ContinuationToken: next };
      const page = await this.client
        .send(new ListObjectsV2Command(request), limit())
        .catch((error: unknown) => {
          throw this.failure('list', prefix, error);
        });
      for (const { Key } of page.Contents ?? []) {
        // Servers with real directories may list an empty one.
        if (Key && !Key.endsWith('/')) yield Key.slice(this.root.length);
      }
      next = page.NextContinuationToken;
    } while (next);
  }

  async delete(keyOrPrefix: string): Promise<void> {
    const keys = [];
    if (keyOrPrefix.endsWith('/')) for await (const key of this.list(keyOrPrefix)) keys.push(key);
    else keys.push(keyOrPrefix);
    await pMap(keys, (key) => this.remove(key), { concurrency: PARALLEL_DELETES });
  }

  private async remove(key: string): Promise<void> {
    for (let tries = 0; ; tries++) {
      try {
        await this.client.send(new DeleteObjectCommand(this.at(key)), limit());
        return;
      } catch (error) {
        if ((error as BucketError).name === 'NoSuchKey') return;
        if (!(await waitForKey(error, tries))) throw this.failure('delete', key, error);
      }
    }
  }

  private at(key: string): { Bucket: string; Key: string } {
    return { Bucket: this.bucket, Key: this.root + key };
  }

  private failure(verb: string, key: string, error: unknown): Error {
    const advice = {
      403: '. It needs s3:GetObject, s3:PutObject, s3:DeleteObject and s3:ListBucket',
      501: '. It needs a server with conditional writes (If-None-Match)',
    }[httpStatus(error) ?? 0];
    const where = `s3://${this.bucket}/${this.root}${key}`;
    return new Error(`The store could not ${verb} ${where}: ${describeBucketError(error)}${advice ?? ''}`);
  }
}
