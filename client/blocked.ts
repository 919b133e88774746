import { hasBlockedStep } from '../protocol/search';
import { listPage, type Page, type PageOptions } from './pages';
import type { Temporal } from './temporal';

/** Marks a cursor among the deliveries in review. */
const IN_REVIEW = 'review_';
/** Temporal cannot search by a step's state, so these are read one by one. A page ends early after this many of theirs. */
const MAX_REVIEW_PAGES = 4;

/**
 * The deliveries that are blocked, then those that have a blocked step but read `needs-review`, which outranks it.
 * A page may be empty and still have a `next`.
 */
export async function blockedPage(temporal: Temporal, options: PageOptions): Promise<Page> {
  const { cursor, limit, destination } = options;
  const inReview = cursor?.startsWith(IN_REVIEW);
  const { deliveries, next }: Page = inReview
    ? { deliveries: [] }
    : await listPage(temporal, { ...options, state: 'blocked' });
  if (next) return { deliveries, next };

  let after = (inReview && cursor?.slice(IN_REVIEW.length)) || undefined;
  for (let pages = 0; pages < MAX_REVIEW_PAGES; pages++) {
    const page = await listPage(temporal, { ...options, state: 'needs-review', cursor: after });
    const found = page.deliveries.filter((status) => hasBlockedStep(status, destination));
    if (deliveries.length + found.length > limit) break;
    deliveries.push(...found);
    if (!page.next) return { deliveries };
    after = page.next;
  }
  return { deliveries, next: IN_REVIEW + (after ?? '') };
}
