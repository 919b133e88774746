// The routes that add rows to a batch, and those that say first what would be added.
import { z } from 'zod';
import type { BatchName } from '../../../protocol/batch';
import {
  type Added,
  addedSchema,
  type Check,
  checkSchema,
  columnsSchema,
  ROWS_PER_PAGE,
  runQuery,
} from '../../../protocol/batch-api';
import { parseCommand } from '../../../protocol/command';
import { documentName } from '../../../protocol/document-facts';
import { digest } from '../../../protocol/fields';
import { parseInput } from '../../../protocol/problems';
import {
  abridgeFindings,
  addRows,
  answerToKey,
  describeAddition,
  digestOfRows,
  listResends,
} from '../../service/batches/add';
import { type Plan, showRow, summarisePlan, willSend } from '../../service/batches/plan';
import { idempotencyKey } from '../idempotency-key';
import { askedRun, ownBatch } from '../owned';
import { invalidRequest, keyConflict } from '../problems';
import type { Exchange, Route } from '../route';
import type { SheetResults } from '../sheet-reader';

const ADDED: Route['answers'] = {
  201: ['`added`: the rows are stored, and on the log of the batch.', addedSchema],
  200: ['`already-added`, or `nothing-to-add`: every row is recorded or in conflict.', addedSchema],
};

const retrySchema = z.strictObject({ digest: digest.describe('Of the retry that was read.') });

const planRetry = (exchange: Exchange, batch: BatchName): Promise<Plan> =>
  exchange.limiter.withPlace(batch.subject, 'retries', () =>
    exchange.batches.planRetry(batch, askedRun(exchange)),
  );

function read<Task extends keyof SheetResults>(
  task: Task,
  { request, reply, caller, sheets }: Exchange,
): Promise<SheetResults[Task]> {
  const key = task === 'add' ? idempotencyKey(request) : undefined;
  const abandoned = new AbortController();
  // Rows that are being added are worth finishing: the repeat of a lost reply then finds them.
  if (!key) reply.raw.once('close', () => abandoned.abort());
  return sheets.read(
    { task, key, subject: caller.subject, author: caller.name, authorIdentity: caller.identity },
    request.raw,
    abandoned.signal,
  );
}

async function answer(
  { reply, client, batches, caller: { subject } }: Exchange,
  { name, run, status }: SheetResults['add'],
): Promise<Added> {
  const batch = { subject, name };
  if (status === 'key-conflict') throw keyConflict();
  if (status !== 'nothing-to-add') await client.batches.refresh(batch);
  reply
    .code(status === 'added' ? 201 : 200)
    .header('location', `/v1/batches/${encodeURIComponent(batch.name)}`);
  return { status, batch: await batches.loadStatus(await batches.log(batch), run) };
}

const upload = { method: 'POST', role: 'sender', body: 'sheet' } as const;

export const batchUploadRoutes: Route[] = [
  {
    ...upload,
    id: 'readColumns',
    path: '/v1/batches/columns',
    summary: "Name a sheet's columns, with some of their cells. Nothing is recorded.",
    answers: { 200: ['The columns.', columnsSchema] },
    handle: (exchange) => read('columns', exchange),
  },
  {
    ...upload,
    id: 'checkBatch',
    path: '/v1/batches/checks',
    summary: 'Check every row, and say what would be sent. Nothing is recorded.',
    answers: { 200: ['Its problems, or else its plan and a page of its rows.', checkSchema] },
    handle: (exchange) => read('check', exchange),
  },
  {
    ...upload,
    id: 'addBatch',
    path: '/v1/batches',
    summary: 'Store a file of rows as a run of a batch. The same rows make one run, however often they come.',
    keyed: true,
    answers: ADDED,
    problems: ['key-conflict', 'unavailable'],
    handle: async (exchange) => answer(exchange, await read('add', exchange)),
  },
  {
    id: 'checkRetry',
    method: 'GET',
    path: '/v1/batches/{name}/retry',
    summary: 'Say what of a run provably did not arrive, and would be sent again.',
    query: runQuery,
    answers: { 200: ['The plan, and the first of its rows.', checkSchema] },
    problems: ['not-found', 'no-index', 'unavailable'],
    async handle(exchange): Promise<Check> {
      const batch = ownBatch(exchange);
      const plan = await planRetry(exchange, batch);
      const going = plan.rows.filter(willSend);
      const rows: Check['rows'] = [];
      for (const [position, row] of going.slice(0, ROWS_PER_PAGE).entries()) {
        await exchange.limiter.pace({ bytes: row.json.length, isJson: true });
        rows.push(showRow(exchange.config, parseCommand(JSON.parse(row.json)), { ...row, position }));
      }
      const left = plan.rows
        .filter(({ standing }) => standing === 'conflict')
        .map(({ key, label, note }) => ({ message: `${documentName(label) || key}: ${note}` }));
      return {
        name: batch.name,
        digest: digestOfRows(going),
        total: going.length,
        rows,
        plan: summarisePlan(plan),
        again: listResends(plan),
        problems: abridgeFindings([]),
        warnings: abridgeFindings(left),
      };
    },
  },
  {
    id: 'retryBatch',
    method: 'POST',
    path: '/v1/batches/{name}/retry',
    summary: 'Send those steps again, as they were recorded, under derived keys.',
    query: runQuery,
    role: 'sender',
    keyed: true,
    body: retrySchema,
    answers: ADDED,
    problems: ['not-found', 'no-index', 'key-conflict', 'unavailable'],
    async handle(exchange) {
      const batch = ownBatch(exchange);
      const { request, caller, batches } = exchange;
      const seen = parseInput('request', retrySchema, request.body);
      const log = await batches.log(batch);
      const options = {
        key: idempotencyKey(request),
        requestDigest: seen.digest,
        author: caller.name,
        authorIdentity: caller.identity,
      };
      const repeated = answerToKey(log, options);
      if (repeated) return answer(exchange, describeAddition(batch.name, repeated));
      const plan = await planRetry(exchange, batch);
      const going = plan.rows.filter(willSend);
      if (going.length && digestOfRows(going) !== seen.digest)
        throw invalidRequest('', 'Other steps would be sent now than when you looked; look again');
      return answer(exchange, describeAddition(batch.name, await addRows(log, plan, options)));
    },
  },
];
