import { pageSchema } from '../../../protocol/api';
import { jsonQuery, POLL_MS, queryClient, useJson } from '../api/queries';
import { number } from '../words/format';

const PATH = 'deliveries?attention=true&total=true&limit=1';

/** Nothing for none, and while the index cannot say. */
export function useAttentionCount(): string | undefined {
  const { data, error } = useJson(pageSchema, PATH, { refetchInterval: POLL_MS.resting });
  return data?.total && !error ? number(data.total) + (data.indexing ? '+' : '') : undefined;
}

export function refreshAttentionCount(): void {
  void queryClient.invalidateQueries({ queryKey: jsonQuery(pageSchema, PATH).queryKey });
}
