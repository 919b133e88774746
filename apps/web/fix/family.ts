// A delivery with all that corrects it or that it corrects. Together they say who has the document.
import { type UseQueryResult, useQuery } from '@tanstack/react-query';
import { evidenceSchema } from '../../../protocol/evidence';
import { retryKey, splitRetryKey } from '../../../protocol/identity';
import { type Status, statusSchema } from '../../../protocol/status';
import { fetchJson, problemIn } from '../api/http';
import { type Evidence, POLL_MS } from '../api/queries';
import { currentCaller } from '../api/session';

export interface Member {
  status: Status;
  /** Nothing before a worker has stored it, and after its erasure. */
  evidence?: Evidence;
}

export interface Family {
  own: Member;
  others: Member[];
  /** That of the next fix. Everyone derives the same, so two people who fix at once make one delivery. */
  key: string;
}

function ignoreMissing(error: unknown): undefined {
  if (!problemIn(error, 'not-found', 'invalid')) throw error;
}

async function loadFamily(workflowId: string, signal: AbortSignal): Promise<Family> {
  const call = { signal, caller: currentCaller() };
  const readStatus = (id: string): Promise<Status> =>
    fetchJson(statusSchema, `deliveries/${encodeURIComponent(id)}`, call);
  async function findKey(key: string): Promise<Status | undefined> {
    const path = `operations/${encodeURIComponent(key)}`;
    const status = await fetchJson(statusSchema, path, call).catch(ignoreMissing);
    return status?.digest || status?.state === 'erased' ? status : undefined;
  }
  async function withEvidence(status: Status): Promise<Member> {
    if (status.state === 'erased') return { status };
    const path = `deliveries/${status.workflowId}/evidence`;
    return { status, evidence: await fetchJson(evidenceSchema, path, call).catch(ignoreMissing) };
  }

  const own = await readStatus(workflowId);
  const found = new Map([[workflowId, own]]);
  const add = (status?: Status): unknown => status && found.set(status.workflowId, status);
  async function addAll(ids: (string | undefined)[] = []): Promise<void> {
    for (const id of ids) if (id && !found.has(id)) add(await readStatus(id).catch(ignoreMissing));
  }

  let first = workflowId;
  for (const { corrects } of found.values()) {
    first = corrects ?? first;
    await addAll([corrects]);
  }
  if (found.get(first)?.state === 'erased') found.delete(first);
  // Fixes and a batch's retries are looked up by their keys, since the index may lag or be away.
  let key: string;
  for (let ordinal = 1; ; ordinal++) {
    key = `fix-${first}-${ordinal}`;
    if (!add(await findKey(key))) break;
  }
  for (const status of found.values()) {
    await addAll(status.correctedBy);
    const [row, ordinal] = splitRetryKey(status.key);
    if (status.batch) add(await findKey(retryKey(row, ordinal + 1)));
  }
  await addAll([...found.values()].flatMap(({ copies = [] }) => copies));

  found.delete(workflowId);
  return {
    own: await withEvidence(own),
    others: await Promise.all([...found.values()].map(withEvidence)),
    key,
  };
}

export const useFamily = (workflowId: string): UseQueryResult<Family> =>
  useQuery({
    queryKey: ['family', workflowId],
    queryFn: ({ signal }) => loadFamily(workflowId, signal),
    refetchInterval: POLL_MS.waiting,
    gcTime: 0,
  });
