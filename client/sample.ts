import { iso } from '../protocol/clock';
import type { Status } from '../protocol/status';
import { countRuns, type ListFilter, list, listQuery } from './list';
import type { Temporal } from './temporal';

/** A shortened period may hold this much less than the limit, which saves most of the counts. */
const CLOSE_ENOUGH = 0.8;

/**
 * Every delivery recorded since `from`, which is later than asked when there are more than `limit`. The period
 * is cut and not the list, since Temporal lists open deliveries first and the sample would lean to them.
 */
export async function recordedSince(
  temporal: Temporal,
  filter: ListFilter,
  asked: number,
  limit: number,
): Promise<{ deliveries: Status[]; from: number }> {
  const since = (time: number): string => `${listQuery(temporal, filter)} AND StartTime >= '${iso(time)}'`;
  let from = asked;
  if ((await countRuns(temporal, since(asked))) > limit) {
    let tooEarly = asked;
    from = Date.now();
    while (from - tooEarly > 1) {
      const time = Math.floor((tooEarly + from) / 2);
      const count = await countRuns(temporal, since(time));
      if (count > limit) tooEarly = time;
      else from = time;
      if (count <= limit && count >= limit * CLOSE_ENOUGH) break;
    }
  }
  const deliveries: Status[] = [];
  for await (const status of list(temporal, filter, since(from))) {
    // An action starts a new run of an old delivery.
    if (status.digest && Date.parse(status.recordedAt) >= from) deliveries.push(status);
  }
  return { deliveries, from };
}
