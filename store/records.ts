// A delivery's records, its journals aside. Each is written once, and the first writer wins.

import { z } from 'zod';
import type { Action } from '../protocol/action';
import type { Files } from '../protocol/files';
import { digestOfBytes } from '../protocol/identity';
import * as v1 from '../protocol/stored/v1';
import * as v2 from '../protocol/stored/v2';
import {
  actionKey,
  actionsPrefix,
  artifactKey,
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
}

export function decodeRecord<Schema extends z.ZodType>(
  key: string,
  bytes: Uint8Array,
  schema: Schema,
): z.output<Schema> {
  try {
    return schema.parse(JSON.parse(decoder.decode(bytes)));
  } catch (error) {
    const cause = error instanceof z.ZodError ? z.prettifyError(error) : 'it is not JSON';
    throw new DamagedRecordError(`The store's ${key} is damaged, or from a later release of Z29C: ${cause}`);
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

/** The command that owns a workflow ID. It outlives Temporal's record. Hooks see `v` as 1, whichever form is stored. */
export type Intent = Omit<z.output<typeof v2.intent>, 'v'> & { v: 1 };

const storedIntent = z.discriminatedUnion('v', [v1.intent, v2.intent]);

export async function readIntent(store: Store, workflowId: string): Promise<Intent | undefined> {
  const stored = await readRecord(store, intentKey(workflowId), storedIntent);
  return stored && { ...stored, v: 1 };
}

/** Returns this very object if it won. A worker of 0.1.0 would pass a hold by, so it must not be able to read one. */
export async function writeIntent(store: Store, workflowId: string, intent: Intent): Promise<Intent> {
  const { command, batchPart } = intent;
  const isAsReleased = batchPart === undefined && v1.command.safeParse(command).success;
  const record = isAsReleased ? intent : ({ ...intent, v: 2 } as const);
  const winner = await writeRecord(store, intentKey(workflowId), storedIntent, record);
  return winner === record ? intent : { ...winner, v: 1 };
}

export type StoredFile = z.output<typeof v2.file>;
/** The manifest of a delivery's files. Readers see `v` as 1, whichever form is stored. */
export type Artifact = Omit<z.output<typeof v2.artifact>, 'v'> & { v: 1 };

const storedArtifact = z.discriminatedUnion('v', [v1.artifact, v2.artifact]);

export async function readArtifact(store: Store, workflowId: string): Promise<Artifact | undefined> {
  const stored = await readRecord(store, artifactKey(workflowId), storedArtifact);
  return stored && { ...stored, v: 1 };
}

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
    await store.putIfAbsent(documentKey(workflowId, digest, about.mediaType), content);
    return { digest, bytes: content.length, ...about };
  };
  const [{ lineage, ...first }, further] = await Promise.all([
    put(document),
    Promise.all(attachments.map(put)),
  ]);
  const plain = { ...first, at, lineage };
  // A worker of 0.1.0 would send the document alone, and as a PDF, so it must not be able to read any other.
  const record =
    further.length || messages || first.mediaType
      ? ({ v: 2, ...plain, attachments: further.length ? further : undefined, messages } as const)
      : ({ v: 1, ...plain } as const);
  return { ...(await writeRecord(store, artifactKey(workflowId), storedArtifact, record)), v: 1 };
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

const actionRequest = z.discriminatedUnion('v', [v1.actionRequest, v2.actionRequest]);

/** Binds the action's key to its content, and returns the action that owns the key. */
export async function bindActionKey(
  store: Store,
  workflowId: string,
  action: Action,
  at: string,
): Promise<Action> {
  const key = actionKey(workflowId, action.key, 'request');
  const request =
    action.action === 'approve' ? ({ v: 2, at, action } as const) : ({ v: 1, at, action } as const);
  return (await writeRecord(store, key, actionRequest, request)).action;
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
