import { Readable } from 'node:stream';
import { z } from 'zod';
import { BOM, csvLines } from '../../../config/csv-text';
import type { Verdict } from '../../../protocol/action';
import {
  type BatchName,
  batchActionSchema,
  batchStatusSchema,
  parseBatchAction,
  parseBatchName,
  rolesFor,
} from '../../../protocol/batch';
import { batchListSchema, rowPageSchema, sheetFormSchema } from '../../../protocol/batch-api';
import { InvalidInputError, parseInput } from '../../../protocol/problems';
import { cellsOf, REPORT_COLUMNS, reportLines } from '../../service/batches/report';
import { idempotencyKey } from '../idempotency-key';
import { HttpProblem } from '../problems';
import { bodyWith, downloadAs, type Exchange, MEDIA_TYPES, type Route } from '../route';
import type { Services } from '../services';
import { HTTP_STATUS, VERDICT_ANSWERS } from './act';

export const positionQuery = z.strictObject({
  from: sheetFormSchema.shape.from.describe('The first to list, from 0.'),
});

export const batchOf = ({ request, caller }: Exchange): BatchName =>
  parseBatchName({ subject: caller.subject, name: request.params.name });

export function batchRoutes({ batches, finder }: Services): Route[] {
  return [
    {
      id: 'listBatches',
      method: 'GET',
      path: '/v1/batches',
      summary: "List the subject's latest batches.",
      answers: { 200: ['The latest first.', batchListSchema] },
      problems: ['unavailable'],
      handle: async ({ caller }) => ({ batches: await batches.list(caller.subject) }),
    },
    {
      id: 'getBatch',
      method: 'GET',
      path: '/v1/batches/{name}',
      summary: "Read a batch's state, counts and log. It needs no worker.",
      answers: { 200: ['The status.', batchStatusSchema] },
      problems: ['not-found', 'unavailable'],
      handle: (exchange) => batches.status(batchOf(exchange)),
    },
    {
      id: 'actOnBatch',
      method: 'POST',
      path: '/v1/batches/{name}/actions',
      summary:
        'Approve, schedule, pause, resume or cancel. Repeating an action under its key gets its first verdict.',
      keyed: true,
      body: z.union(
        batchActionSchema.options.map((option) => (option as z.ZodObject).omit({ key: true, author: true })),
      ),
      answers: VERDICT_ANSWERS,
      problems: ['forbidden', 'not-found', 'unavailable'],
      async handle(exchange): Promise<Verdict> {
        const { request, reply, caller } = exchange;
        const action = parseBatchAction(
          bodyWith(request, { key: idempotencyKey(request), author: caller.name }),
        );
        const roles = rolesFor(action.action);
        if (!roles.some((role) => caller.roles.includes(role)))
          throw new HttpProblem(
            'forbidden',
            `${action.action} needs a token with the role ${roles.join(' or ')}.`,
          );
        if (action.action === 'approve' && !action.digest)
          throw new InvalidInputError('action', [
            { field: 'digest', message: "is required; give that of the batch's status which you read" },
          ]);
        const verdict = await batches.act(batchOf(exchange), action, caller.identity);
        request.log = request.log.child({ action: action.action, result: verdict.status });
        reply.code(HTTP_STATUS[verdict.status]);
        return verdict;
      },
    },
    {
      id: 'listBatchRows',
      method: 'GET',
      path: '/v1/batches/{name}/rows',
      summary: 'Read the stored rows and their warnings, until the batch ends or is cancelled.',
      query: positionQuery,
      answers: { 200: ['One page.', rowPageSchema] },
      handle: (exchange) =>
        batches.rows(batchOf(exchange), parseInput('query', positionQuery, exchange.request.query).from),
    },
    {
      id: 'getBatchReport',
      method: 'GET',
      path: '/v1/batches/{name}/report.csv',
      summary: 'Download a line for each document, as it stands now.',
      answers: { 200: ['The file, as it is made.', 'csv'] },
      problems: ['not-found', 'unavailable'],
      async handle(exchange) {
        const batch = batchOf(exchange);
        await batches.status(batch);
        const chunks = await reportLines(finder, await batches.log(batch));
        async function* lines(): AsyncIterable<string> {
          yield BOM + csvLines([REPORT_COLUMNS]);
          for await (const chunk of chunks) yield csvLines(chunk.map(cellsOf));
        }
        return exchange.reply
          .type(`${MEDIA_TYPES.csv}; charset=utf-8`)
          .header('content-disposition', downloadAs(`${batch.name.replace(/\.\w+$/, '')}-report.csv`))
          .send(Readable.from(lines()));
      },
    },
  ];
}
