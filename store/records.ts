// A delivery's records, its journals aside. Each is written once, and the first writer wins.

import { z } from 'zod';
import type { Action } from '../protocol/action';
import type { Files } from '../protocol/files';
import { digestOfBytes } from '../protocol/identity';
import { actionRequest } from '../protocol/stored/action';
import * as v1 from '../protocol/stored/v1';
import * as v2 from '../protocol/stored/v2';
import * as v3 from '../protocol/stored/v3';
import {
  actionKey,
  actionsPrefix,
  artifactKey,
  DELIVERIES,
  deliveryShard,
  documentKey,
  INTENT_NAME,
  intentKey,
  tombstoneKey,
  tombstoneShard,
  workflowIdIn,
} from './layout';
import type { Store } from './store';

const encoder = new TextEncoder();
const decoder = new TextDecoder();

export const encodeRecord = (record: unknown): Uint8Array => encoder.encode(`${JSON.stringify(record)}\n`);

/** A record that cannot be read is an error, never an absence: absence would allow a send. */
export class DamagedRecordError extends Error {
  override readonly name = 'DamagedRecordError';

  /** `flaw`: what is wrong with it, without its key. */
  constructor(
    message: string,
    readonly flaw = message,
  ) {
    super(message);
  }
}

export function decodeRecord<Schema extends z.ZodType>(
  key: string,
  bytes: Uint8Array,
  schema: Schema,
): z.output<Schema> {
  try {
    return schema.parse(JSON.parse(decoder.decode(bytes)));
  } catch (error) {
    const flaw = error instanceof z.ZodError ? z.prettifyError(error) : 'it is not JSON';
    throw new DamagedRecordError(
      `The store's ${key} is damaged, or from a later release of Z29C: ${flaw}`,
      flaw,
    );
  }
}

export async function readRecord<Schema extends z.ZodType>(
  store: Store,
  key: string,
  schema: Schema,
): Promise<z.output<Schema> | undefined> {
  const bytes = await store.get(key);
  return bytes && decodeRecord(key, bytes, schema);
}

/** Stores the record unless the key is taken, and returns the one that the key holds. */
export async function writeRecord<Schema extends z.ZodType>(
  store: Store,
  key: string,
  schema: Schema,
  record: z.output<Schema>,
): Promise<z.output<Schema>> {
  if (await store.putIfAbsent(key, encodeRecord(record))) return record;
  const winner = await readRecord(store, key, schema);
  if (!winner) throw new Error(`The store's ${key} was deleted while it was being written`);
  return winner;
}

/** The command that owns a workflow ID. It outlives Temporal's record. */
export type Intent = Omit<z.output<typeof v3.intent>, 'v'> & { v: 1 | 2 | 3 };

export const storedIntent: z.ZodType<Intent> = z.discriminatedUnion('v', [v1.intent, v2.intent, v3.intent]);

export const readIntent = (store: Store, workflowId: string): Promise<Intent | undefined> =>
  readRecord(store, intentKey(workflowId), storedIntent);

/** Returns this very object if it won. */
export const writeIntent = (store: Store, workflowId: string, intent: Intent & { v: 3 }): Promise<Intent> =>
  writeRecord(store, intentKey(workflowId), storedIntent, intent);

export type StoredFile = z.output<typeof v2.file>;
/** The manifest of a delivery's files. */
export type Artifact = Omit<z.output<typeof v2.artifact>, 'v'> & { v: 1 | 2 };

export const storedArtifact: z.ZodType<Artifact> = z.discriminatedUnion('v', [v1.artifact, v2.artifact]);

export const readArtifact = (store: Store, workflowId: string): Promise<Artifact | undefined> =>
  readRecord(store, artifactKey(workflowId), storedArtifact);

/** The document, and then the attachments. */
export const filesIn = (artifact: Artifact): StoredFile[] => [artifact, ...(artifact.attachments ?? [])];

export type NewFile = Omit<StoredFile, 'digest' | 'bytes'> & { content: Uint8Array };

/** The bytes go first, so that a record never names bytes which are not there. The first record wins. */
export async function writeArtifact(
  store: Store,
  workflowId: string,
  { document, attachments = [] }: Files<NewFile>,
  { at, messages }: Pick<Artifact, 'at' | 'messages'>,
): Promise<Artifact> {
  const put = async ({ content, ...about }: NewFile): Promise<StoredFile> => {
    const digest = digestOfBytes(content);
    await store.putIfAbsent(documentKey(workflowId, digest, about.mediaType), content, { isFollowed: true });
    return { digest, bytes: content.length, ...about };
  };
  const [first, further] = await Promise.all([put(document), Promise.all(attachments.map(put))]);
  const record = { v: 2, ...first, at, attachments: further.length ? further : undefined, messages } as const;
  return writeRecord(store, artifactKey(workflowId), storedArtifact, record);
}

export async function readDocument(
  store: Store,
  workflowId: string,
  { digest, mediaType }: Pick<StoredFile, 'digest' | 'mediaType'>,
): Promise<Uint8Array | 'missing' | 'damaged'> {
  const content = await store.get(documentKey(workflowId, digest, mediaType));
  if (!content) return 'missing';
  return digestOfBytes(content) === digest ? content : 'damaged';
}

/** An action's first verdict. Rejections are kept too, or a reset could apply an old signal after all. */
export type StoredVerdict = z.output<typeof v1.verdict>;

/** Binds the action's key to its content, and returns the action that owns the key. */
export async function bindActionKey(
  store: Store,
  workflowId: string,
  action: Action,
  at: string,
): Promise<Action> {
  const key = actionKey(workflowId, action.key, 'request');
  return (await writeRecord(store, key, actionRequest, { v: 2, at, action })).action;
}

export const readVerdict = (
  store: Store,
  workflowId: string,
  key: string,
): Promise<StoredVerdict | undefined> => readRecord(store, actionKey(workflowId, key, 'verdict'), v1.verdict);

export const writeVerdict = (
  store: Store,
  workflowId: string,
  key: string,
  verdict: StoredVerdict,
): Promise<StoredVerdict> => writeRecord(store, actionKey(workflowId, key, 'verdict'), v1.verdict, verdict);

export interface ActionRecord {
  at: string;
  action: Action;
  status: StoredVerdict['status'] | 'pending';
  reason?: string;
}

/** Every well-formed action that was asked for, oldest first. */
export async function readActions(store: Store, workflowId: string): Promise<ActionRecord[]> {
  const actions: ActionRecord[] = [];
  for await (const key of store.list(actionsPrefix(workflowId))) {
    const request = key.endsWith('.request.json') && (await readRecord(store, key, actionRequest));
    if (!request) continue;
    const { at, action } = request;
    const verdict = await readVerdict(store, workflowId, action.key);
    actions.push({ at, action, status: verdict?.status ?? 'pending', reason: verdict?.reason });
  }
  return actions.sort((a, b) => a.at.localeCompare(b.at));
}

/** All that is left of an erased delivery: enough to tell a repeat from a conflict, and to stop both. */
export type Tombstone = z.output<typeof v1.tombstone>;

export const readTombstone = (store: Store, workflowId: string): Promise<Tombstone | undefined> =>
  readRecord(store, tombstoneKey(workflowId), v1.tombstone);

export const writeTombstone = (store: Store, workflowId: string, tombstone: Tombstone): Promise<Tombstone> =>
  writeRecord(store, tombstoneKey(workflowId), v1.tombstone, tombstone);

export async function holdsDeliveries(store: Store): Promise<boolean> {
  for await (const _ of store.list(DELIVERIES)) return true;
  return false;
}

export async function* deliveriesIn(store: Store, shard: string): AsyncIterable<string> {
  for await (const key of store.list(deliveryShard(shard))) {
    const workflowId = key.endsWith(`/${INTENT_NAME}`) ? workflowIdIn(key) : undefined;
    if (workflowId) yield workflowId;
  }
}

export async function* tombstonesIn(store: Store, shard: string): AsyncIterable<string> {
  for await (const key of store.list(tombstoneShard(shard))) {
    const workflowId = workflowIdIn(key);
    if (workflowId) yield workflowId;
  }
}
