import { useQuery } from '@tanstack/react-query';
import { type Status, statusSchema } from '../../../protocol/status';
import { problemIn } from '../api/http';
import { POLL_MS, queryClient, reading, statusKey } from '../api/queries';
import { useEntries } from '../outbox/outbox';
import { isPending, type RequestEntry } from '../outbox/records';
import { useLastError } from '../ui/loaded';

export interface Operation {
  /** This browser's record, until the receipt comes. */
  entry?: RequestEntry;
  hasReceipt: boolean;
  /** The server's record. It is null when Temporal has said that there is none. */
  status?: Status | null;
  error: Error | null;
}

async function lookUp(key: string, context: { signal: AbortSignal }): Promise<Status | null> {
  try {
    const status = await reading(statusSchema, `operations/${encodeURIComponent(key)}`)(context);
    if (!status.digest) return null;
    queryClient.setQueryData(statusKey(status.workflowId), status);
    return status;
  } catch (error) {
    if (problemIn(error, 'not-found')) return null;
    throw error;
  }
}

/** All that is known under a key. While the sender has the request, it does the asking. */
export function useOperation(key: string): Operation {
  const stored = useEntries().find((each) => each.key === key);
  const hasReceipt = stored?.kind === 'receipt';
  const query = useQuery({
    queryKey: ['operation', key, hasReceipt],
    queryFn: (context) => lookUp(key, context),
    enabled: !(stored && isPending(stored)),
    refetchInterval: ({ state }) => !state.data && POLL_MS.waiting,
    gcTime: 0,
  });
  const error = useLastError(query);
  return { entry: stored?.kind === 'request' ? stored : undefined, hasReceipt, status: query.data, error };
}
