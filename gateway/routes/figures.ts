import { z } from 'zod';
import { openReviews } from '../../client/open-reviews';
import { recordedSince } from '../../client/sample';
import { type Figures, figuresSchema } from '../../protocol/api';
import { iso } from '../../protocol/clock';
import { positiveDuration } from '../../protocol/duration';
import { parseInput } from '../../protocol/problems';
import { tally } from '../figures';
import type { Route } from '../route';
import type { Services } from '../services';

/** Reading this many statuses takes about a second. Prometheus has the figures for all traffic. */
const MAX_SAMPLE = 1000;

const figuresQuery = z.strictObject({ period: positiveDuration.prefault('7d') });

export function figureRoutes({ client, metrics }: Services): Route[] {
  return [
    {
      id: 'getFigures',
      method: 'GET',
      path: '/v1/figures',
      summary: `Compute reliability figures from the subject's statuses: about ${MAX_SAMPLE} of the latest at most.`,
      query: figuresQuery,
      answers: { 200: ['The figures, and what they cover.', figuresSchema] },
      problems: ['unavailable'],
      async handle({ request, caller: { subject } }): Promise<Figures> {
        const { period } = parseInput('query', figuresQuery, request.query);
        const now = Date.now();
        // Temporal has forgotten settled deliveries from before its retention.
        const asked = now - Math.min(period, await client.keyWindowMs());
        const [{ deliveries, from }, reviews] = await Promise.all([
          recordedSince(client.temporal, { subject }, asked, MAX_SAMPLE),
          openReviews(client.temporal, subject),
        ]);
        const steps = deliveries.reduce((sum, status) => sum + status.steps.length, 0);
        return {
          sample: {
            deliveries: deliveries.length,
            steps,
            from: iso(from),
            to: iso(now),
            complete: from === asked,
          },
          ...tally(deliveries),
          reviews,
          submissions: metrics.submissionsOf(subject),
        };
      },
    },
  ];
}
