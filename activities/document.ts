// Makes a delivery's files and messages, and commits them together.
import { iso } from '../protocol/clock';
import { documentName } from '../protocol/document-facts';
import { safeFilename, withoutExtension } from '../protocol/filename';
import {
  chooseMessage,
  type FileSource,
  filesOf,
  findContent,
  inFile,
  type Message,
  NEEDS_TEMPLATE,
  positionOfFile,
} from '../protocol/files';
import { digestOfBytes, digestOfJson } from '../protocol/identity';
import { PDF } from '../protocol/media-types';
import { FIRST_DEFINITION } from '../protocol/names';
import { describeProblems } from '../protocol/problems';
import { type Reason, reasonOf } from '../protocol/reasons';
import {
  contentOfFile,
  type FileFault,
  type KeptFile,
  readKeptFile,
  readKeptFiles,
} from '../store/kept-files';
import { documentKey } from '../store/layout';
import {
  type Artifact,
  filesIn,
  type NewFile,
  readDocument,
  type StoredFile,
  writeArtifact,
} from '../store/records';
import type { StoredDelivery } from './step';

/** Only a mail's document is named for its reader: an archive may rely on the workflow ID, which no other has. */
async function nameForReader({ deps, intent }: StoredDelivery, name?: string): Promise<string | undefined> {
  const { command, definition } = intent;
  if (!name || definition === FIRST_DEFINITION || positionOfFile(filesOf(command), name) >= 0)
    return undefined;
  for (const { destination } of command.deliveries)
    if (!(await deps.destinations.get(destination))?.isMail) return undefined;
  return name;
}

async function render(
  delivery: StoredDelivery,
  { template = '', data, ...source }: FileSource,
  position: number,
): Promise<KeptFile | Reason> {
  const { deps, intent } = delivery;
  const { subject } = intent.command;
  const result = await deps.documents.render(template, data, subject, subject, intent.definition);
  switch (result.status) {
    case 'rendered': {
      const { bytes, mediaType = PDF, readable, templateDigest, renderer, defaults } = result;
      const lineage = { inputDigest: digestOfJson(data), template, templateDigest, renderer, defaults };
      const filename = source.filename ?? (await nameForReader(delivery, result.name));
      return { content: bytes, filename, mediaType, readable, lineage };
    }
    case 'invalid-data': {
      // A gateway and a stored batch check the data first, so it has fitted some host's template.
      const hasFitted = intent.sender !== undefined || intent.batchPart !== undefined;
      const code = hasFitted || result.mayFitElsewhere ? 'template-mismatch' : 'invalid-data';
      return reasonOf(code, describeProblems(inFile(position, result.problems)));
    }
    case 'stopped':
      return reasonOf(result.cause, result.message);
  }
}

function reasonOfFaults(faults: FileFault[], hasAttachments: boolean): Reason {
  const those = (kind: FileFault['kind']): FileFault[] => faults.filter((fault) => fault.kind === kind);
  if (those('invalid').length) return reasonOf('invalid-data', describeProblems(those('invalid')));
  // As a failure it is tried again with no person's help, and the original may be only a moment behind.
  if (those('later').length) throw new Error(describeProblems(those('later')));
  return reasonOf('missing-upload', hasAttachments ? faults.map(({ field }) => field).join(', ') : undefined);
}

/** Those that its mail steps send. They are stored, so that a repeat is the same whatever becomes of the template. */
async function composeMessages(
  { deps, intent: { command, definition } }: StoredDelivery,
  document: NewFile,
): Promise<{ messages?: Record<string, Message> } | Reason> {
  const messages = new Map<string, Message>();
  const { template, data } = findContent(contentOfFile(command.document, document.lineage));
  for (const [index, step] of command.deliveries.entries()) {
    const name = chooseMessage(command, step, definition);
    if (name === undefined || messages.has(name)) continue;
    const configured = await deps.destinations.get(step.destination);
    if (configured && !configured.isMail) continue;
    const result = template
      ? await deps.documents.message(template, data, name, command.subject, true)
      : undefined;
    if (result?.status === 'composed') messages.set(name, result.message);
    // A worker that lacks the destination cannot tell a message from any other parameter of that name.
    else if (!configured) continue;
    else if (name !== step.params.message && (!result || result.isMissing)) continue;
    else if (result) return reasonOf(result.cause, result.message);
    else return reasonOf('invalid-data', `deliveries[${index}].params.message: ${NEEDS_TEMPLATE}`);
  }
  return { messages: messages.size ? Object.fromEntries(messages) : undefined };
}

/** It comes last, so that the command's own files keep their positions. */
function readableOf({ filename, lineage }: NewFile, content: Uint8Array, others: NewFile[]): NewFile {
  const stem = withoutExtension(filename);
  const isTaken = positionOfFile(others, stem) >= 0;
  return {
    content,
    filename: safeFilename(`${stem}${isTaken ? ' (readable)' : ''}.pdf`, ''),
    lineage: { ...lineage, readable: true },
  };
}

async function makeAndStore(delivery: StoredDelivery): Promise<Reason | undefined> {
  const { deps, workflowId, intent } = delivery;
  const { command } = intent;
  const kept = await readKeptFiles(deps, command);
  if (kept.faults.length) return reasonOfFaults(kept.faults, Boolean(command.attachments));
  const files: NewFile[] = [];
  let readable: Uint8Array | undefined;
  for (const [position, source] of filesOf(command).entries()) {
    const made = kept.files[position] ?? (await render(delivery, source, position));
    if ('code' in made) return made;
    const { content, mediaType, lineage } = made;
    const filename =
      made.filename ?? (await nameForReader(delivery, source.about?.title && documentName(source.about)));
    if (!position) readable = made.readable;
    files.push({
      content,
      filename: safeFilename(filename, workflowId, mediaType),
      mediaType: mediaType === PDF ? undefined : mediaType,
      // Only a document's data is needed again, for messages and for the index.
      lineage: { definition: intent.definition, ...lineage, data: position ? undefined : lineage.data },
    });
  }
  const [document, ...attachments] = files as [NewFile, ...NewFile[]];
  // A copy may name it among its attachments.
  if (readable && attachments.every(({ content }) => Buffer.compare(content, readable)))
    attachments.push(readableOf(document, readable, attachments));
  const composed = await composeMessages(delivery, document);
  if ('code' in composed) return composed;
  const about = { at: iso(deps.clock.now()), ...composed };
  delivery.artifact = await writeArtifact(deps.store, workflowId, { document, attachments }, about);
  return undefined;
}

/** Makes and stores the files, or says why they cannot be made. */
export function generate(delivery: StoredDelivery): Promise<Reason | undefined> {
  const { limits } = delivery.deps;
  const { command } = delivery.intent;
  return limits && filesOf(command).some(({ template }) => !template)
    ? limits.withUpload(command.subject, () => makeAndStore(delivery))
    : makeAndStore(delivery);
}

/** A file's bytes, checked against its digest and made again if they are gone; else what is wrong. */
export async function verifiedBytes(
  delivery: StoredDelivery,
  artifact: Artifact,
  file: StoredFile,
): Promise<Uint8Array | string> {
  const { deps, workflowId, intent } = delivery;
  const position = filesIn(artifact).indexOf(file);
  const bytes = position ? `the stored bytes of attachment ${position}` : 'the stored bytes';
  const stored = await readDocument(deps.store, workflowId, file);
  if (stored === 'damaged') return `${bytes} have changed`;
  if (stored !== 'missing') return stored;
  const named = filesOf(intent.command)[position];
  const source = named ?? intent.command.document;
  const made =
    (await readKeptFile(deps, intent.command.subject, source)) ?? (await render(delivery, source, position));
  const again = 'content' in made && (named ? made.content : made.readable);
  if (!again || digestOfBytes(again) !== file.digest)
    return `${bytes} are gone, and the same bytes cannot be made again`;
  await deps.store.putIfAbsent(documentKey(workflowId, file.digest, file.mediaType), again);
  return again;
}
