import {
  DeleteObjectCommand,
  GetObjectCommand,
  HeadObjectCommand,
  PutObjectCommand,
  type S3Client,
} from '@aws-sdk/client-s3';
import { Mutex } from 'async-mutex';
import { z } from 'zod';
import {
  type BucketError,
  bucketChecks,
  bucketClient,
  bucketSettings,
  describeBucketError,
  httpStatus,
  writeOnce,
} from '../../config/s3-bucket';
import { mediaTypeOf } from '../../protocol/media-types';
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
import { blocked, cannotTell, refused, tryLater, unknown } from '../outcomes';
import {
  fill,
  nameTemplate,
  needsOverwriteCheck,
  OVERWRITE_ADVICE,
  placeholderValues,
} from '../placeholders';
import { commonSettings } from '../settings';
import { classifyFailure } from './failures';
import { ignoresCondition, PROBE_NAME } from './overwrite-probe';
import { sendOptions, transport } from './transport';

const s3Settings = commonSettings
  .extend({
    ...bucketSettings,
    name: nameTemplate
      .refine(
        (name) => bucketSettings.prefix.safeParse(name).success,
        'must have no leading slash and no empty or dotted folder',
      )
      .default('{filename}'),
    overwriteCheck: z
      .boolean()
      .default(true)
      .describe(
        'Tests that the server refuses to overwrite a file. Turn it off only if no two documents can share a name.',
      ),
  })
  .check(...bucketChecks);
type S3Settings = z.output<typeof s3Settings>;

const METADATA = { key: 'z29c-effect-key', digest: 'z29c-digest', workflow: 'z29c-workflow-id' };
/** Amazon's own servers are known to keep the condition. */
const AWS_HOST = /\.amazonaws\.com(\.cn)?$/;

/** What lies under a document's name. */
type Existing =
  | { is: 'ours'; etag?: string }
  | { is: 'none'; deleted: boolean }
  | { is: 'other'; message: string }
  | { is: 'unreadable'; error: unknown };

class S3Adapter implements Adapter {
  readonly endpoint: string;
  readonly fingerprint: unknown;
  readonly secrets: string[];
  readonly claimsItself = true;
  readonly exclusiveNames = true;
  readonly ownReferences = true;
  private readonly client: S3Client;
  /** Probes share their object, so they take turns. */
  private readonly probing = new Mutex();
  private mustProbe: boolean;

  constructor(private readonly settings: S3Settings) {
    const { bucket, prefix, endpoint, name, secretAccessKey = '', sessionToken = '' } = settings;
    this.endpoint = `s3://${bucket}/${prefix}${endpoint ? ` at ${endpoint.replace(/\/$/, '')}` : ''}`;
    this.fingerprint = name;
    this.secrets = [secretAccessKey, sessionToken];
    this.client = bucketClient(settings, { maxAttempts: 1, requestHandler: transport });
    const isAws = !endpoint || AWS_HOST.test(new URL(endpoint).hostname);
    this.mustProbe = !isAws && needsOverwriteCheck(settings);
  }

  async send(sending: Sending<unknown>, call: EffectCall): Promise<Outcome> {
    const { effectKey, workflowId, document } = sending;
    const key = this.computeKey(sending);
    // Asking first spares the upload, and finds the object of an earlier attempt.
    const before = await this.inspect(key, sending, call);
    const early = this.verdict(key, before);
    if (early) return early;
    // A put to a server in trouble would only end in doubt.
    if (before.is === 'unreadable' && (httpStatus(before.error) ?? 0) >= 500)
      return tryLater(describeBucketError(before.error));
    const obstacle = await this.probing.runExclusive(() => this.probe(call));
    if (obstacle) return obstacle;
    const put = new PutObjectCommand({
      ...this.at(key),
      ...writeOnce(document.bytes),
      ContentType: mediaTypeOf(document),
      Metadata: {
        [METADATA.key]: effectKey,
        [METADATA.digest]: document.digest,
        [METADATA.workflow]: workflowId,
      },
    });
    try {
      const { ETag, VersionId } = await this.client.send(put, sendOptions(call));
      // Any web server answers 200; only S3 says what it stored.
      if (!ETag) return unknown('the server answered the put without an ETag');
      this.mustProbe = false;
      return { status: 'accepted', reference: this.uri(key), details: { etag: ETag, versionId: VersionId } };
    } catch (error) {
      if (httpStatus(error) !== 412) return classifyFailure(error);
    }
    // This put stored nothing, whatever we learn next.
    const existing = await this.inspect(key, sending, call).catch(
      (error: unknown): Existing => ({ is: 'unreadable', error }),
    );
    if (existing.is === 'unreadable' && httpStatus(existing.error) === 403)
      return blocked(`${this.uri(key)} exists, and telling whose it is needs s3:GetObject`);
    return this.verdict(key, existing) ?? tryLater(`${this.uri(key)} was taken, and could not then be read`);
  }

  async lookup(shipment: Shipment<unknown>, call: Call): Promise<Finding> {
    const key = this.computeKey(shipment);
    const existing = await this.inspectWithProof(key, shipment, call);
    switch (existing.is) {
      case 'ours':
        return { status: 'found', reference: this.uri(key), details: { etag: existing.etag } };
      case 'none':
        return existing.deleted
          ? cannotTell(`an object at ${this.uri(key)} has been deleted`)
          : { status: 'absent' };
      case 'other':
        // It may have replaced ours.
        return cannotTell(existing.message);
      case 'unreadable':
        return cannotTell(
          describeBucketError(existing.error) +
            (httpStatus(existing.error) === 403 ? '; a look-up needs s3:GetObject and s3:ListBucket' : ''),
        );
    }
  }

  async withdraw(withdrawing: Withdrawing<unknown>, call: EffectCall): Promise<Outcome> {
    const delivered = { ...withdrawing, effectKey: withdrawing.deliveredKey };
    const { reference } = withdrawing;
    const key = reference?.startsWith(this.uri(''))
      ? reference.slice(this.uri('').length)
      : this.computeKey(delivered);
    const done: Outcome = { status: 'accepted', reference: this.uri(key) };
    const existing = await this.inspectWithProof(key, delivered, call);
    if (existing.is === 'other') return refused(existing.message);
    if (existing.is === 'unreadable') {
      const message = describeBucketError(existing.error);
      return httpStatus(existing.error) === 403 ? blocked(message) : tryLater(message);
    }
    if (existing.is === 'none') {
      // That clause says that only we remove objects, so our own earlier delete did.
      if (this.settings.contract?.withdraw?.dedupe) return done;
      return refused(`${this.uri(key)} is no longer there; its reader may have taken it`);
    }
    const remove = new DeleteObjectCommand({ ...this.at(key), IfMatch: existing.etag });
    return this.client.send(remove, sendOptions(call)).then(() => done, classifyFailure);
  }

  /** Why the put cannot be relied on to leave another's object alone. */
  private async probe(call: Call): Promise<Outcome | undefined> {
    if (!this.mustProbe) return undefined;
    const key = this.settings.prefix + PROBE_NAME;
    try {
      if (await ignoresCondition(this.client, this.at(key), call))
        return blocked(`this server ignores If-None-Match, ${OVERWRITE_ADVICE}`);
      this.mustProbe = false;
      return undefined;
    } catch (error) {
      const isForbidden = httpStatus(error) === 403;
      const said = describeBucketError(error);
      const message = `${said}, on writing the empty ${this.uri(key)} to test that the server never overwrites`;
      const failure = classifyFailure(error);
      if (failure.status === 'unknown') return tryLater(message);
      if (failure.status === 'no-effect' && failure.kind === 'transient') return { ...failure, message };
      return blocked(
        isForbidden
          ? `${message}. Check the key and its rights, put {effectKey} in "name", or set "overwriteCheck: false" if no two documents can share a name`
          : message,
      );
    }
  }

  private computeKey(shipment: Shipment<unknown>): string {
    return this.settings.prefix + fill(this.settings.name, placeholderValues(shipment));
  }

  private at(key: string): { Bucket: string; Key: string } {
    return { Bucket: this.settings.bucket, Key: key };
  }

  private uri(key: string): string {
    return `s3://${this.settings.bucket}/${key}`;
  }

  private verdict(key: string, existing: Existing): Outcome | undefined {
    if (existing.is === 'ours')
      return { status: 'accepted', reference: this.uri(key), details: { etag: existing.etag } };
    return existing.is === 'other' ? refused(existing.message) : undefined;
  }

  /** For an answer that rests on absence. The 404 to a HEAD has no body, so it may be a missing bucket's or a proxy's. */
  private async inspectWithProof(
    key: string,
    shipment: Shipment<unknown>,
    { signal }: Call,
  ): Promise<Existing> {
    const existing = await this.inspect(key, shipment, { signal });
    if (existing.is !== 'none') return existing;
    const get = new GetObjectCommand({ ...this.at(key), Range: 'bytes=0-0' });
    return this.client.send(get, sendOptions({ signal })).then(
      (): Existing => ({ is: 'unreadable', error: new Error(`${this.uri(key)} has only just appeared`) }),
      (error: unknown): Existing =>
        (error as BucketError).name === 'NoSuchKey' ? existing : { is: 'unreadable', error },
    );
  }

  /** Throws when the server cannot be reached. */
  private async inspect(key: string, shipment: Shipment<unknown>, { signal }: Call): Promise<Existing> {
    try {
      const head = new HeadObjectCommand(this.at(key));
      const { Metadata = {}, ETag } = await this.client.send(head, sendOptions({ signal }));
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
      if (httpStatus(error) === 404)
        return { is: 'none', deleted: $response?.headers?.['x-amz-delete-marker'] === 'true' };
      if (httpStatus(error) || name === 'CredentialsProviderError') return { is: 'unreadable', error };
      throw error;
    }
  }
}

export const s3Destination: DestinationType<S3Settings> = {
  settings: s3Settings,
  paramsFor: () => z.strictObject({}),
  open: (settings) => new S3Adapter(settings),
};
