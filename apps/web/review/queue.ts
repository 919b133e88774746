import type { UseQueryResult } from '@tanstack/react-query';
import type { DeliveryPage } from '../../../protocol/api';
import { workingState } from '../../../protocol/states';
import type { Status } from '../../../protocol/status';
import type { Target } from '../actions/targets';
import { POLL_MS, useDeliveries } from '../api/queries';
import type { Filter } from '../list/filters';

export function useQueue(filter: Filter): UseQueryResult<DeliveryPage> {
  const { state = 'needs-review', destination, batch, cursor } = filter;
  const blockedSteps = state === 'blocked' ? 'true' : undefined;
  return useDeliveries({ destination, batch, cursor, state, blockedSteps, order: 'oldest' });
}

/** The steps that wait for a person, or the whole delivery when the trouble is no step's. */
export function targetsIn(status: Status, { state, destination }: Filter = {}): Target[] {
  const wanted = (state ?? 'needs-review') === 'needs-review' ? 'outcome-unknown' : 'blocked';
  if (wanted === 'blocked' && (status.state === 'interrupted' || status.reason)) return [{ status }];
  return status.steps
    .filter((step) => workingState(step) === wanted && step.destination === (destination ?? step.destination))
    .map((step) => ({ status, step }));
}

/** The rows of the review queue. Past its first page only deliveries are counted, so it is "at least". */
export function useReviewCount(): number | string | undefined {
  const page = useDeliveries({ state: 'needs-review', order: 'oldest', total: 'true' }, POLL_MS.resting).data;
  if (!page) return undefined;
  const { deliveries, next, indexing, total = 0 } = page;
  const steps = deliveries.flatMap((status) => targetsIn(status)).length;
  return next || (indexing && steps) ? `${steps + Math.max(0, total - deliveries.length)}+` : steps;
}
