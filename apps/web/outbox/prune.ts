import { DAY, MINUTE } from '../../../protocol/duration';
import { filesOf, uploadsOf } from '../../../protocol/files';
import { now } from '../api/clock';
import { readable } from './database';
import { deleteFiles } from './files';
import { changeOutbox } from './outbox';
import { entrySchema, formSchema } from './records';

/** Longer than a browser's Back button is likely to reach. */
const KEEP_MS = 30 * DAY;
/** A file is saved a moment before the draft that names it. */
const FILE_GRACE_MS = MINUTE;

const isOlder = ({ savedAt }: { savedAt: string }, ageMs: number): boolean =>
  Date.parse(savedAt) + ageMs < now();

/** Drops the person's old receipts and submitted forms, and files that nothing names. Only a person removes anything else. */
export const prune = (): Promise<void> =>
  changeOutbox(async (writing) => {
    const outbox = writing.objectStore('outbox');
    const forms = writing.objectStore('forms');
    const entries = readable(entrySchema, await outbox.getAll());
    const requests = entries.filter((entry) => entry.kind === 'request');
    const named = new Set<string | undefined>(requests.flatMap(({ request }) => uploadsOf(request)));

    for (const entry of entries) {
      if (entry.kind === 'receipt' && isOlder(entry, KEEP_MS)) await outbox.delete(entry.key);
    }
    for (const form of readable(formSchema, await forms.getAll())) {
      const needed =
        !form.key || !isOlder(form, KEEP_MS) || requests.some(({ formId }) => formId === form.id);
      if (!needed) await forms.delete(form.id);
      else if (form.draft)
        for (const { upload } of [...filesOf(form.draft), ...(form.draft.otherDocuments ?? [])])
          named.add(upload);
    }
    await deleteFiles(writing, (file) => !named.has(file.digest) && isOlder(file, FILE_GRACE_MS));
  });
