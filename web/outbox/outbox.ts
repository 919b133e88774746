// The outbox as this tab last read it, and the changes that any tab may make to it.
import { iso } from '../../protocol/clock';
import { now } from '../api/clock';
import { useSession } from '../api/session';
import { createCell, useCell } from '../cell';
import { database, readable, type Writing, write } from './database';
import {
  type ActionEntry,
  type Entry,
  entrySchema,
  formSchema,
  isPending,
  type Parcel,
  randomId,
} from './records';

export const outbox = createCell<{ opened: boolean; entries: Entry[] }>({ opened: false, entries: [] });
/** Saved by this tab, which therefore sends them at once. */
export const savedHere = new Set<string>();

async function reload(): Promise<void> {
  try {
    const entries = readable(entrySchema, await (await database()).getAll('outbox'));
    outbox.set({ opened: true, entries: entries.sort((a, b) => a.savedAt.localeCompare(b.savedAt)) });
  } catch {
    // Reading pages work without storage. Saving will fail, and say so.
    outbox.set({ ...outbox.get(), opened: true });
  }
}

const otherTabs = new BroadcastChannel('z29c-outbox');
otherTabs.onmessage = reload;
document.addEventListener('visibilitychange', reload);
void reload();

export async function changeOutbox<Result>(change: (writing: Writing) => Promise<Result>): Promise<Result> {
  const result = await write(change);
  otherTabs.postMessage('changed');
  await reload();
  return result;
}

export function useEntries(): Entry[] {
  const { id } = useSession();
  return useCell(outbox).entries.filter(({ caller }) => caller === id);
}

export const readEntry = async (writing: Writing, key: string): Promise<Entry | undefined> =>
  entrySchema.safeParse(await writing.objectStore('outbox').get(key)).data;

export function newParcel(
  caller: string,
  key: string,
  keyWindowMs: number,
): Pick<Parcel, 'v' | 'caller' | 'key' | 'savedAt' | 'expiresAt' | 'tries'> {
  savedHere.add(key);
  const time = now();
  return { v: 1, caller, key, savedAt: iso(time), expiresAt: iso(time + keyWindowMs), tries: 0 };
}

/** False if the parcel is no longer pending: another tab has settled it, or revised it since. */
export const updateParcel = (seen: Parcel, change: (stored: Parcel) => Partial<Parcel>): Promise<boolean> =>
  changeOutbox(async (writing) => {
    const stored = await readEntry(writing, seen.key);
    if (!stored || !isPending(stored) || stored.savedAt !== seen.savedAt) return false;
    await writing.objectStore('outbox').put({ ...stored, ...change(stored) });
    return true;
  });

/** The server's record takes over, so the document's data leaves the browser. */
export const keepReceipt = (seen: Parcel & { formId: string }, workflowId: string): Promise<void> =>
  changeOutbox(async (writing) => {
    const { key, caller, formId, savedAt } = seen;
    // A revision that was saved meanwhile must learn for itself that the key is taken.
    if ((await readEntry(writing, key))?.savedAt !== savedAt) return;
    const receipt: Entry = { v: 1, kind: 'receipt', key, caller, workflowId, savedAt: iso(now()) };
    await writing.objectStore('outbox').put(receipt);
    const forms = writing.objectStore('forms');
    const form = formSchema.safeParse(await forms.get(formId)).data;
    if (form) await forms.put({ ...form, draft: undefined });
  });

export type ActionOrder = Pick<ActionEntry, 'workflowId' | 'title' | 'label' | 'action'>;

export const isSameAction = (entry: Entry, { workflowId, action }: ActionOrder): boolean =>
  entry.kind === 'action' &&
  entry.workflowId === workflowId &&
  entry.action.action === action.action &&
  entry.action.step === action.step;

/** Each gets its own key. One that is already on its way, from a double click or another tab, is not added. */
export const saveActions = (caller: string, orders: ActionOrder[], keyWindowMs: number): Promise<void> =>
  changeOutbox(async (writing) => {
    const store = writing.objectStore('outbox');
    const pending = readable(entrySchema, await store.getAll()).filter(
      (entry) => isPending(entry) && entry.caller === caller,
    );
    for (const order of orders) {
      if (pending.some((entry) => isSameAction(entry, order))) continue;
      const entry: ActionEntry = { kind: 'action', ...newParcel(caller, randomId(), keyWindowMs), ...order };
      await store.add(entry);
    }
  });

/** A pending parcel stays: it may have been recorded, and only its key can tell. */
export const dismiss = (keys: string[]): Promise<void> =>
  changeOutbox(async (writing) => {
    for (const key of keys) {
      const stored = await readEntry(writing, key);
      if (stored && !isPending(stored)) await writing.objectStore('outbox').delete(key);
    }
  });
