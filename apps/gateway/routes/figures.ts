import { z } from 'zod';
import { type Figures, figuresSchema } from '../../../protocol/api';
import { iso } from '../../../protocol/clock';
import { positiveDuration } from '../../../protocol/duration';
import { parseInput } from '../../../protocol/problems';
import type { Route } from '../route';

const figuresQuery = z.strictObject({ period: positiveDuration.prefault('7d') });

export const figuresRoute: Route = {
  id: 'getFigures',
  method: 'GET',
  path: '/v1/figures',
  summary: "Count the subject's deliveries of a period, and how they fared.",
  query: figuresQuery,
  answers: { 200: ['The figures, and what they cover.', figuresSchema] },
  problems: ['unavailable'],
  async handle({ request, finder, metrics, caller: { subject } }): Promise<Figures> {
    const { period } = parseInput('query', figuresQuery, request.query);
    const now = Date.now();
    const asked = now - period;
    const [{ deliveries, steps, from, isWhole, ...tally }, { isWhole: hasAllReviews, ...reviews }] =
      await Promise.all([finder.tally(subject, asked), finder.reviews(subject)]);
    const indexing = !isWhole || !hasAllReviews;
    return {
      sample: { deliveries, steps, from: iso(from), to: iso(now), complete: from === asked && !indexing },
      ...(indexing && { indexing }),
      ...tally,
      reviews,
      submissions: metrics.countSubmissions(subject),
    };
  },
};
