import { randomUUID } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import {
  CreateBucketCommand,
  GetObjectCommand,
  ListBucketsCommand,
  ListObjectVersionsCommand,
  PutBucketVersioningCommand,
  PutObjectCommand,
} from '@aws-sdk/client-s3';
import { bucketClient } from '../../config/s3-bucket';
import { freePort } from '../support/ports';
import { putStored, S3_CONTRACT } from '../support/stand-ins/s3';
import { proxied, QUICK } from '../support/stand-ins/serving';
import { installed, serverDirectory, startServer } from './server';

const KEY = { accessKeyId: 'seaweed-test-id', secretAccessKey: 'seaweed-test-secret' };
/** It keeps every version, so that a second put under one name counts as a second copy. */
const VERSIONED = 'archive';
const PLAIN = 'journals';
const ROLES = ['master', 'volume', 'filer', 's3'];

async function start() {
  const directory = serverDirectory('seaweedfs');
  const credentials = [{ accessKey: KEY.accessKeyId, secretKey: KEY.secretAccessKey }];
  const identities = [{ name: 'test', credentials, actions: ['Admin', 'Read', 'Write', 'List'] }];
  writeFileSync(join(directory, 's3.json'), JSON.stringify({ identities }));
  const port = await freePort(1, 2, 3, 4, 5, 6, 7);
  const flags = [
    ...ROLES.flatMap((role, index) => [
      `${role}.port=${port + index}`,
      `${role}.port.grpc=${port + 4 + index}`,
    ]),
    ...['dir=.', 'ip=127.0.0.1', 'ip.bind=127.0.0.1', 'master.peers=none', 'master.telemetry=false'],
    ...['master.volumeSizeLimitMB=256', 'volume.max=64', 'volume.minFreeSpace=100MiB'],
    ...[
      's3',
      's3.config=s3.json',
      's3.port.iceberg=0',
      'filer.localSocket=filer.sock',
      's3.localSocket=s3.sock',
    ],
  ];
  const s3Port = port + ROLES.indexOf('s3');
  const endpoint = `http://127.0.0.1:${s3Port}`;
  const admin = bucketClient({ ...KEY, endpoint, bucket: PLAIN, prefix: '' }, { maxAttempts: 1 });
  const server = await startServer(
    installed('weed'),
    ['server', ...flags.map((flag) => `-${flag}`)],
    directory,
    async () => {
      const { Buckets = [] } = await admin.send(new ListBucketsCommand());
      for (const Bucket of [VERSIONED, PLAIN]) {
        if (!Buckets.some(({ Name }) => Name === Bucket))
          await admin.send(new CreateBucketCommand({ Bucket }));
        // It answers before it has a volume to write to.
        await admin.send(new PutObjectCommand({ Bucket, Key: 'ready', Body: 'yes' }));
      }
    },
  );
  await admin.send(
    new PutBucketVersioningCommand({ Bucket: VERSIONED, VersioningConfiguration: { Status: 'Enabled' } }),
  );
  return { ...server, admin, port: s3Port };
}

/** One SeaweedFS for a file's tests. Each rig has a prefix and a cutting proxy of its own. */
export function useSeaweedFs() {
  let server: Awaited<ReturnType<typeof start>>;
  beforeAll(async () => {
    server = await start();
  });
  afterAll(() => server?.close());

  async function rigOn(bucket: string) {
    const { proxy, goDown } = await proxied(server.port);
    const endpoint = `http://127.0.0.1:${proxy.port}`;
    return {
      place: { type: 's3', bucket, prefix: `${randomUUID()}/`, endpoint, ...KEY },
      proxy,
      goDown,
      loseReply: () => proxy.loseReply(putStored),
      close: () => proxy.close(),
    };
  }

  async function destinationRig() {
    const { admin } = server;
    const rig = await rigOn(VERSIONED);
    const { bucket: Bucket, prefix: Prefix } = rig.place;
    async function held() {
      const { Versions = [], DeleteMarkers = [] } = await admin.send(
        new ListObjectVersionsCommand({ Bucket, Prefix }),
      );
      const kept = Versions.filter(({ Key }) => !DeleteMarkers.some((marker) => marker.Key === Key));
      return Promise.all(
        kept.map(async ({ Key, VersionId }) => {
          const { Body } = await admin.send(new GetObjectCommand({ Bucket, Key, VersionId }));
          return { filename: Key!.slice(Prefix.length), bytes: await Body!.transformToByteArray() };
        }),
      );
    }
    return {
      ...rig,
      settings: { ...rig.place, contract: S3_CONTRACT, ...QUICK },
      wrongCredentials: { secretAccessKey: 'a-revoked-secret' },
      held,
      overwrite: (name: string) =>
        admin.send(new PutObjectCommand({ Bucket, Key: Prefix + name, Body: 'a copy' })),
      // A bucket remembers a key for as long as it holds the object.
      forgetKeys() {},
    };
  }

  return { destinationRig, storeRig: () => rigOn(PLAIN) };
}
