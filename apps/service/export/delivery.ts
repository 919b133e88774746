// What the store adds to a delivery's status in an export, and what it should add and cannot.
import type { Command } from '../../../protocol/command';
import { isOpen } from '../../../protocol/states';
import type { Status } from '../../../protocol/status';
import { type Evidence, readEvidence } from '../../../store/evidence';
import {
  DamagedRecordError,
  readDocument,
  readIntent,
  readTombstone,
  type StoredFile,
} from '../../../store/records';
import type { Store } from '../../../store/store';

export const NOTES = {
  erased: 'It was erased while the export ran.',
  'not-stored': 'No worker has stored it yet, so its recipients, document and evidence are left out.',
  'not-made-yet': 'Its document has not been made yet.',
  'document-missing': 'Its document is missing from the store.',
  'document-damaged': 'Its stored document does not match its digest, and is left out.',
  'attachment-missing': 'One of its attachments is missing from the store or damaged, and is left out.',
  'records-missing': 'Some or all of its records are missing from the store.',
  'records-damaged': 'One of its records is damaged, so its recipients or its evidence are left out.',
  'never-made': 'It ended with no document in the store.',
  'moved-on': 'It went on while the export ran, so its evidence is newer than this row.',
} as const;
export type Note = keyof typeof NOTES;

/** With the other notes, the export still holds all that there is, or ever will be. */
export const isGap = (note: Note): boolean => note !== 'never-made' && note !== 'moved-on';

export interface ExportedDelivery {
  status: Status;
  notes: Note[];
  command?: Command;
  evidence?: Evidence;
  /** It matches its digest. */
  document?: Uint8Array;
  attachments?: { file: StoredFile; content: Uint8Array }[];
}

/** One damaged record must not cost the whole period. A store that is away does end the export. */
function orDamaged<Value>(reading: Promise<Value>): Promise<Value | 'damaged'> {
  return reading.catch((error: unknown) => {
    if (error instanceof DamagedRecordError) return 'damaged';
    throw error;
  });
}

function revisionNotes({ steps }: Status, evidence: Evidence): Note[] {
  const leads = steps.map(({ revision }, index) => (evidence.steps[index]?.revision ?? 0) - revision);
  if (leads.some((lead) => lead < 0)) return ['records-missing'];
  return leads.some((lead) => lead > 0) ? ['moved-on'] : [];
}

async function readFiles(store: Store, status: Status): Promise<Omit<ExportedDelivery, 'status'>> {
  const found = await orDamaged(readEvidence(store, status.workflowId));
  const evidence = found === 'damaged' ? undefined : found;
  const notes: Note[] = evidence ? revisionNotes(status, evidence) : [];
  if (!evidence) notes.push(found ? 'records-damaged' : 'records-missing');
  else if (status.artifact && !evidence.artifact) notes.push('records-missing');
  if (!status.artifact)
    return { evidence, notes: [...notes, isOpen(status.state) ? 'not-made-yet' : 'never-made'] };
  const attachments: ExportedDelivery['attachments'] = [];
  for (const file of evidence?.artifact?.attachments ?? []) {
    const content = await readDocument(store, status.workflowId, file);
    if (typeof content === 'string') notes.push('attachment-missing');
    else attachments.push({ file, content });
  }
  // By the digest in the row, so that the file is the one that the CSV names.
  const document = await readDocument(store, status.workflowId, status.artifact);
  return typeof document === 'string'
    ? { evidence, attachments, notes: [...notes, `document-${document}`] }
    : { evidence, attachments, notes, document };
}

function noteOfUnstored({ artifact, digest, state, steps }: Status): Note {
  if (artifact || steps.some(({ revision }) => revision > 1)) return 'records-missing';
  return digest && isOpen(state) ? 'not-stored' : 'never-made';
}

async function readKept(store: Store, status: Status, withFiles: boolean): Promise<ExportedDelivery> {
  const intent = await orDamaged(readIntent(store, status.workflowId));
  const command = intent === 'damaged' ? undefined : intent?.command;
  // Any Temporal client can start a run under any ID, so a status alone does not say whose records these are.
  if (!intent || (command && command.subject !== status.subject))
    return { status, notes: [noteOfUnstored(status)] };
  const files = withFiles ? await readFiles(store, status) : { notes: [] };
  const notes = new Set<Note>(command ? files.notes : ['records-damaged', ...files.notes]);
  return { status, command, ...files, notes: [...notes] };
}

export async function readDelivery(
  store: Store,
  status: Status,
  withFiles: boolean,
): Promise<ExportedDelivery> {
  const kept = await readKept(store, status, withFiles);
  // Last, since an erasure writes it before it deletes anything.
  if (!(await orDamaged(readTombstone(store, status.workflowId)))) return kept;
  const { workflowId, recordedAt, keyExpiresAt, subject, digest, revision } = status;
  const rest = { workflowId, recordedAt, keyExpiresAt, subject, digest, revision };
  return { status: { ...rest, key: '', state: 'erased', steps: [] }, notes: ['erased'] };
}
