import { randomUUID } from 'node:crypto';
import pMap from 'p-map';
import { z } from 'zod';
import { TemporalBatchRuns } from '../../../client/batch-runs';
import { TemporalStoreRegistry } from '../../../client/store-registry';
import { refreshOrOwe } from '../../../delivery/index/rebuild';
import { GATEWAY_WRITER, type Intake, type Taken, takeReport } from '../../../delivery/take-report';
import { cleanReference } from '../../../destinations/answers';
import type { Destination } from '../../../destinations/destinations';
import { plainEvent } from '../../../destinations/events';
import { systemClock } from '../../../protocol/clock';
import type { IncomingReport } from '../../../protocol/journal';
import { messageOf } from '../../../protocol/problems';
import { verifyCheckpoint } from '../../../store/checkpoints';
import { bindSignature } from '../../../store/event-signatures';
import { HttpProblem } from '../problems';
import { bodyBytes, type Exchange, type Route } from '../route';

const RESULTS = ['recorded', 'already-recorded', 'ignored'] as const;
/** SendGrid posts thousands of events at once, and each waits for the store and for Temporal. */
const MAILS_AT_ONCE = 16;

function createIntake({ config, client, store, destinations, finder, request: { log } }: Exchange): Intake {
  let noted: Promise<{ key?: string }> | undefined;
  return {
    store,
    destinations,
    async checkStore() {
      noted ??= new TemporalStoreRegistry(client.temporal).latest();
      return verifyCheckpoint(store, (await noted).key);
    },
    listeners: {
      status: (workflowId) => client.status(workflowId),
      refresh: (workflowId) => client.refresh(workflowId),
      reopen: (workflowId, stored) => new TemporalBatchRuns(client.temporal).reopen(workflowId, stored),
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

/** One that fails does not hold up the others, since its provider may never repeat the batch. */
async function takeReports(
  intake: Intake,
  { name, redact }: Destination,
  reports: IncomingReport[],
): Promise<Taken[]> {
  // The reports of one mail would only race for its journal.
  const byMail = new Map<string, IncomingReport[]>();
  for (const report of reports)
    byMail.set(report.effectKey, [...(byMail.get(report.effectKey) ?? []), report]);
  const results: Taken[] = [];
  const errors: unknown[] = [];
  const takeAll = async (own: IncomingReport[]): Promise<void> => {
    for (const { detail, reference, ...report } of own) {
      const cleaned = {
        detail: detail && redact(detail),
        reference: reference && cleanReference(redact(reference)),
      };
      results.push(await takeReport(intake, name, { ...report, ...cleaned }));
    }
  };
  await pMap(byMail.values(), (own) => takeAll(own).catch((error: unknown) => errors.push(error)), {
    concurrency: MAILS_AT_ONCE,
  });
  if (errors.length) throw errors[0];
  return results;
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
    const { request, store, destinations } = exchange;
    const { destination: name = '' } = request.params;
    const destination = await destinations.get(name);
    const reports = await destination?.adapter.readEvent?.({
      headers: request.headers,
      body: bodyBytes(request),
      bindSignature: (use) => bindSignature(store, use),
    });
    // One answer for all three, so that it gives no name away.
    if (!destination || !reports)
      throw new HttpProblem(
        'unauthenticated',
        'The signature or the password is wrong or too old, or no such destination takes events.',
      );
    const results = await takeReports(createIntake(exchange), destination, reports);
    return { status: RESULTS.find((result) => results.includes(result)) ?? 'ignored' };
  },
};
