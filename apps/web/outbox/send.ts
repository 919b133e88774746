// One try at getting an entry's answer. It throws when the try settled nothing.
import { verdictSchema } from '../../../protocol/action';
import { sessionSchema, submitAnswerSchema } from '../../../protocol/api';
import { iso } from '../../../protocol/clock';
import { fieldOfFile, filesOf } from '../../../protocol/files';
import { now } from '../api/clock';
import { fetchJson, GatewayProblem, problemIn } from '../api/http';
import { problemsInFiles } from '../api/previews';
import { findByKey, refreshDelivery } from '../api/queries';
import { upload } from '../api/uploads';
import { readFile } from './files';
import { stopOriginal } from './original';
import { isUnsent, saveReceipt, updateEntry } from './outbox';
import type { ActionEntry, Ending, QueuedEntry, RequestEntry } from './records';

/** The gateway's final answers. A repeat would get the same. */
const ENDINGS: Record<string, Ending['is']> = {
  invalid: 'refused',
  forbidden: 'refused',
  'too-large': 'refused',
  'not-found': 'refused',
  'key-conflict': 'conflict',
  'key-expired': 'expired',
};

export const hasExpired = ({ expiresAt }: QueuedEntry, time = now()): boolean =>
  Date.parse(expiresAt) <= time;

const end = (entry: QueuedEntry, ending: Ending): Promise<unknown> => updateEntry(entry, () => ({ ending }));

/** False if it must not be sent after all. */
async function beginTry(entry: QueuedEntry): Promise<boolean> {
  if (!hasExpired(entry))
    return updateEntry(entry, ({ tries }) => ({ tries: tries + 1, lastTryAt: iso(now()) }));
  await end(entry, { is: 'expired' });
  return false;
}

async function submit(entry: RequestEntry): Promise<string> {
  const { key, caller, request } = entry;
  if (entry.stopsOriginal) await stopOriginal(entry);
  const post = async (): Promise<string> =>
    (await fetchJson(submitAnswerSchema, 'deliveries', { method: 'POST', caller, key, body: request }))
      .workflowId;
  try {
    return await post();
  } catch (error) {
    const fields = problemIn(error, 'invalid')?.problems?.map(({ field }) => field) ?? [];
    const lapsed = filesOf(request).filter((_, position) =>
      fields.includes(`${fieldOfFile(position)}.upload`),
    );
    const files = (await Promise.all(lapsed.map((file) => readFile(file.upload ?? '')))).flatMap(
      (file) => file ?? [],
    );
    if (!files.length) throw error;
    for (const file of files) await upload(file, caller);
    return post();
  }
}

async function sendRequest(entry: RequestEntry): Promise<void> {
  // A document that cannot be made would be recorded and then blocked, with its key spent.
  const problems = isUnsent(entry) ? await problemsInFiles(entry.request) : [];
  if (problems.length) {
    await end(entry, { is: 'refused', problems });
    return;
  }
  const isOwnKey = !entry.revised && !entry.isFix;
  const found = entry.tries > 0 && isOwnKey ? await findByKey(entry.key, { caller: entry.caller }) : null;
  const workflowId = found?.workflowId ?? ((await beginTry(entry)) && (await submit(entry)));
  if (!workflowId) return;
  await saveReceipt(entry, workflowId);
  void refreshDelivery(workflowId);
}

async function sendAction(entry: ActionEntry): Promise<void> {
  const { key, caller, workflowId, action } = entry;
  // No try is counted while the gateway is out of reach, so that the action can still be taken back.
  if (isUnsent(entry) && !hasExpired(entry)) await fetchJson(sessionSchema, 'session', { caller });
  if (!(await beginTry(entry))) return;
  const call = { method: 'POST', caller, key, body: action } as const;
  const { status, reason } = await fetchJson(verdictSchema, `deliveries/${workflowId}/actions`, call);
  if (status === 'pending') {
    await updateEntry(entry, () => ({ trouble: 'No worker has answered yet.' }));
    return;
  }
  // First, so that the button does not come back for a moment beside the old status.
  await refreshDelivery(workflowId);
  const is = status === 'rejected' ? 'refused' : status === 'key-conflict' ? 'conflict' : 'applied';
  await end(entry, { is, reason });
}

export async function send(entry: QueuedEntry): Promise<void> {
  try {
    await (entry.kind === 'request' ? sendRequest(entry) : sendAction(entry));
  } catch (error) {
    const problem = error instanceof GatewayProblem ? error.problem : undefined;
    const is = problem && ENDINGS[problem.code];
    if (!is) throw error;
    await end(entry, { is, reason: problem.detail, problems: problem.problems });
  }
}
