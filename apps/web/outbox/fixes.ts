// The form that fixes a delivery's addresses. Its key is derived, where any other form makes one up.
import { write } from './database';
import { buildForm, isRefused, storedId } from './forms';
import { changeOutbox, newEntry, readEntry } from './outbox';
import type { Form, RequestEntry, SavedRequest } from './records';

export interface FixRef {
  caller: string;
  workflowId: string;
  key: string;
}

const toFormRef = ({ caller, workflowId }: Omit<FixRef, 'key'>): Pick<Form, 'id' | 'caller'> => ({
  id: `fix-${workflowId}`,
  caller,
});

export const findAddresses = (forms: Form[], ref: Omit<FixRef, 'key'>): Record<string, string> | undefined =>
  forms.find(({ id }) => id === storedId(toFormRef(ref)))?.draft?.addresses;

/** With a key it is no draft of New request, and is dropped in time. */
export const saveAddresses = (ref: FixRef, addresses: Record<string, string>): Promise<unknown> =>
  write((writing) => {
    const form = buildForm(toFormRef(ref), { document: {}, deliveries: [], addresses });
    return writing.objectStore('forms').put({ ...form, key: ref.key });
  }, 'relaxed');

/** False if another tab has used the key, in which case nothing is saved. */
export const confirmFix = (ref: FixRef, request: SavedRequest, keyWindowMs: number): Promise<boolean> =>
  changeOutbox(async (writing) => {
    const earlier = await readEntry(writing, ref.key);
    const hasExpired = earlier?.kind === 'request' && earlier.ending?.is === 'expired';
    if (earlier && !hasExpired && !isRefused(earlier)) return false;
    const queued = newEntry(ref.caller, ref.key, keyWindowMs);
    const entry: RequestEntry = {
      kind: 'request',
      ...queued,
      formId: storedId(toFormRef(ref)),
      request: { ...request, confirmedAt: queued.savedAt },
      isFix: true,
    };
    await writing.objectStore('outbox').put(entry);
    return true;
  });
