// The files of a command that exist already: its uploads, and what it takes from earlier deliveries.
import { withDefaults } from '../protocol/defaults';
import { safeFilename } from '../protocol/filename';
import {
  type FileSource,
  type Files,
  fieldOfFile,
  filesOf,
  positionOfFile,
  sharedNameProblems,
} from '../protocol/files';
import { mediaTypeOf } from '../protocol/media-types';
import { isInvalidInput, type Problem } from '../protocol/problems';
import { MAX_UPLOAD_BYTES, mediaTypeOfUpload, TOO_LARGE_TOGETHER } from '../protocol/upload';
import { StepJournals } from './journal';
import { filesIn, readArtifact, readDocument, readIntent, type StoredFile } from './records';
import type { Store } from './store';
import { readUpload } from './uploads';

export interface KeptFile {
  content: Uint8Array;
  /** As the command asks, or else as the earlier delivery named it. */
  filename?: string;
  mediaType: string;
  /** The PDF of a document that is XML. */
  readable?: Uint8Array;
  lineage: Omit<StoredFile['lineage'], 'definition'>;
}

export interface FileFault extends Problem {
  /** `missing`: an upload has to be made again. `later`: the same command may work once the store has more. */
  kind: 'invalid' | 'missing' | 'later';
}

export interface FileSources {
  store: Store;
  /** Temporal has a delivery before the store does. */
  runs?: { status(workflowId: string): Promise<{ subject: string; state: string } | undefined> };
  /** Uploads that have yet to be stored, by digest. */
  local?: ReadonlyMap<string, Uint8Array>;
}

/** The template and the whole data of which a stored file was made. An upload has only its `about`, as the data. */
export const contentOfFile = (
  source: FileSource | undefined,
  { template, data, defaults }: KeptFile['lineage'],
): Pick<FileSource, 'template' | 'data'> => ({
  template,
  data: data ?? withDefaults(source?.data, defaults),
});

async function uploaded(
  { store, local }: FileSources,
  subject: string,
  { upload = '', filename, about }: FileSource,
): Promise<KeptFile | FileFault> {
  const content = local?.get(upload) ?? (await readUpload(store, subject, upload));
  if (!content) {
    const message = 'is not an upload of this subject, or has expired; upload the file';
    return { kind: 'missing', field: 'upload', message };
  }
  try {
    const mediaType = mediaTypeOfUpload(content, filename);
    return { content, filename, mediaType, lineage: { inputDigest: upload, data: about } };
  } catch (error) {
    if (!isInvalidInput(error)) throw error;
    return { kind: 'invalid', field: 'upload', message: error.problems[0]?.message ?? '' };
  }
}

async function copied(
  { store, runs }: FileSources,
  subject: string,
  { from = '', fromFile, filename }: FileSource,
): Promise<KeptFile | FileFault> {
  const fault = (kind: FileFault['kind'], message: string): FileFault => ({ kind, field: 'from', message });
  const notYet = fault('later', 'names a delivery whose document has yet to be made; wait until it is');
  const { command } = (await readIntent(store, from)) ?? {};
  if (command?.subject !== subject) {
    const run = command ? undefined : await runs?.status(from);
    if (run?.subject === subject && run.state === 'recorded') return notYet;
    // One message for a missing delivery and for another subject's, so that it gives nothing away.
    return fault('invalid', 'must be the workflow ID of a delivery of the same subject that is still kept');
  }
  // Before the artifact, so that no settled delivery is seen without its document.
  const journals = await Promise.all(
    command.deliveries.map(({ id }) => new StepJournals(store, from, id).refresh()),
  );
  const artifact = await readArtifact(store, from);
  if (!artifact)
    return journals.every(({ settled }) => settled)
      ? fault('invalid', 'names a delivery that ended before its document was made')
      : notYet;
  const position = fromFile === undefined ? 0 : positionOfFile(filesIn(artifact), fromFile);
  const file = filesIn(artifact)[position];
  if (!file) return { ...fault('invalid', 'is not the name of a file of that delivery'), field: 'fromFile' };
  const pdf = position ? undefined : artifact.attachments?.find(({ lineage }) => lineage.readable);
  const content = await readDocument(store, from, file);
  const readable = pdf && (await readDocument(store, from, pdf));
  const lost = (how: string): FileFault =>
    fault('later', `names a delivery whose file is ${how}; restore it from a backup of the store`);
  if (typeof content === 'string') return lost(content);
  if (typeof readable === 'string') return lost(readable);
  const { definition, defaults, readable: _, ...lineage } = file.lineage;
  return {
    content,
    readable,
    filename: filename ?? file.filename,
    mediaType: mediaTypeOf(file),
    lineage: { ...lineage, from, data: contentOfFile(filesOf(command)[position], file.lineage).data },
  };
}

/** Nothing for a file that is to be rendered. A fault's field lies inside the file. */
export async function readKeptFile(
  sources: FileSources,
  subject: string,
  source: FileSource,
): Promise<KeptFile | FileFault | undefined> {
  if (source.upload) return uploaded(sources, subject, source);
  return source.from ? copied(sources, subject, source) : undefined;
}

/** A retry's upload may have expired by the time that it is needed, but the delivery that it corrects has a copy. */
export async function readCorrectedFile(
  store: Store,
  { subject, corrects }: { subject: string; corrects?: string },
  upload: string,
): Promise<Uint8Array | undefined> {
  if (!corrects || (await readIntent(store, corrects))?.command.subject !== subject) return undefined;
  const artifact = await readArtifact(store, corrects);
  const kept = artifact && filesIn(artifact).find(({ digest }) => digest === upload);
  const content = kept && (await readDocument(store, corrects, kept));
  return typeof content === 'string' ? undefined : content;
}

/** By position. It stops reading once the files are too large together. */
export async function readKeptFiles(
  sources: FileSources,
  command: Files & { subject: string; corrects?: string },
): Promise<{ files: (KeptFile | undefined)[]; faults: FileFault[] }> {
  const [files, faults]: [(KeptFile | undefined)[], FileFault[]] = [[], []];
  let bytes = 0;
  for (const [position, source] of filesOf(command).entries()) {
    const { upload = '' } = source;
    const corrected =
      upload && !sources.local?.has(upload) && (await readCorrectedFile(sources.store, command, upload));
    const local = corrected ? new Map([[upload, corrected]]) : sources.local;
    const found = await readKeptFile(
      { store: sources.store, runs: sources.runs, local },
      command.subject,
      source,
    );
    if (found && 'kind' in found) faults.push({ ...found, field: `${fieldOfFile(position)}.${found.field}` });
    else files[position] = found;
    bytes += files[position]?.content.length ?? 0;
    if (bytes <= MAX_UPLOAD_BYTES) continue;
    faults.push({ kind: 'invalid', field: fieldOfFile(position), message: TOO_LARGE_TOGETHER });
    break;
  }
  // A copy brings its name or its ending along, which the command alone does not show.
  const named = filesOf(command).map(({ filename }, position) => {
    const kept = files[position];
    return { filename: kept?.filename ? safeFilename(kept.filename, '', kept.mediaType) : filename };
  });
  faults.push(...sharedNameProblems(named).map((problem) => ({ ...problem, kind: 'invalid' as const })));
  return { files, faults };
}
