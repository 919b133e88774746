import { createHash } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { proxied, QUICK, type Said, type Seen, serveHttp } from './serving';

export const PAGE = 20;
export const S3_KEY = { accessKeyId: 'stand-in-id', secretAccessKey: 'stand-in-secret' };
export const S3_CONTRACT = { dedupe: { window: '30d' }, lookup: { settle: '0s' }, withdraw: {} };
export const s3Error = (status: number, code: string): Said => [
  status,
  `<Error><Code>${code}</Code><Message>${code}</Message></Error>`,
];
/** For a proxy's rule: the server says that it has stored an object, other than a probe. */
export const putStored = ({ request, text }) =>
  /^PUT (?!\S*\.part\b)/.test(request) && text.startsWith('HTTP/1.1 200');

/** A rule that answers 429 to a write within a second of the last one that it let through to that key, as R2 does. */
export function oneWriteASecond() {
  const lastWrites = new Map<string, number>();
  const rule = ({ method, url }: Seen) => {
    if (method !== 'PUT' && method !== 'DELETE') return undefined;
    if (Date.now() - (lastWrites.get(url.pathname) ?? 0) >= 1000)
      return void lastWrites.set(url.pathname, Date.now());
    rule.refusals++;
    return s3Error(429, 'TooManyRequests');
  };
  rule.refusals = 0;
  return rule;
}

/** The part of S3 that Z29C uses, with one bucket. `condition` makes it as careless as some real servers. */
export async function s3Rig(condition: 'atomic' | 'ignored' | 'racy' = 'atomic') {
  const objects = new Map<string, { bytes: Buffer; headers: Record<string, string> }>();
  /** Every write that landed, less those deleted, so that an overwrite counts. */
  let writes: { key: string; bytes: Buffer }[] = [];
  const rules: ((request: Seen) => Said | undefined)[] = [];

  async function put(key: string, { headers, body }: Seen): Promise<Said> {
    const md5 = createHash('md5').update(body).digest();
    if (headers['content-md5'] !== md5.toString('base64')) return s3Error(400, 'BadDigest');
    if (condition !== 'ignored' && headers['if-none-match'] === '*' && objects.has(key))
      return s3Error(412, 'PreconditionFailed');
    if (condition === 'racy') await sleep(200);
    const etag = `"${md5.toString('hex')}"`;
    const metadata = Object.entries(headers).filter(([name]) => name.startsWith('x-amz-meta-'));
    objects.set(key, { bytes: body, headers: { etag, ...(Object.fromEntries(metadata) as object) } });
    writes.push({ key, bytes: body });
    return [200, '', { etag }];
  }

  function list(query: URLSearchParams): Said {
    const after = query.get('continuation-token') ?? '';
    const keys = [...objects.keys()]
      .filter((key) => key.startsWith(query.get('prefix') ?? '') && key > after)
      .sort();
    const contents = keys.slice(0, PAGE).map((key) => `<Contents><Key>${key}</Key></Contents>`);
    const next = keys.length > PAGE ? `<NextContinuationToken>${keys[PAGE - 1]}</NextContinuationToken>` : '';
    return [200, `<ListBucketResult>${contents.join('')}${next}</ListBucketResult>`];
  }

  const api = await serveHttp((request) => {
    const { method, url, headers } = request;
    const ruled = rules.map((rule) => rule(request)).find(Boolean);
    if (ruled) return ruled;
    if (!headers.authorization?.includes(`Credential=${S3_KEY.accessKeyId}/`))
      return s3Error(403, 'InvalidAccessKeyId');
    const [, bucket, ...path] = url.pathname.split('/').map(decodeURIComponent);
    const key = path.join('/');
    if (bucket !== 'documents') return s3Error(404, 'NoSuchBucket');
    if (!key) return list(url.searchParams);
    if (method === 'PUT') return put(key, request);
    const object = objects.get(key);
    if (method !== 'DELETE') return object ? [200, object.bytes, object.headers] : s3Error(404, 'NoSuchKey');
    if (headers['if-match'] && headers['if-match'] !== object?.headers.etag)
      return s3Error(412, 'PreconditionFailed');
    objects.delete(key);
    writes = writes.filter((write) => write.key !== key);
    return [204];
  });
  const { proxy, goDown } = await proxied(api.port);
  const bucket = { type: 's3', bucket: 'documents', endpoint: `http://127.0.0.1:${proxy.port}`, ...S3_KEY };
  return {
    objects,
    rules,
    requests: api.requests,
    proxy,
    goDown,
    /** What a destination and a store have in common. */
    bucket,
    settings: { ...bucket, prefix: '2026/', contract: S3_CONTRACT, ...QUICK },
    wrongCredentials: { accessKeyId: 'revoked-id', secretAccessKey: 'revoked-secret' },
    held: () => writes.map(({ key, bytes }) => ({ filename: key.replace('2026/', ''), bytes })),
    loseReply: () => proxy.loseReply(putStored),
    forgetKeys: () => objects.clear(),
    close: () => Promise.all([proxy.close(), api.close()]),
  };
}
