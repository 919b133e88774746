import { createHash } from 'node:crypto';
import {
  DeleteObjectCommand,
  GetObjectCommand,
  HeadObjectCommand,
  PutObjectCommand,
  type S3Client,
} from '@aws-sdk/client-s3';
import { z } from 'zod';
import {
  type BucketError,
  bucketClient,
  bucketSettings,
  describeBucketError,
  statusOf,
  wholeKey,
} from '../../config/s3-bucket';
import type {
  Adapter,
  Call,
  DestinationType,
  EffectCall,
  Finding,
  Outcome,
  Sending,
  Shipment,
  Withdrawing,
} from '../adapter';
import { blocked, refused, tryLater } from '../outcomes';
import { factsOf, fill, nameTemplate } from '../placeholders';
import { parseRetryAfter } from '../retry-after';
import { commonSettings } from '../settings';
import { through, transport } from './transport';

const s3Settings = commonSettings
  .extend({
    ...bucketSettings,
    name: nameTemplate
      .refine(
        (name) => bucketSettings.prefix.safeParse(name).success,
        'must have no leading slash and no empty or dotted folder',
      )
      .default('{filename}'),
  })
  .check(wholeKey);
type S3Settings = z.output<typeof s3Settings>;

const METADATA = { key: 'z29c-effect-key', digest: 'z29c-digest', workflow: 'z29c-workflow-id' };
/** Errors that only the operator can mend, although S3 gives them a 400. */
const SETUP_ERROR = /token|authorization|kms|skew/i;

/** What lies under a document's name. */
type Occupant =
  | { is: 'ours'; etag?: string }
  | { is: 'none'; deleted: boolean }
  | { is: 'other'; message: string }
  | { is: 'hidden'; error: unknown };

/** For a put or a delete. */
function failureOf(error: unknown): Outcome {
  const { name = '', $response } = error as BucketError;
  const status = statusOf(error) ?? 0;
  const message = describeBucketError(error);
  const retryAfterMs = parseRetryAfter($response?.headers?.['retry-after'], Date.now());
  if (name === 'NothingSentError' || name === 'SlowDown' || name === 'RequestTimeout' || name === 'BadDigest')
    return tryLater(message, retryAfterMs);
  if (name === 'CredentialsProviderError' || name === 'PermanentRedirect' || status === 501)
    return blocked(message);
  if (status < 400 || status >= 500) return { status: 'unknown', message, retryAfterMs };
  if (status === 401 || status === 403 || SETUP_ERROR.test(name)) return blocked(message);
  // A missing bucket would fail every document alike, and a 409 is a rival's write in flight.
  return [404, 408, 409, 429].includes(status) ? tryLater(message, retryAfterMs) : refused(message);
}

class S3Adapter implements Adapter {
  readonly endpoint: string;
  readonly fingerprint: unknown;
  readonly secrets: string[];
  readonly claimsItself = true;
  readonly exclusiveNames = true;
  private readonly client: S3Client;

  constructor(private readonly settings: S3Settings) {
    const { bucket, prefix, endpoint, name, secretAccessKey = '', sessionToken = '' } = settings;
    this.endpoint = `s3://${bucket}/${prefix}${endpoint ? ` at ${endpoint.replace(/\/$/, '')}` : ''}`;
    this.fingerprint = name;
    this.secrets = [secretAccessKey, sessionToken];
    this.client = bucketClient(settings, { maxAttempts: 1, requestHandler: transport });
  }

  async send(sending: Sending<unknown>, call: EffectCall): Promise<Outcome> {
    const { effectKey, workflowId, document } = sending;
    const key = this.keyOf(sending);
    // Asking first spares the upload, and guards the name on a server that ignores the condition.
    const before = await this.occupant(key, sending, call);
    const early = this.verdict(key, before);
    if (early) return early;
    // A put to a server in trouble would only end in doubt.
    if (before.is === 'hidden' && (statusOf(before.error) ?? 0) >= 500)
      return tryLater(describeBucketError(before.error));
    const put = new PutObjectCommand({
      Bucket: this.settings.bucket,
      Key: key,
      Body: document.bytes,
      IfNoneMatch: '*',
      ContentType: 'application/pdf',
      ContentMD5: createHash('md5').update(document.bytes).digest('base64'),
      Metadata: {
        [METADATA.key]: effectKey,
        [METADATA.digest]: document.digest,
        [METADATA.workflow]: workflowId,
      },
    });
    try {
      const { ETag, VersionId } = await this.client.send(put, through(call));
      // Any web server answers 200; only S3 says what it stored.
      if (!ETag) return { status: 'unknown', message: 'the server answered the put without an ETag' };
      return { status: 'accepted', reference: this.uri(key), details: { etag: ETag, versionId: VersionId } };
    } catch (error) {
      if (statusOf(error) !== 412) return failureOf(error);
    }
    // This put stored nothing, whatever we learn next.
    const occupant = await this.occupant(key, sending, call).catch(
      (error: unknown): Occupant => ({ is: 'hidden', error }),
    );
    if (occupant.is === 'hidden' && statusOf(occupant.error) === 403)
      return blocked(`${this.uri(key)} exists, and telling whose it is needs s3:GetObject`);
    return this.verdict(key, occupant) ?? tryLater(`${this.uri(key)} was taken, and could not then be read`);
  }

  async lookup(shipment: Shipment<unknown>, call: Call): Promise<Finding> {
    const key = this.keyOf(shipment);
    const occupant = await this.provenOccupant(key, shipment, call);
    const cannotTell = (message: string): Finding => ({ status: 'cannot-tell', message });
    switch (occupant.is) {
      case 'ours':
        return { status: 'found', reference: this.uri(key), details: { etag: occupant.etag } };
      case 'none':
        return occupant.deleted
          ? cannotTell(`an object at ${this.uri(key)} has been deleted`)
          : { status: 'absent' };
      case 'other':
        // It may have replaced ours.
        return cannotTell(occupant.message);
      case 'hidden':
        return cannotTell(
          describeBucketError(occupant.error) +
            (statusOf(occupant.error) === 403 ? '; a look-up needs s3:GetObject and s3:ListBucket' : ''),
        );
    }
  }

  async withdraw(withdrawing: Withdrawing<unknown>, call: EffectCall): Promise<Outcome> {
    const delivered = { ...withdrawing, effectKey: withdrawing.deliveredKey };
    const { reference } = withdrawing;
    const key = reference?.startsWith(this.uri(''))
      ? reference.slice(this.uri('').length)
      : this.keyOf(delivered);
    const done: Outcome = { status: 'accepted', reference: this.uri(key) };
    const occupant = await this.provenOccupant(key, delivered, call);
    if (occupant.is === 'other') return refused(occupant.message);
    if (occupant.is === 'hidden') {
      const message = describeBucketError(occupant.error);
      return statusOf(occupant.error) === 403 ? blocked(message) : tryLater(message);
    }
    if (occupant.is === 'none') {
      // That clause says that only we remove objects, so our own earlier delete did.
      if (this.settings.contract?.withdraw?.dedupe) return done;
      return refused(`${this.uri(key)} is no longer there; its reader may have taken it`);
    }
    const remove = new DeleteObjectCommand({
      Bucket: this.settings.bucket,
      Key: key,
      IfMatch: occupant.etag,
    });
    return this.client.send(remove, through(call)).then(() => done, failureOf);
  }

  private keyOf(shipment: Shipment<unknown>): string {
    return this.settings.prefix + fill(this.settings.name, factsOf(shipment));
  }

  private uri(key: string): string {
    return `s3://${this.settings.bucket}/${key}`;
  }

  private verdict(key: string, occupant: Occupant): Outcome | undefined {
    if (occupant.is === 'ours')
      return { status: 'accepted', reference: this.uri(key), details: { etag: occupant.etag } };
    return occupant.is === 'other' ? refused(occupant.message) : undefined;
  }

  /** For an answer that rests on absence. The 404 to a HEAD has no body, so it may be a missing bucket's or a proxy's. */
  private async provenOccupant(
    key: string,
    shipment: Shipment<unknown>,
    { signal }: Call,
  ): Promise<Occupant> {
    const occupant = await this.occupant(key, shipment, { signal });
    if (occupant.is !== 'none') return occupant;
    const get = new GetObjectCommand({ Bucket: this.settings.bucket, Key: key, Range: 'bytes=0-0' });
    return this.client.send(get, through({ signal })).then(
      (): Occupant => ({ is: 'hidden', error: new Error(`${this.uri(key)} has only just appeared`) }),
      (error: unknown): Occupant =>
        (error as BucketError).name === 'NoSuchKey' ? occupant : { is: 'hidden', error },
    );
  }

  /** Throws when the server cannot be reached. */
  private async occupant(key: string, shipment: Shipment<unknown>, { signal }: Call): Promise<Occupant> {
    try {
      const head = new HeadObjectCommand({ Bucket: this.settings.bucket, Key: key });
      const { Metadata = {}, ETag } = await this.client.send(head, through({ signal }));
      if (
        Metadata[METADATA.key] === shipment.effectKey &&
        Metadata[METADATA.digest] === shipment.document.digest
      )
        return { is: 'ours', etag: ETag };
      const whose =
        Metadata[METADATA.workflow] === shipment.workflowId
          ? 'an earlier send of this delivery'
          : 'another object';
      return { is: 'other', message: `${this.uri(key)} is taken by ${whose}, which was left as it is` };
    } catch (error) {
      const { name, $response } = error as BucketError;
      if (statusOf(error) === 404)
        return { is: 'none', deleted: $response?.headers?.['x-amz-delete-marker'] === 'true' };
      if (statusOf(error) || name === 'CredentialsProviderError') return { is: 'hidden', error };
      throw error;
    }
  }
}

export const s3Destination: DestinationType<S3Settings> = {
  settings: s3Settings,
  params: z.strictObject({}),
  open: (settings) => new S3Adapter(settings),
};
