import { workingState } from '../protocol/states';
import { list, totalOf } from './list';
import { listPage } from './pages';
import type { Temporal } from './temporal';

export interface OpenReviews {
  /** Deliveries that need review. */
  open: number;
  /** When the step that has waited longest went to review. */
  oldestSince?: string;
}

const PAGE_SIZE = 100;
/** Past this, the answer is late by at most the time that these deliveries took to reach review. */
const MAX_PAGES = 3;

export async function openReviews(temporal: Temporal, subject?: string): Promise<OpenReviews> {
  const queue = { subject, state: 'needs-review', order: 'oldest' } as const;
  let open = await totalOf(temporal, queue);
  let oldestSince: string | undefined;
  let cursor: string | undefined;
  for (let pages = 0; pages < MAX_PAGES; pages++) {
    const { deliveries, next } = await listPage(temporal, { ...queue, limit: PAGE_SIZE, cursor });
    for (const step of deliveries.flatMap(({ steps }) => steps)) {
      const { since } = step.withdrawal ?? step;
      if (workingState(step) === 'outcome-unknown' && since < (oldestSince ?? '9')) oldestSince = since;
    }
    // A delivery that was recorded later cannot have gone to review earlier.
    if (!next || (oldestSince && (deliveries.at(-1)?.recordedAt ?? '') >= oldestSince)) break;
    cursor = next;
  }
  if (open === undefined) {
    open = 0;
    for await (const _ of list(temporal, queue)) open++;
  }
  return { open, oldestSince };
}
