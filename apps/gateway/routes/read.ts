import { z } from 'zod';
import { count } from '../../../config/numbers';
import { pageSchema } from '../../../protocol/api';
import { evidenceSchema } from '../../../protocol/evidence';
import { label } from '../../../protocol/fields';
import { parseInput } from '../../../protocol/problems';
import { filterFields, periodInOrder } from '../../../protocol/search';
import { statusSchema } from '../../../protocol/status';
import { readEvidence } from '../../../store/evidence';
import { filesIn, readArtifact, readDocument } from '../../../store/records';
import { ownStatus, ownStoredId, statusByKey } from '../owned';
import { HttpProblem, noSuchDelivery } from '../problems';
import { type Exchange, type Route, sendFile } from '../route';

/** A page's IDs go into one further list query, which must stay short. */
const MAX_PAGE_SIZE = 100;

const listQuery = z
  .strictObject({
    ...filterFields,
    attention: z.stringbool().optional().describe('Only those about which a person has something to do.'),
    blockedSteps: z
      .stringbool()
      .optional()
      .describe('With `state=blocked`: also those in review that have a blocked step.'),
    order: z.enum(['recent', 'oldest']).default('recent'),
    limit: count.refine((size) => size <= MAX_PAGE_SIZE, `must be at most ${MAX_PAGE_SIZE}`).default(50),
    cursor: z.string().optional(),
    total: z.stringbool().optional(),
  })
  .check(periodInOrder);

async function download(exchange: Exchange, position?: string): Promise<unknown> {
  const workflowId = await ownStoredId(exchange);
  const artifact = await readArtifact(exchange.store, workflowId);
  if (!artifact) throw new HttpProblem('not-ready', 'No document has been made. The status says why.');
  const file = filesIn(artifact).find((_, index) => String(index) === position);
  if (!file) throw new HttpProblem('not-found', 'The delivery has no such file. Its evidence lists them.');
  const content = await readDocument(exchange.store, workflowId, file);
  if (typeof content === 'string')
    throw new HttpProblem('document-damaged', `It is ${content}; restore it from a backup of the store.`);
  return sendFile(exchange.reply, file, content);
}

export const readRoutes: Route[] = [
  {
    id: 'findByKey',
    method: 'GET',
    path: '/v1/operations/{key}',
    summary:
      'Find out whether a key was recorded. It is 404 only when neither Temporal nor the store has it.',
    answers: { 200: ['The status of its delivery.', statusSchema] },
    problems: ['not-found', 'recording-unknown', 'unavailable'],
    handle: (exchange) =>
      statusByKey(exchange, parseInput('request', label, exchange.request.params.key, ['key'])),
  },
  {
    id: 'listDeliveries',
    method: 'GET',
    path: '/v1/deliveries',
    summary: "List or search the subject's deliveries. Lists lag a moment behind statuses.",
    query: listQuery,
    answers: { 200: ['One page.', pageSchema] },
    problems: ['no-index', 'unavailable'],
    handle: ({ request, finder, caller: { subject } }) =>
      finder.page({ ...parseInput('query', listQuery, request.query), subject }),
  },
  {
    id: 'getDelivery',
    method: 'GET',
    path: '/v1/deliveries/{id}',
    summary: 'Read a status. It needs no worker.',
    answers: { 200: ['The status.', statusSchema] },
    problems: ['not-found', 'unavailable'],
    handle: ownStatus,
  },
  {
    id: 'getEvidence',
    method: 'GET',
    path: '/v1/deliveries/{id}/evidence',
    summary: 'Read the command, every attempt and every decision.',
    answers: { 200: ['The full trail.', evidenceSchema] },
    problems: ['not-found', 'not-ready', 'unavailable'],
    async handle(exchange) {
      const evidence = await readEvidence(exchange.store, await ownStoredId(exchange));
      if (!evidence) throw noSuchDelivery();
      return evidence;
    },
  },
  {
    id: 'getDocument',
    method: 'GET',
    path: '/v1/deliveries/{id}/document',
    summary: 'Download the bytes that are sent, checked against their digest.',
    answers: { 200: ['The document.', 'file'] },
    problems: ['not-found', 'not-ready', 'document-damaged', 'unavailable'],
    handle: (exchange) => download(exchange, '0'),
  },
  {
    id: 'getFile',
    method: 'GET',
    path: '/v1/deliveries/{id}/files/{position}',
    summary: 'Download one of its files: 0 is the document, and attachments count from 1.',
    answers: { 200: ['The file.', 'file'] },
    problems: ['not-found', 'not-ready', 'document-damaged', 'unavailable'],
    handle: (exchange) => download(exchange, exchange.request.params.position),
  },
];
