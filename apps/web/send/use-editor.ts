// What one tab shows of a form, and the writes that keep it in the database.
import { useEffect, useRef, useState } from 'react';
import { useSession } from '../api/session';
import {
  addressId,
  confirmForm,
  type FormRef,
  isRefused,
  readRevision,
  rescueDraft,
  saveDraft,
} from '../outbox/forms';
import { useEntries } from '../outbox/outbox';
import type { Draft, Entry, Form, SavedRequest } from '../outbox/records';

export interface Editor {
  /** Of the form that holds the draft. It changes when the draft moves to a copy. */
  id: string;
  form?: Form;
  /** What the form's last Submit left in the outbox. */
  entry?: Entry;
  /** Nothing while a new form is untouched. */
  draft?: Draft;
  /** From this tab's Submit until `unlock`, nothing can be changed. */
  isLocked: boolean;
  /** The key, once this tab's Submit is saved. */
  key?: string;
  /** The key, if this draft was submitted earlier or by another tab. */
  submittedAs?: string;
  change(update: (latest?: Draft) => Draft): void;
  confirm(draft: Draft, request: SavedRequest, keyWindowMs: number): Promise<void>;
  unlock(): void;
}

export function useEditor(firstId: string, forms: Form[]): Editor {
  const caller = useSession().id;
  const entries = useEntries();
  const formAt = (id: string): Form | undefined => forms.find((form) => addressId(form.id) === id);
  const [first] = useState(() => formAt(firstId));
  const [ref, setRef] = useState<FormRef>({ id: firstId, caller, revision: first && readRevision(first) });
  const [draft, setDraft] = useState(first?.draft);
  const [submission, setSubmission] = useState<{ key?: string }>();
  const latest = useRef({ ref, draft, isLocked: false, writes: Promise.resolve() }).current;

  /** One at a time, since each write must know the revision that the last one left. */
  function enqueue(write: (from: FormRef) => Promise<FormRef>): Promise<void> {
    const done = latest.writes.then(async () => {
      latest.ref = await write(latest.ref);
      setRef(latest.ref);
    });
    // A draft that cannot be kept matters only at Submit, which says so.
    latest.writes = done.catch(() => {});
    return done;
  }

  function change(update: (latest?: Draft) => Draft): void {
    if (latest.isLocked) return;
    const changed = update(latest.draft);
    latest.draft = changed;
    setDraft(changed);
    // Of several changes that wait, only the last is written.
    void enqueue(async (from) => (changed === latest.draft ? saveDraft(from, changed) : from));
  }

  function unlock(): void {
    latest.isLocked = false;
    setSubmission(undefined);
  }

  async function confirm(shown: Draft, request: SavedRequest, keyWindowMs: number): Promise<void> {
    if (latest.isLocked) return;
    latest.isLocked = true;
    setSubmission({});
    const before = latest.ref.id;
    await enqueue(async (from) => {
      let key: string | undefined;
      try {
        // A draft that has just moved is not sent before the person has seen why.
        if (from.id !== before) return from;
        const made = await confirmForm(from, shown, request, keyWindowMs);
        const to = await rescueDraft(from, shown);
        if (to.id === from.id) key = made;
        return to;
      } finally {
        if (key) setSubmission({ key });
        else unlock();
      }
    });
  }

  const form = formAt(ref.id);
  const entry = entries.find(({ key }) => key === (submission?.key ?? form?.key));
  const isTaken = form?.key !== undefined && !isRefused(entry) && !submission;
  const needsCopy = isTaken && draft && ref.revision && readRevision(form) !== ref.revision;
  // biome-ignore lint/correctness/useExhaustiveDependencies: the rescue reads the latest draft by itself
  useEffect(() => {
    if (needsCopy) void enqueue(async (from) => (latest.draft ? rescueDraft(from, latest.draft) : from));
  }, [needsCopy, ref.id]);

  return {
    id: ref.id,
    form,
    entry,
    draft,
    isLocked: submission !== undefined,
    key: submission?.key,
    submittedAs: isTaken && !needsCopy ? form.key : undefined,
    change,
    confirm,
    unlock,
  };
}
