import { randomUUID } from 'node:crypto';
import { z } from 'zod';
import { TemporalBatchRuns } from '../../../client/batch-runs';
import { TemporalStoreRegistry } from '../../../client/store-registry';
import { refreshOrOwe } from '../../../delivery/index/rebuild';
import { GATEWAY_WRITER, type Intake, type Taken, takeReport } from '../../../delivery/take-report';
import { cleanReference } from '../../../destinations/answers';
import { plainEvent } from '../../../destinations/events';
import { systemClock } from '../../../protocol/clock';
import { messageOf } from '../../../protocol/problems';
import { verifyCheckpoint } from '../../../store/checkpoints';
import { HttpProblem } from '../problems';
import { bodyBytes, type Exchange, type Route } from '../route';

const RESULTS = ['recorded', 'already-recorded', 'ignored'] as const;

function createIntake({ config, client, store, destinations, finder, request: { log } }: Exchange): Intake {
  return {
    store,
    destinations,
    checkStore: async () =>
      verifyCheckpoint(store, (await new TemporalStoreRegistry(client.temporal).latest()).key),
    listeners: {
      status: (workflowId) => client.status(workflowId),
      refresh: (workflowId) => client.refresh(workflowId),
      index: async (subject, workflowId) => finder.index && refreshOrOwe(finder.indexed, subject, workflowId),
      notify: config.written(['notifications'])
        ? (notice) => new TemporalBatchRuns(client.temporal).startNotice(notice)
        : undefined,
    },
    writer: ({ workflowId, stepId }) => ({
      clock: systemClock,
      attemptId: GATEWAY_WRITER + randomUUID(),
      onAppend: ({ type }) => log.info({ workflowId, stepId }, type),
      onWriteError: (error) =>
        log.warn({ workflowId, stepId, error: messageOf(error) }, 'journal write failed'),
    }),
  };
}

export const eventRoute: Route = {
  id: 'postEvent',
  method: 'POST',
  path: '/v1/events/{destination}',
  summary:
    "Take a destination's report of a send. It needs no token: it is signed as Standard Webhooks, or is a mail provider's own event.",
  authenticatesItself: true,
  body: plainEvent,
  answers: {
    200: [
      'It is durable. `ignored`: it is about no send of this destination.',
      z.object({ status: z.enum(RESULTS) }),
    ],
  },
  problems: ['unavailable'],
  async handle(exchange): Promise<{ status: Taken }> {
    const { request, destinations } = exchange;
    const { destination: name = '' } = request.params;
    const destination = await destinations.get(name);
    const reports = destination?.adapter.readEvent?.({ headers: request.headers, body: bodyBytes(request) });
    // One answer for all three, so that it gives no name away.
    if (!destination || !reports)
      throw new HttpProblem(
        'unauthenticated',
        'The signature or the password is wrong or too old, or no such destination takes events.',
      );
    const results: Taken[] = [];
    for (const { detail, reference, ...report } of reports) {
      const cleaned = {
        detail: detail && destination.redact(detail),
        reference: reference && cleanReference(destination.redact(reference)),
      };
      results.push(await takeReport(createIntake(exchange), name, { ...report, ...cleaned }));
    }
    return { status: RESULTS.find((result) => results.includes(result)) ?? 'ignored' };
  },
};
