import { resolve } from 'node:path';
import { z } from 'zod';
import { count } from '../config/numbers';
import { postgresUrl } from '../config/postgres';
import { bucketChecks, bucketSettings } from '../config/s3-bucket';
import { positiveDuration } from '../protocol/duration';
import { label } from '../protocol/fields';
import { normaliseText } from '../protocol/unicode';
import { DirectoryStore } from './directory-store';
import { pinStore } from './identity';
import { PostgresStore } from './postgres-store';
import type { Store } from './store';

const common = z.strictObject({
  retain: positiveDuration
    .prefault('4020d')
    .describe(
      'How long a settled delivery is kept. The default covers ten years from the end of its year, as tax laws commonly ask.',
    ),
  retainBySubject: z
    .record(label, positiveDuration)
    .optional()
    .describe('Replaces `retain` for some subjects, as in `{ acme: 400d }`.'),
  uploadQuotaMb: count
    .optional()
    .describe(
      'How many megabytes of uploads each subject may keep through the gateway. The default is 10,000.',
    ),
});

export const storeSettings = z.discriminatedUnion(
  'type',
  [
    common.extend({
      type: z.literal('directory'),
      path: z.string().min(1).describe('The folder that holds the records.'),
    }),
    common.extend({ type: z.literal('s3'), ...bucketSettings }).check(...bucketChecks),
    common.extend({ type: z.literal('postgres'), url: postgresUrl }),
  ],
  { error: 'must have the type "directory", "s3" or "postgres"' },
);
export type StoreSettings = z.output<typeof storeSettings>;

export function readRetention({ retain, retainBySubject = {} }: StoreSettings): (subject: string) => number {
  const own = new Map(Object.entries(retainBySubject).map(([subject, ms]) => [normaliseText(subject), ms]));
  return (subject) => own.get(subject) ?? retain;
}

/**
 * `directory` is what relative paths start from. Opening writes nothing, so readers need no write access. The store is
 * pinned: see `pinStore`, also for `beforeBlindWrite`.
 */
export async function openStore(
  settings: StoreSettings,
  directory: string,
  beforeBlindWrite?: () => Promise<unknown>,
): Promise<Store> {
  if (settings.type === 'directory')
    return pinStore(new DirectoryStore(resolve(directory, settings.path)), beforeBlindWrite);
  if (settings.type === 'postgres') return pinStore(new PostgresStore(settings.url), beforeBlindWrite);
  const { S3Store } = require('./s3-store') as typeof import('./s3-store');
  return pinStore(new S3Store(settings), beforeBlindWrite);
}
