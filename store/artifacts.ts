import type { z } from 'zod';
import { artifactSchema } from '../protocol/evidence';
import { digestOfBytes } from '../protocol/identity';
import { artifactKey, documentKey } from './layout';
import { readRecord, writeRecord } from './records';
import type { Store } from './store';

export type Artifact = z.output<typeof artifactSchema>;

export const readArtifact = (store: Store, workflowId: string): Promise<Artifact | undefined> =>
  readRecord(store, artifactKey(workflowId), artifactSchema);

/** The bytes go first, so that a record never names bytes which are not there. The first record wins. */
export async function writeArtifact(
  store: Store,
  workflowId: string,
  content: Uint8Array,
  about: Pick<Artifact, 'filename' | 'at' | 'lineage'>,
): Promise<Artifact> {
  const digest = digestOfBytes(content);
  await store.putIfAbsent(documentKey(workflowId, digest), content);
  const artifact: Artifact = { v: 1, digest, bytes: content.length, ...about };
  return writeRecord(store, artifactKey(workflowId), artifactSchema, artifact);
}

export async function readDocument(
  store: Store,
  workflowId: string,
  { digest }: Pick<Artifact, 'digest'>,
): Promise<Uint8Array | 'missing' | 'damaged'> {
  const content = await store.get(documentKey(workflowId, digest));
  if (!content) return 'missing';
  return digestOfBytes(content) === digest ? content : 'damaged';
}
