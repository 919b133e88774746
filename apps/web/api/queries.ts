import {
  keepPreviousData,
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
import { fetchJson } from './http';
import { currentCaller, noticeSignOut } from './session';

export type Evidence = z.output<typeof evidenceSchema>;

/** How often a page asks again, by how soon a change is likely. */
export const POLL_MS = { moving: SECOND, waiting: 3 * SECOND, resting: 10 * SECOND };

export const queryClient = new QueryClient({
  queryCache: new QueryCache({ onError: noticeSignOut }),
  defaultOptions: {
    queries: {
      // A laptop with no network still reaches a gateway on itself.
      networkMode: 'always',
      refetchOnReconnect: true,
      retry: false,
      refetchInterval: ({ state }) => (state.error ? POLL_MS.waiting : false),
    },
  },
});

/** A query function that reads as whoever is signed in. */
export const reading =
  <Schema extends z.ZodType>(schema: Schema, path: string) =>
  ({ signal }: { signal: AbortSignal }): Promise<z.output<Schema>> =>
    fetchJson(schema, path, { signal, caller: currentCaller() });

export const useCapabilities = (): UseQueryResult<Capabilities> =>
  useQuery({
    queryKey: ['capabilities'],
    queryFn: reading(capabilitiesSchema, 'capabilities'),
    staleTime: MINUTE,
  });

export const useDestination = (name: string): DestinationInfo | undefined =>
  useCapabilities().data?.destinations.find((destination) => destination.name === name);

export function paceOf(status: Status | undefined): number {
  if (!status || needsPerson(status.state) || holdOn(status)) return POLL_MS.waiting;
  return isOpen(status.state) ? POLL_MS.moving : POLL_MS.resting;
}

export const statusKey = (workflowId: string): string[] => ['status', workflowId];

export const statusQuery = (workflowId: string): UseQueryOptions<Status> => ({
  queryKey: statusKey(workflowId),
  queryFn: reading(statusSchema, `deliveries/${encodeURIComponent(workflowId)}`),
});

export const useStatus = (workflowId: string): UseQueryResult<Status> =>
  useQuery({ ...statusQuery(workflowId), refetchInterval: ({ state }) => paceOf(state.data) });

/** The trail changes only with the revision, so it is not polled. */
export const useEvidence = ({ workflowId, revision, state, digest }: Status): UseQueryResult<Evidence> =>
  useQuery({
    queryKey: ['evidence', workflowId, revision, state],
    queryFn: reading(evidenceSchema, `deliveries/${workflowId}/evidence`),
    enabled: digest !== '' && state !== 'recorded' && state !== 'erased',
    placeholderData: state === 'erased' ? undefined : keepPreviousData,
  });

export function useDeliveries(
  filter: Record<string, string | undefined>,
  refetchInterval = POLL_MS.waiting,
): UseQueryResult<DeliveryPage> {
  const query = new URLSearchParams(
    Object.entries(filter).flatMap(([name, value]) => (value ? [[name, value]] : [])),
  ).toString();
  return useQuery({
    queryKey: ['deliveries', query],
    queryFn: reading(pageSchema, `deliveries?${query}`),
    refetchInterval,
  });
}

/** After this browser has changed a delivery. */
export async function refreshDelivery(workflowId: string): Promise<void> {
  void queryClient.invalidateQueries({ queryKey: ['deliveries'] });
  await queryClient.invalidateQueries({ queryKey: statusKey(workflowId) });
}
