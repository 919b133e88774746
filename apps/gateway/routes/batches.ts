import { Readable } from 'node:stream';
import { z } from 'zod';
import { BOM, csvLines } from '../../../config/csv-text';
import { batchStatusSchema } from '../../../protocol/batch';
import { batchListSchema, rowPageSchema, sheetFormSchema } from '../../../protocol/batch-api';
import { parseInput } from '../../../protocol/problems';
import { formatReportLine, REPORT_COLUMNS, reportLines } from '../../service/batches/report';
import { ownBatch } from '../owned';
import { downloadAs, MEDIA_TYPES, type Route } from '../route';
import { batchActionRoute } from './act';

export const positionQuery = z.strictObject({
  from: sheetFormSchema.shape.from.describe('The first to list, from 0.'),
});

export const batchRoutes: Route[] = [
  {
    id: 'listBatches',
    method: 'GET',
    path: '/v1/batches',
    summary: "List the subject's latest batches.",
    answers: { 200: ['The latest first.', batchListSchema] },
    problems: ['unavailable'],
    handle: async ({ batches, caller }) => ({ batches: await batches.list(caller.subject) }),
  },
  {
    id: 'getBatch',
    method: 'GET',
    path: '/v1/batches/{name}',
    summary: "Read a batch's state, counts and log. It needs no worker.",
    answers: { 200: ['The status.', batchStatusSchema] },
    problems: ['not-found', 'unavailable'],
    handle: (exchange) => exchange.batches.status(ownBatch(exchange)),
  },
  batchActionRoute,
  {
    id: 'listBatchRows',
    method: 'GET',
    path: '/v1/batches/{name}/rows',
    summary: 'Read the stored rows and their warnings, until the batch ends or is cancelled.',
    query: positionQuery,
    answers: { 200: ['One page.', rowPageSchema] },
    handle: (exchange) =>
      exchange.batches.rows(
        ownBatch(exchange),
        parseInput('query', positionQuery, exchange.request.query).from,
      ),
  },
  {
    id: 'getBatchReport',
    method: 'GET',
    path: '/v1/batches/{name}/report.csv',
    summary: 'Download a line for each document, as it stands now.',
    answers: { 200: ['The file, as it is made.', 'csv'] },
    problems: ['not-found', 'unavailable'],
    async handle(exchange) {
      const { batches, finder, reply } = exchange;
      const batch = ownBatch(exchange);
      await batches.status(batch);
      const chunks = await reportLines(finder, await batches.log(batch));
      async function* lines(): AsyncIterable<string> {
        yield BOM + csvLines([REPORT_COLUMNS]);
        for await (const chunk of chunks) yield csvLines(chunk.map(formatReportLine));
      }
      return reply
        .type(`${MEDIA_TYPES.csv}; charset=utf-8`)
        .header('content-disposition', downloadAs(`${batch.name.replace(/\.\w+$/, '')}-report.csv`))
        .send(Readable.from(lines()));
    },
  },
];
