// The outbox as this tab last read it, and the changes that any tab may make to it.
import { hashKey } from '@tanstack/react-query';
import type { ActionName } from '../../../protocol/action-table';
import { iso } from '../../../protocol/clock';
import { now } from '../api/clock';
import { currentCaller, sessionState } from '../api/session';
import { currentVault } from '../api/vault';
import { createCell, useCell } from '../cell';
import {
  database,
  isWaiting,
  openRecord,
  readable,
  type StoredRecord,
  type Writing,
  write,
} from './database';
import { sealLeftovers } from './leftovers';
import {
  type ActionEntry,
  type Entry,
  entrySchema,
  formSchema,
  isPending,
  type QueuedEntry,
  type RequestEntry,
  randomId,
} from './records';

interface Outbox {
  opened: boolean;
  /** Those of whoever is signed in. */
  entries: Entry[];
  /** The keys of their pending entries that cannot be unsealed. */
  lost: string[];
  /** How many are pending, whoever's they are. */
  waiting: number;
}

const UNOPENED: Outbox = { opened: false, entries: [], lost: [], waiting: 0 };
export const outbox = createCell(UNOPENED);
/** Saved by this tab, which therefore sends them at once. */
export const savedHere = new Set<string>();

/** No page opens while what an earlier release left is still being sealed. */
let sealing: Promise<void> | undefined;

async function reload(): Promise<void> {
  await sealing;
  try {
    const records: StoredRecord[] = await (await database()).getAll('outbox');
    const own = records.filter(({ caller }) => caller === currentCaller());
    const opened = own.map((record) => openRecord(record));
    outbox.set({
      opened: true,
      entries: readable(entrySchema, opened).sort((a, b) => a.savedAt.localeCompare(b.savedAt)),
      lost: own.filter(({ pending }, index) => pending && !opened[index]).map(({ key }) => key as string),
      waiting: records.filter(isWaiting).length,
    });
  } catch {
    // Reading pages work without storage. Saving will fail, and say so.
    outbox.set({ ...outbox.get(), opened: true });
  }
}

const otherTabs = new BroadcastChannel('z29c-outbox');
otherTabs.onmessage = reload;
document.addEventListener('visibilitychange', reload);
sessionState.subscribe(() => {
  outbox.set(UNOPENED);
  const vault = currentVault();
  // What stays in clear is still read, and the next page that opens tries again.
  sealing = vault && sealLeftovers(vault).catch(() => {});
  void reload();
});

/** Has every tab read the database again. */
export function announceChange(): Promise<void> {
  otherTabs.postMessage('changed');
  return reload();
}

export async function changeOutbox<Result>(change: (writing: Writing) => Promise<Result>): Promise<Result> {
  const result = await write(change);
  await announceChange();
  return result;
}

export const useEntries = (): Entry[] => useCell(outbox).entries;

export const readEntry = async (writing: Writing, key: string): Promise<Entry | undefined> =>
  entrySchema.safeParse(await writing.objectStore('outbox').get(key)).data;

export function newEntry(
  caller: string,
  key: string,
  keyWindowMs: number,
): Pick<QueuedEntry, 'v' | 'caller' | 'key' | 'savedAt' | 'expiresAt' | 'tries'> {
  savedHere.add(key);
  const time = now();
  return { v: 1, caller, key, savedAt: iso(time), expiresAt: iso(time + keyWindowMs), tries: 0 };
}

/** False if the entry is no longer pending: another tab has settled it, or revised it since. */
export const updateEntry = (
  seen: QueuedEntry,
  change: (stored: QueuedEntry) => Partial<QueuedEntry>,
): Promise<boolean> =>
  changeOutbox(async (writing) => {
    const stored = await readEntry(writing, seen.key);
    if (!stored || !isPending(stored) || stored.savedAt !== seen.savedAt) return false;
    await writing.objectStore('outbox').put({ ...stored, ...change(stored) });
    return true;
  });

/** The server's record takes over, so the document's data leaves the browser. */
export const saveReceipt = (seen: QueuedEntry & { formId: string }, workflowId: string): Promise<void> =>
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

/** These only ask or take a note, so they contradict nothing. */
const NOT_DECISIONS: ActionName[] = ['check-status', 'link-duplicate'];

/** The pending action that keeps this one out of the outbox: the same action, or another decision on its step. */
export const waitingAction = (entries: Entry[], order: ActionOrder): ActionEntry | undefined =>
  entries
    .filter(isPending)
    .filter((entry) => entry.kind === 'action')
    .find(
      (entry) =>
        isSameAction(entry, order) ||
        (entry.workflowId === order.workflowId &&
          entry.action.step === order.action.step &&
          ![entry, order].some(({ action }) => NOT_DECISIONS.includes(action.action))),
    );

/**
 * Saves each under its own key. Returns the waiting entries that kept one out: another decision, or the same in other
 * words. An order that is itself waiting, from a double click or another tab, counts as saved.
 */
export const saveActions = (
  caller: string,
  orders: ActionOrder[],
  keyWindowMs: number,
): Promise<ActionEntry[]> =>
  changeOutbox(async (writing) => {
    const store = writing.objectStore('outbox');
    const entries = readable(entrySchema, await store.getAll());
    const obstacles: ActionEntry[] = [];
    for (const order of orders) {
      const waiting = waitingAction(entries, order);
      if (waiting) {
        if (hashKey([waiting.action]) !== hashKey([order.action])) obstacles.push(waiting);
        continue;
      }
      const entry: ActionEntry = { kind: 'action', ...newEntry(caller, randomId(), keyWindowMs), ...order };
      await store.put(entry);
      entries.push(entry);
    }
    return obstacles;
  });

/** A try is counted on disk before it is sent, by whichever tab. */
export const isUnsent = (entry: QueuedEntry): boolean => entry.tries === 0;

/** Removes an action that no tab has begun to send. False if it may have been sent, or another tab has removed it. */
export const takeBackAction = (key: string): Promise<boolean> =>
  changeOutbox(async (writing) => {
    const stored = await readEntry(writing, key);
    if (stored?.kind !== 'action' || !isUnsent(stored)) return false;
    await writing.objectStore('outbox').delete(key);
    return true;
  });

/** Whether its form is a draft again once it is removed: it was refused, or never left the browser. */
export const returnsToDrafts = (entry: RequestEntry): boolean =>
  !entry.isFix && (entry.ending?.is === 'refused' || (entry.ending?.is === 'expired' && isUnsent(entry)));

/** A pending entry stays: it may have been recorded, and only its key can tell. */
export const dismiss = (keys: string[]): Promise<void> =>
  changeOutbox(async (writing) => {
    for (const key of keys) {
      const stored = await readEntry(writing, key);
      if (!stored || (stored.kind !== 'receipt' && !stored.ending)) continue;
      await writing.objectStore('outbox').delete(key);
      if (stored.kind !== 'request' || !returnsToDrafts(stored)) continue;
      const forms = writing.objectStore('forms');
      const form = formSchema.safeParse(await forms.get(stored.formId)).data;
      if (form?.key === key) await forms.put({ ...form, key: undefined, refusedKey: key });
    }
  });

export const discardLost = (): Promise<void> =>
  changeOutbox(async (writing) => {
    for (const key of outbox.get().lost) await writing.objectStore('outbox').delete(key);
  });
