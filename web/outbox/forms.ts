// A form makes one key, however often and in however many tabs it is confirmed.
import { iso } from '../../protocol/clock';
import { now } from '../api/clock';
import { database, type Writing, write } from './database';
import { changeOutbox, newEntry, readEntry } from './outbox';
import {
  type Entry,
  type Form,
  fileSchema,
  formSchema,
  type RequestEntry,
  randomId,
  type SavedRequest,
} from './records';

export type FormName = Pick<Form, 'id' | 'caller'>;

/** Two people at one browser may follow the same link, and each needs a form of their own. */
const storedId = ({ id, caller }: FormName): string => `${caller}/${id}`;
export const formIdOf = ({ formId }: RequestEntry): string => formId.slice(formId.indexOf('/') + 1);

export const isRefused = (entry: Entry | undefined): entry is RequestEntry =>
  entry?.kind === 'request' && entry.ending?.is === 'refused';

export const readForm = async (name: FormName): Promise<Form | undefined> =>
  formSchema.safeParse(await (await database()).get('forms', storedId(name))).data;

/** Saves the draft if the form is still open to change, and returns the form as it then stands. */
async function keepDraft(
  writing: Writing,
  name: FormName,
  draft: SavedRequest,
): Promise<{ form: Form; open: boolean }> {
  const forms = writing.objectStore('forms');
  const record: unknown = await forms.get(storedId(name));
  // One that cannot be read may hold a key, so it must not be taken for a new form.
  const stored = record === undefined ? undefined : formSchema.parse(record);
  if (stored?.key && !isRefused(await readEntry(writing, stored.key))) return { form: stored, open: false };
  const form: Form = { v: 1, ...name, id: storedId(name), savedAt: iso(now()), draft, key: stored?.key };
  await forms.put(form);
  return { form, open: true };
}

export const saveDraft = (name: FormName, draft: SavedRequest): Promise<unknown> =>
  write((writing) => keepDraft(writing, name, draft), 'relaxed');

/** Makes the key and saves it with the request, in one transaction. Nothing is sent before it returns. */
export const confirmForm = (
  name: FormName,
  draft: SavedRequest,
  request: SavedRequest,
  keyWindowMs: number,
): Promise<string> =>
  changeOutbox(async (writing) => {
    const { form, open } = await keepDraft(writing, name, draft);
    const key = form.key ?? randomId();
    if (!open) return key;
    const queued = newEntry(name.caller, key, keyWindowMs);
    const entry: RequestEntry = {
      kind: 'request',
      ...queued,
      formId: form.id,
      request: { ...request, confirmedAt: queued.savedAt },
      revised: form.key !== undefined,
    };
    await writing.objectStore('forms').put({ ...form, key });
    await writing.objectStore('outbox').put(entry);
    return key;
  });

export const saveFile = (caller: string, digest: string, content: Blob): Promise<unknown> =>
  write((writing) =>
    writing.objectStore('files').put({ v: 1, caller, digest, content, savedAt: iso(now()) }),
  );

export const readFile = async (digest: string): Promise<Blob | undefined> =>
  fileSchema.safeParse(await (await database()).get('files', digest)).data?.content;
