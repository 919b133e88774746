import { useEffect } from 'react';
import { type DeliveryPage, pageSchema } from '../../../protocol/api';
import { jsonQuery, POLL_MS, queryClient, useJson } from '../api/queries';
import { number } from '../words/format';

const PATH = 'deliveries?attention=true&total=true&limit=1';

/** Nothing for none, and while the index cannot say. */
export function useAttentionCount(): string | undefined {
  const { data, error } = useJson(pageSchema, PATH, { refetchInterval: POLL_MS.resting });
  return data?.total && !error ? number(data.total) + (data.indexing ? '+' : '') : undefined;
}

/** The count follows the list at once, although it is asked for less often. */
export function useFreshCount(page: DeliveryPage | undefined): void {
  useEffect(() => {
    if (page) void queryClient.invalidateQueries({ queryKey: jsonQuery(pageSchema, PATH).queryKey });
  }, [page]);
}
