// How to reach a bucket: shared by the S3 store and the `s3` destination.
import { hash } from 'node:crypto';
import type { PutObjectCommandInput, S3Client, S3ClientConfig } from '@aws-sdk/client-s3';
import { z } from 'zod';
import { messageOf } from '../protocol/problems';
import { insecureSetting, requireTls } from './insecure';

export const bucketSettings = {
  bucket: z
    .string()
    .regex(/^[\w.-]{1,255}$/, 'must be the bucket\'s name alone; put a folder in "prefix"')
    .describe("The bucket's name."),
  prefix: z
    .string()
    .refine(
      (prefix) => !/^\/|\/\/|(^|\/)\.\.?(\/|$)|\p{Cc}/u.test(prefix),
      'must be like "invoices/2026/", with no leading slash and no empty or dotted folder',
    )
    .default('')
    .describe("Every object's key starts with this, such as `invoices/`."),
  region: z
    .string()
    .regex(/^[\w-]+$/, 'must be a region such as eu-west-1')
    .optional()
    .describe("The bucket's region. It defaults to `AWS_REGION`, then to `us-east-1`."),
  endpoint: z
    .url({ protocol: /^https?$/, abort: true, error: 'must be an http:// or https:// URL' })
    .refine((url) => !new URL(url).username, 'must not hold a user or password')
    .optional()
    .describe('The URL of a server other than AWS.'),
  insecure: insecureSetting,
  pathStyle: z
    .boolean()
    .optional()
    .describe("Puts the bucket's name in the URL's path. It is on when there is an `endpoint`."),
  accessKeyId: z
    .string()
    .min(1)
    .optional()
    .describe("The access key's ID. Without it, the AWS SDK looks in its usual places."),
  secretAccessKey: z.string().min(1).optional().describe("The access key's secret."),
  sessionToken: z.string().min(1).optional().describe('The token of a temporary key.'),
};
export type BucketSettings = z.output<z.ZodObject<typeof bucketSettings>>;

/** With half of a key, the SDK would quietly act as whoever the host is. */
const wholeKey = z.superRefine(({ accessKeyId, secretAccessKey, sessionToken }: BucketSettings, context) => {
  if (!accessKeyId && !secretAccessKey && !sessionToken) return;
  for (const [field, value] of Object.entries({ accessKeyId, secretAccessKey })) {
    if (!value)
      context.addIssue({
        code: 'custom',
        path: [field],
        message: 'is required with the rest of a key; add it',
      });
  }
});

export const bucketChecks = [wholeKey, requireTls(({ endpoint }: BucketSettings) => ({ endpoint }))];

export function bucketClient(settings: BucketSettings, more: S3ClientConfig): S3Client {
  const { region, endpoint, pathStyle, accessKeyId, secretAccessKey, sessionToken } = settings;
  // The warning is about later releases of the SDK, and ours is pinned.
  process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED ??= 'true';
  // Loaded late, since every command reads the store's settings and few need the SDK.
  const sdk = require('@aws-sdk/client-s3') as typeof import('@aws-sdk/client-s3');
  return new sdk.S3Client({
    region: region ?? (process.env.AWS_REGION || process.env.AWS_DEFAULT_REGION || 'us-east-1'),
    endpoint,
    // Where a document went must follow from the config alone, and be the same for every worker.
    ignoreConfiguredEndpointUrls: true,
    forcePathStyle: pathStyle ?? Boolean(endpoint),
    credentials: accessKeyId && secretAccessKey ? { accessKeyId, secretAccessKey, sessionToken } : undefined,
    // The "auto" mode would ask the host's metadata service where it is.
    defaultsMode: 'legacy',
    // Many compatible servers know only Content-MD5, which we send ourselves.
    requestChecksumCalculation: 'WHEN_REQUIRED',
    responseChecksumValidation: 'WHEN_REQUIRED',
    expectContinueHeader: false,
    ...more,
  });
}

/** The part of a put that stores these bytes intact, and only under a key that is free. */
export const writeOnce = (bytes: Uint8Array): Partial<PutObjectCommandInput> => ({
  Body: bytes,
  IfNoneMatch: '*',
  ContentMD5: hash('md5', bytes, 'base64'),
});

/** What the SDK hands to its request handler. */
interface SignedRequest {
  method: string;
  protocol: string;
  hostname: string;
  port?: number;
  path: string;
  query?: Record<string, string>;
  headers: Record<string, string>;
  body?: Uint8Array;
}

type Carrier = (
  request: Pick<SignedRequest, 'method' | 'headers' | 'body'> & { url: URL },
  signal?: AbortSignal,
) => Promise<{ statusCode: number; headers: object; body: unknown }>;

/** The SDK signs and parses, and `carry` makes the request. */
export const createRequestHandler = (carry: Carrier): S3ClientConfig['requestHandler'] => ({
  async handle(request: SignedRequest, { abortSignal }: { abortSignal?: AbortSignal } = {}) {
    const { method, protocol, hostname, port, path, query, headers, body } = request;
    const url = new URL(`${protocol}//${hostname}${port ? `:${port}` : ''}${path}`);
    // In a signed query, a plus sign is not a space.
    url.search = String(new URLSearchParams(query)).replaceAll('+', '%20');
    const reply = await carry({ method, url, headers, body }, abortSignal);
    const texts = Object.entries(reply.headers).map(([name, value]) => [name, String(value)]);
    return {
      response: { statusCode: reply.statusCode, headers: Object.fromEntries(texts), body: reply.body },
    };
  },
});

export interface BucketError {
  name?: string;
  $metadata?: { httpStatusCode?: number; attempts?: number };
  $response?: { headers?: Record<string, string | undefined> };
}

/** Nothing when the server did not answer. */
export const httpStatus = (error: unknown): number | undefined =>
  (error as BucketError).$metadata?.httpStatusCode;

export function describeBucketError(error: unknown): string {
  const { name = '', $response } = error as BucketError;
  const status = httpStatus(error);
  if (!status) return messageOf(error);
  // The reply to a HEAD has no body, and the SDK then calls its error unknown.
  const said = [...new Set([name, messageOf(error)])].filter((text) => !/^(Unknown(Error)?|\d+)$/.test(text));
  const region = status === 301 || status === 400 ? $response?.headers?.['x-amz-bucket-region'] : undefined;
  return [`HTTP ${status}`, ...said].join(': ') + (region ? ` (the bucket's region is ${region})` : '');
}
