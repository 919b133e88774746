// One try at getting a parcel's answer. It throws when the try settled nothing.
import { verdictSchema } from '../../protocol/action';
import { receiptAnswerSchema } from '../../protocol/api';
import { iso } from '../../protocol/clock';
import { statusSchema } from '../../protocol/status';
import { now } from '../api/clock';
import { fetchJson, GatewayProblem, problemIn } from '../api/http';
import { refreshDelivery } from '../api/queries';
import { uploadPdf } from '../api/uploads';
import { readFile } from './forms';
import { keepReceipt, updateParcel } from './outbox';
import type { ActionEntry, Ending, Parcel, RequestEntry } from './records';

/** The gateway's final answers. A repeat would get the same. */
const ENDINGS: Record<string, Ending['is']> = {
  invalid: 'refused',
  forbidden: 'refused',
  'too-large': 'refused',
  'not-found': 'refused',
  'key-conflict': 'conflict',
  'key-expired': 'expired',
};

export const hasExpired = ({ expiresAt }: Parcel, time = now()): boolean => Date.parse(expiresAt) <= time;

const end = (parcel: Parcel, ending: Ending): Promise<unknown> => updateParcel(parcel, () => ({ ending }));

/** False if it must not be sent after all. */
async function beginTry(parcel: Parcel): Promise<boolean> {
  if (!hasExpired(parcel))
    return updateParcel(parcel, ({ tries }) => ({ tries: tries + 1, lastTryAt: iso(now()) }));
  await end(parcel, { is: 'expired' });
  return false;
}

/** Nothing only when Temporal itself said that the key has no record. */
async function lookUp({ key, caller }: RequestEntry): Promise<string | undefined> {
  try {
    const status = await fetchJson(statusSchema, `operations/${encodeURIComponent(key)}`, { caller });
    // A run with no digest recorded nothing, and left the key free.
    return status.digest ? status.workflowId : undefined;
  } catch (error) {
    if (problemIn(error, 'not-found')) return undefined;
    throw error;
  }
}

async function submit({ key, caller, request }: RequestEntry): Promise<string> {
  const post = async (): Promise<string> =>
    (await fetchJson(receiptAnswerSchema, 'deliveries', { method: 'POST', caller, key, body: request }))
      .workflowId;
  try {
    return await post();
  } catch (error) {
    const lapsed = problemIn(error, 'invalid')?.problems?.some(({ field }) => field === 'document.upload');
    const file = lapsed && (await readFile(request.document.upload ?? ''));
    if (!file) throw error;
    await uploadPdf(file, caller);
    return post();
  }
}

async function carryRequest(entry: RequestEntry): Promise<void> {
  const found = entry.tries > 0 && !entry.revised ? await lookUp(entry) : undefined;
  const workflowId = found ?? ((await beginTry(entry)) && (await submit(entry)));
  if (!workflowId) return;
  await keepReceipt(entry, workflowId);
  void refreshDelivery(workflowId);
}

async function carryAction(entry: ActionEntry): Promise<void> {
  const { key, caller, workflowId, action } = entry;
  if (!(await beginTry(entry))) return;
  const call = { method: 'POST', caller, key, body: action } as const;
  const { status, reason } = await fetchJson(verdictSchema, `deliveries/${workflowId}/actions`, call);
  if (status === 'pending') {
    await updateParcel(entry, () => ({ trouble: 'No worker has answered yet.' }));
    return;
  }
  // First, so that the button does not come back for a moment beside the old status.
  await refreshDelivery(workflowId);
  const is = status === 'rejected' ? 'refused' : status === 'key-conflict' ? 'conflict' : 'applied';
  await end(entry, { is, reason });
}

export async function carry(parcel: Parcel): Promise<void> {
  try {
    await (parcel.kind === 'request' ? carryRequest(parcel) : carryAction(parcel));
  } catch (error) {
    const problem = error instanceof GatewayProblem ? error.problem : undefined;
    const is = problem && ENDINGS[problem.code];
    if (!is) throw error;
    await end(parcel, { is, reason: problem.detail, problems: problem.problems });
  }
}
