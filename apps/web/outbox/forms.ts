// A form makes one key, however often and in however many tabs it is confirmed. When two tabs come to show
// different drafts, one of them moves to a copy of the form, so that neither is lost.
import { useEffect, useState } from 'react';
import { iso } from '../../../protocol/clock';
import { now } from '../api/clock';
import { useCell } from '../cell';
import { database, openRecord, readable, type Writing, write } from './database';
import { announceChange, changeOutbox, newEntry, outbox, readEntry } from './outbox';
import {
  type Draft,
  type Entry,
  type Form,
  formSchema,
  type RequestEntry,
  randomId,
  type SavedRequest,
} from './records';

/** A form as one tab last read or wrote it. It has no revision before its first save. */
export type FormRef = Pick<Form, 'id' | 'caller' | 'revision'>;

/** Two people at one browser may follow the same link, and each needs a form of their own. */
export const storedId = ({ id, caller }: FormRef): string => `${caller}/${id}`;
export const addressId = (stored: string): string => stored.slice(stored.indexOf('/') + 1);

/** Release 0.1.0 stored none. */
export const readRevision = ({ revision, savedAt }: Form): string => revision ?? savedAt;
export const readOriginalId = ({ id, copyOf }: Form): string => copyOf ?? id;

export const isRefused = (entry: Entry | undefined): entry is RequestEntry =>
  entry?.kind === 'request' && entry.ending?.is === 'refused';

async function loadForms(): Promise<Form[]> {
  const records = await (await database()).getAll('forms');
  const opened = records.map((record) => openRecord(record));
  return readable(formSchema, opened);
}

/** The person's forms, read again at each change of the outbox. Nothing until the first read. */
export function useForms(): Form[] | undefined {
  const { entries } = useCell(outbox);
  const [forms, setForms] = useState<Form[]>();
  // biome-ignore lint/correctness/useExhaustiveDependencies: a change of the outbox is the reason to read again
  useEffect(() => {
    loadForms().then(setForms, () => setForms([]));
  }, [entries]);
  return forms;
}

async function readForm(writing: Writing, ref: FormRef): Promise<Form | undefined> {
  const record: unknown = await writing.objectStore('forms').get(storedId(ref));
  // One that cannot be read may hold a key, so it must not be taken for a new form.
  return record === undefined ? undefined : formSchema.parse(record);
}

const isSubmitted = async (writing: Writing, { key }: Form): Promise<boolean> =>
  key !== undefined && !isRefused(await readEntry(writing, key));

export const buildForm = (ref: FormRef, draft: Draft | undefined): Form => ({
  v: 1,
  ...ref,
  id: storedId(ref),
  savedAt: iso(now()),
  draft,
});

/** The copy is named after its revision, so all tabs that show one draft come to one form, with one key. */
async function putCopy(writing: Writing, of: Form, revision: string, draft?: Draft): Promise<FormRef> {
  // Its own revision differs from its name, since it may be copied in turn.
  const ref = { id: revision, caller: of.caller, revision: `${revision}-copy` };
  if (!(await readForm(writing, ref)))
    await writing.objectStore('forms').put({ ...buildForm(ref, draft), copyOf: readOriginalId(of) });
  return ref;
}

/** Returns where the draft now is: in a copy, if another tab has changed or submitted the form meanwhile. */
export async function saveDraft(ref: FormRef, draft: Draft): Promise<FormRef> {
  const moved = await write(async (writing) => {
    const stored = await readForm(writing, ref);
    const saved = { ...ref, revision: randomId() };
    if (stored && (readRevision(stored) !== ref.revision || (await isSubmitted(writing, stored))))
      return putCopy(writing, stored, saved.revision, draft);
    await writing.objectStore('forms').put({ ...stored, ...buildForm(saved, draft) });
    return saved;
  }, 'relaxed');
  if (moved.id !== ref.id) await announceChange();
  return moved;
}

/** Moves the draft to a copy if its form was submitted with another. Returns where it now is. */
export const rescueDraft = (ref: FormRef, draft: Draft): Promise<FormRef> =>
  changeOutbox(async (writing) => {
    const stored = await readForm(writing, ref);
    if (!stored || !ref.revision || readRevision(stored) === ref.revision) return ref;
    return (await isSubmitted(writing, stored)) ? putCopy(writing, stored, ref.revision, draft) : ref;
  });

/** A correction that sends the original's own document only adds an address. */
const stopsOriginal = ({ corrects, document, keepsOriginal }: Draft): boolean | undefined =>
  corrects ? document.from !== corrects && !keepsOriginal : undefined;

/** Makes the key and saves it with the request, in one transaction. Nothing is sent before it returns. */
export const confirmForm = (
  ref: FormRef,
  draft: Draft,
  request: SavedRequest,
  keyWindowMs: number,
): Promise<string> =>
  changeOutbox(async (writing) => {
    const stored = await readForm(writing, ref);
    const key = stored?.key ?? stored?.refusedKey ?? randomId();
    if (stored && (await isSubmitted(writing, stored))) return key;
    // Another tab's changes, which this one neither shows nor sends.
    if (stored && readRevision(stored) !== ref.revision)
      await putCopy(writing, stored, readRevision(stored), stored.draft);
    const refused = await readEntry(writing, key);
    const queued = newEntry(ref.caller, key, keyWindowMs);
    const entry: RequestEntry = {
      kind: 'request',
      ...queued,
      formId: storedId(ref),
      request: { ...request, confirmedAt: queued.savedAt },
      revised: isRefused(refused) ? refused.tries > 0 || refused.revised : key === stored?.refusedKey,
      stopsOriginal: stopsOriginal(draft),
    };
    await writing.objectStore('forms').put({ ...stored, ...buildForm(ref, draft), key });
    await writing.objectStore('outbox').put(entry);
    return key;
  });

/** A form that has made a key stays, so that its address cannot make another. */
export const discardDraft = ({ id }: Form): Promise<void> =>
  changeOutbox(async (writing) => {
    const forms = writing.objectStore('forms');
    const stored = formSchema.safeParse(await forms.get(id)).data;
    if (stored && !stored.key) await forms.delete(id);
  });
