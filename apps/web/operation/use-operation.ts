import { useQuery } from '@tanstack/react-query';
import { SearchX } from 'lucide-react';
import type { Status } from '../../../protocol/status';
import { describeError, problemIn } from '../api/http';
import { findByKey, POLL_MS, queryClient, statusQuery } from '../api/queries';
import { currentCaller } from '../api/session';
import { useEntries } from '../outbox/outbox';
import { usePhases } from '../outbox/phase';
import { isPending, type RequestEntry } from '../outbox/records';
import { useLastError } from '../ui/loaded';
import { PHASES, RECORDED, type Wording } from '../words/phases';

interface Operation {
  /** This browser's record, until the receipt comes. */
  entry?: RequestEntry;
  /** The server's record. It is null when Temporal has said that there is none. */
  status?: Status | null;
  wording: Wording;
}

const NO_RECORD: Wording = {
  label: 'No record',
  tone: 'neutral',
  icon: SearchX,
  heading: 'Nothing is on record under this key',
  lead: 'It may still be in the outbox of the browser that made it, or its record may have been erased. This page keeps looking.',
};

const FIXED_MEANWHILE: Wording = {
  ...PHASES.conflict,
  heading: 'The address was fixed meanwhile',
  lead: 'Another correction of this delivery came first, so yours was not sent.',
};

async function lookUp(key: string, signal: AbortSignal): Promise<Status | null> {
  const status = await findByKey(key, { signal, caller: currentCaller() });
  if (status) queryClient.setQueryData(statusQuery(status.workflowId).queryKey, status);
  return status;
}

function describeLookUp(status: Operation['status'], error: Error | null, hasReceipt: boolean): Wording {
  if (status === null || problemIn(error, 'invalid')) return NO_RECORD;
  if (status || hasReceipt) return RECORDED;
  const lead = error ? `${describeError(error)} This page keeps trying.` : 'Looking its key up.';
  return { ...PHASES.checking, lead };
}

/** All that is known under a key. While the sender has the request, it does the asking. */
export function useOperation(key: string): Operation {
  const stored = useEntries().find((each) => each.key === key);
  const hasReceipt = stored?.kind === 'receipt';
  const query = useQuery({
    queryKey: ['operation', key, hasReceipt],
    queryFn: ({ signal }) => lookUp(key, signal),
    enabled: !(stored && isPending(stored)),
    refetchInterval: ({ state }) => !state.data && POLL_MS.waiting,
    gcTime: 0,
  });
  const error = useLastError(query);
  const phaseOf = usePhases();
  const entry = stored?.kind === 'request' ? stored : undefined;
  const wording = entry ? PHASES[phaseOf(entry)] : describeLookUp(query.data, error, hasReceipt);
  const isOvertaken = entry?.isFix && entry.ending?.is === 'conflict';
  return { entry, status: query.data, wording: isOvertaken ? FIXED_MEANWHILE : wording };
}
