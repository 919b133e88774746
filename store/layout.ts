// Where everything lies in the store. README.md describes it.

import type { BatchName } from '../protocol/batch';
import { batchIdOf, shortHash } from '../protocol/identity';
import { normaliseText } from '../protocol/unicode';

/** Keeps directories small, and lets the sweep work in pages. */
export const SHARDS = Array.from({ length: 256 }, (_, shard) => shard.toString(16).padStart(2, '0'));

/** Work on the whole store is split into this many parts. */
export const PARTS = 16;
export const shardsOf = (part: number): string[] =>
  SHARDS.filter((shard) => shard.startsWith(part.toString(16)));

export const ID_PREFIX = 'delivery-';
export const shardOf = (workflowId: string): string =>
  workflowId.slice(ID_PREFIX.length, ID_PREFIX.length + 2);
export const hex = (digest: string): string => digest.replace('sha256:', '');

export const workflowIdIn = (key: string): string | undefined => /delivery-[0-9a-f]{32}/.exec(key)?.[0];

export const IDENTITY_KEY = 'store.json';

export const CHECKPOINTS = 'checkpoints/';
/** They sort by time, and a day's lie together so that they can be deleted together. */
export const checkpointKey = (isoTime: string, id: string): string =>
  `${CHECKPOINTS}${isoTime.replace('T', '/').replaceAll(':', '')}-${id}.json`;
export const dayOfCheckpoint = (key: string): string => key.slice(0, key.lastIndexOf('/') + 1);

export const lostPrefix = (shortId: string): string => `restores/${shortId}/`;
export const lostDeliveryKey = (shortId: string, restore: string): string =>
  `${lostPrefix(shortId)}${restore}.json`;

/** Where a directory store has its index, unless the config names another place. It is no record. */
export const INDEX_FILE = 'index/index.sqlite';

export const DELIVERIES = 'deliveries/';
export const deliveryShard = (shard: string): string => `${DELIVERIES}${shard}/`;
/** A delivery's files share one directory, since each further one would cost an fsync. */
export const deliveryPrefix = (workflowId: string): string =>
  `${deliveryShard(shardOf(workflowId))}${workflowId}/`;

export const INTENT_NAME = 'intent.json';
export const intentKey = (workflowId: string): string => deliveryPrefix(workflowId) + INTENT_NAME;
export const artifactKey = (workflowId: string): string => `${deliveryPrefix(workflowId)}artifact.json`;
export const documentKey = (workflowId: string, digest: string, mediaType?: string): string =>
  `${deliveryPrefix(workflowId)}${hex(digest)}.${mediaType ? 'bin' : 'pdf'}`;

/** The hash keeps `Mail` and `mail` apart where file names ignore case. */
const stepStem = (workflowId: string, stepId: string): string =>
  `${deliveryPrefix(workflowId)}${stepId}-${shortHash(stepId).slice(0, 8)}.`;

export const approvalKey = (workflowId: string, stepId: string, position = 0): string =>
  `${stepStem(workflowId, stepId)}approval${position ? `-${position}` : ''}.json`;

export const correctionsPrefix = (workflowId: string): string => `${deliveryPrefix(workflowId)}corrections/`;

/** The start of a journal's keys. */
export const journalStem = (workflowId: string, stepId: string, withdrawal?: number): string =>
  `${stepStem(workflowId, stepId)}${withdrawal ? `withdrawal-${withdrawal}` : 'send'}.`;
export const entryKey = (stem: string, position: number): string =>
  `${stem}${String(position).padStart(6, '0')}.json`;

export const actionsPrefix = (workflowId: string): string => `${deliveryPrefix(workflowId)}actions/`;
export const actionKey = (workflowId: string, key: string, part: 'request' | 'verdict'): string =>
  `${actionsPrefix(workflowId)}${shortHash(key)}.${part}.json`;

export const tombstoneShard = (shard: string): string => `tombstones/${shard}/`;
export const tombstoneKey = (workflowId: string): string =>
  `${tombstoneShard(shardOf(workflowId))}${workflowId}.json`;

export const reportKeyOf = (effectKey: string): string =>
  `report-keys/${effectKey.slice(0, 2)}/${effectKey}.json`;

export const mailboxPrefix = (...identity: string[]): string => `mailboxes/${shortHash(...identity)}/`;

export const sealedPrefix = (name: string): string => `sealed/${name}/`;

export const UPLOADS = 'uploads/';
export const uploadsOfSubject = (subject: string): string =>
  `${UPLOADS}${shortHash(normaliseText(subject))}/`;
export const uploadPrefix = (subject: string, digest: string): string =>
  `${uploadsOfSubject(subject)}${hex(digest)}/`;

const folderOf = (subject?: string): string =>
  subject === undefined ? '' : `${shortHash(normaliseText(subject))}/`;

/** Logs lie apart from rows, so that listing the batches does not list their rows. */
export const batchLogs = (subject?: string): string => `batches/${folderOf(subject)}`;
export const batchLogStem = ({ subject, name }: BatchName): string =>
  `${batchLogs(subject)}${batchIdOf(subject, name)}/`;

export const batchRows = (subject?: string): string => `batch-rows/${folderOf(subject)}`;

export const openRuns = (subject: string): string => `${batchRows(subject)}open/`;
export const openRunKey = (subject: string, rows: string): string => `${openRuns(subject)}${rows}.json`;

export const owedRowsPrefix = (subject?: string): string => `owed-rows/${folderOf(subject)}`;
