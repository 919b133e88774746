import { parseInput } from '../../../protocol/problems';
import { outgoingSchema, stopsAnswerSchema } from '../../../protocol/stops';
import { findHistoryStops } from '../../service/stops/form';
import type { Route } from '../route';

export const stopRoutes: Route[] = [
  {
    id: 'findStops',
    method: 'POST',
    path: '/v1/stops',
    summary: 'Say whether a number has gone before, or an address has bounced for good. Nothing is recorded.',
    role: 'sender',
    body: outgoingSchema,
    answers: { 200: ['What a person should be asked before this document is sent.', stopsAnswerSchema] },
    handle: async ({ request, caller, finder }) =>
      findHistoryStops(finder, caller.subject, parseInput('request', outgoingSchema, request.body)),
  },
];
