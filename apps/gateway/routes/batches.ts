import { Readable } from 'node:stream';
import { z } from 'zod';
import { BOM, csvLines } from '../../../config/csv-text';
import { batchStatusSchema } from '../../../protocol/batch';
import { batchListSchema, rowPageSchema, runQuery, sheetFormSchema } from '../../../protocol/batch-api';
import { parseInput } from '../../../protocol/problems';
import { DOCUMENT_COLUMNS, formatLines, RESULT_COLUMNS, reportLines } from '../../service/batches/report';
import { askedRun, ownBatch } from '../owned';
import { downloadAs, MEDIA_TYPES, type Route } from '../route';
import { batchActionRoute } from './act';

export const positionQuery = z.strictObject({
  from: sheetFormSchema.shape.from.describe('The first to list, from 0.'),
  run: runQuery.shape.run.describe('By default, the rows of every run that has any left.'),
});

export const batchRoutes: Route[] = [
  {
    id: 'listBatches',
    method: 'GET',
    path: '/v1/batches',
    summary: "List the subject's latest runs, of every batch.",
    answers: { 200: ['The latest first.', batchListSchema] },
    problems: ['unavailable'],
    handle: async ({ batches, caller }) => ({ batches: await batches.list(caller.subject) }),
  },
  {
    id: 'getBatch',
    method: 'GET',
    path: '/v1/batches/{name}',
    summary: "Read a run's state, counts and log. It needs no worker.",
    query: runQuery,
    answers: { 200: ['The status.', batchStatusSchema] },
    problems: ['not-found', 'unavailable'],
    handle: (exchange) => exchange.batches.status(ownBatch(exchange), askedRun(exchange)),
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
      exchange.batches.rows(ownBatch(exchange), parseInput('query', positionQuery, exchange.request.query)),
  },
  {
    id: 'getBatchReport',
    method: 'GET',
    path: '/v1/batches/{name}/report.csv',
    summary: 'Download a line for each document of a run, as it stands now.',
    query: runQuery,
    answers: { 200: ['The file, as it is made.', 'csv'] },
    problems: ['not-found', 'unavailable'],
    async handle(exchange) {
      const { batches, finder, reply } = exchange;
      const batch = ownBatch(exchange);
      const { run = 0, since } = await batches.status(batch, askedRun(exchange));
      const chunks = await reportLines(finder, await batches.log(batch), run);
      const columns = { ...RESULT_COLUMNS, ...DOCUMENT_COLUMNS };
      async function* lines(): AsyncIterable<string> {
        yield BOM + csvLines([Object.keys(columns)]);
        for await (const chunk of chunks) yield csvLines(formatLines(columns, chunk));
      }
      // Each month's is filed beside the last.
      const name = [
        batch.name.replace(/\.\w+$/, ''),
        'report',
        ...(since ? [since.slice(0, 10), `run-${run}`] : []),
      ];
      return reply
        .type(`${MEDIA_TYPES.csv}; charset=utf-8`)
        .header('content-disposition', downloadAs(`${name.join('-')}.csv`))
        .send(Readable.from(lines()));
    },
  },
];
