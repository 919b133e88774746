import {
  keepPreviousData,
  MutationCache,
  QueryCache,
  QueryClient,
  type UseQueryOptions,
  type UseQueryResult,
  useQuery,
} from '@tanstack/react-query';
import type { z } from 'zod';
import {
  type Capabilities,
  capabilitiesSchema,
  type DeliveryPage,
  type DestinationInfo,
  pageSchema,
} from '../../../protocol/api';
import { MINUTE, SECOND } from '../../../protocol/duration';
import { evidenceSchema } from '../../../protocol/evidence';
import { holdOn, isOpen, needsPerson } from '../../../protocol/states';
import { type Status, statusSchema } from '../../../protocol/status';
import { type Call, fetchBlob, fetchJson, problemIn } from './http';
import { currentCaller, noticeSignOut } from './session';

export type Evidence = z.output<typeof evidenceSchema>;

/** How often a page asks again, by how soon a change is likely. */
export const POLL_MS = { moving: SECOND, waiting: 3 * SECOND, resting: 10 * SECOND };

export const queryClient = new QueryClient({
  queryCache: new QueryCache({ onError: noticeSignOut }),
  mutationCache: new MutationCache({ onError: noticeSignOut }),
  // A laptop with no network still reaches a gateway on itself.
  defaultOptions: {
    mutations: { networkMode: 'always' },
    queries: {
      networkMode: 'always',
      refetchOnReconnect: true,
      retry: false,
      refetchInterval: ({ state }) => (state.error ? POLL_MS.waiting : false),
    },
  },
});

/** Reads as whoever is signed in. The key begins with the route, so that all of its queries can be refreshed at once. */
export const jsonQuery = <Data>(schema: z.ZodType<Data>, path: string): UseQueryOptions<Data> => ({
  queryKey: path.split('?'),
  queryFn: ({ signal }) => fetchJson(schema, path, { signal, caller: currentCaller() }),
});

export const useJson = <Data>(
  schema: z.ZodType<Data>,
  path: string,
  options: Partial<UseQueryOptions<Data>>,
): UseQueryResult<Data> => useQuery({ ...jsonQuery(schema, path), ...options });

export const fetchFile = (path: string, signal?: AbortSignal): Promise<Blob> =>
  fetchBlob(path, { signal, caller: currentCaller() });

export const useCapabilities = (): UseQueryResult<Capabilities> =>
  useJson(capabilitiesSchema, 'capabilities', { staleTime: MINUTE });

export const useDestination = (name: string): DestinationInfo | undefined =>
  useCapabilities().data?.destinations.find((destination) => destination.name === name);

function choosePollMs(status: Status | undefined): number {
  if (!status || needsPerson(status.state) || holdOn(status)) return POLL_MS.waiting;
  return isOpen(status.state) ? POLL_MS.moving : POLL_MS.resting;
}

export const statusQuery = (workflowId: string): UseQueryOptions<Status> =>
  jsonQuery(statusSchema, `deliveries/${encodeURIComponent(workflowId)}`);

/** Null only when Temporal itself said that the key has no record. */
export async function findByKey(key: string, call: Call): Promise<Status | null> {
  try {
    const status = await fetchJson(statusSchema, `operations/${encodeURIComponent(key)}`, call);
    // A run with no digest recorded nothing, and left the key free.
    return status.digest ? status : null;
  } catch (error) {
    if (problemIn(error, 'not-found')) return null;
    throw error;
  }
}

export const useStatus = (workflowId: string): UseQueryResult<Status> =>
  useQuery({ ...statusQuery(workflowId), refetchInterval: ({ state }) => choosePollMs(state.data) });

/** The trail changes only with the revision, an approval or a batch's cancellation, so it is not polled. */
export const useEvidence = ({
  workflowId,
  revision,
  state,
  digest,
  steps,
}: Status): UseQueryResult<Evidence> =>
  useJson(evidenceSchema, `deliveries/${workflowId}/evidence`, {
    queryKey: [
      'evidence',
      workflowId,
      revision,
      state,
      steps.map((step) => [step.approval, step.cancelledBy]),
    ],
    enabled: digest !== '' && state !== 'recorded' && state !== 'erased',
    placeholderData: state === 'erased' ? undefined : keepPreviousData,
  });

export function useDeliveries(
  filter: Record<string, string | undefined>,
  refetchInterval = POLL_MS.waiting,
): UseQueryResult<DeliveryPage> {
  const query = new URLSearchParams(
    Object.entries(filter).flatMap(([name, value]) => (value ? [[name, value]] : [])),
  );
  return useJson(pageSchema, `deliveries?${query}`, { refetchInterval });
}

/** After this browser has changed a delivery. */
export async function refreshDelivery(workflowId: string): Promise<void> {
  void queryClient.invalidateQueries({ queryKey: ['deliveries'] });
  await queryClient.invalidateQueries({ queryKey: statusQuery(workflowId).queryKey });
}
