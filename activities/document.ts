import { iso } from '../protocol/clock';
import type { Command } from '../protocol/command';
import { safeFilename } from '../protocol/filename';
import { digestOfBytes, digestOfJson } from '../protocol/identity';
import { DEFINITION_VERSION } from '../protocol/names';
import { describeProblems } from '../protocol/problems';
import { type Reason, reasonOf } from '../protocol/reasons';
import { documentKey } from '../store/layout';
import { type Artifact, readDocument, writeArtifact } from '../store/records';
import { readUpload } from '../store/uploads';
import type { Dependencies } from './dependencies';
import type { StoredDelivery } from './step';

type Made = { bytes: Uint8Array; lineage: Omit<Artifact['lineage'], 'definition'> } | { reason: Reason };

async function make({ store, documents }: Dependencies, { subject, document }: Command): Promise<Made> {
  const { upload, template = '', data } = document;
  if (upload) {
    const bytes = await readUpload(store, subject, upload);
    return bytes ? { bytes, lineage: { inputDigest: upload } } : { reason: reasonOf('missing-upload') };
  }
  const result = await documents.render(template, data, subject);
  switch (result.status) {
    case 'rendered': {
      const { bytes, templateDigest, renderer } = result;
      return { bytes, lineage: { inputDigest: digestOfJson(data), template, templateDigest, renderer } };
    }
    case 'invalid-data':
      return { reason: reasonOf('invalid-data', describeProblems(result.problems)) };
    case 'stopped':
      return { reason: reasonOf(result.cause, result.message) };
  }
}

/** Makes and stores the document, or says why it cannot be made. */
export function generate(delivery: StoredDelivery): Promise<Reason | undefined> {
  const { limits } = delivery.deps;
  const { subject, document } = delivery.intent.command;
  return document.upload && limits
    ? limits.withUpload(subject, () => makeAndStore(delivery))
    : makeAndStore(delivery);
}

async function makeAndStore(delivery: StoredDelivery): Promise<Reason | undefined> {
  const { deps, workflowId, intent } = delivery;
  const made = await make(deps, intent.command);
  if ('reason' in made) return made.reason;
  delivery.artifact = await writeArtifact(deps.store, workflowId, made.bytes, {
    filename: safeFilename(intent.command.document.filename, workflowId),
    at: iso(deps.clock.now()),
    lineage: { definition: DEFINITION_VERSION, ...made.lineage },
  });
  return undefined;
}

/** The artifact's bytes, checked against its digest and made again if they are gone; else what is wrong. */
export async function verifiedBytes(
  { deps, workflowId, intent }: StoredDelivery,
  artifact: Artifact,
): Promise<Uint8Array | string> {
  const stored = await readDocument(deps.store, workflowId, artifact);
  if (stored === 'damaged') return 'the stored bytes have changed';
  if (stored !== 'missing') return stored;
  const made = await make(deps, intent.command);
  if ('reason' in made || digestOfBytes(made.bytes) !== artifact.digest) {
    return 'the stored bytes are gone, and the same bytes cannot be made again';
  }
  await deps.store.putIfAbsent(documentKey(workflowId, artifact.digest), made.bytes);
  return made.bytes;
}
