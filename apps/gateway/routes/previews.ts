// What a command would send, shown before it is recorded.
import { z } from 'zod';
import { messageSchema, warningsSchema } from '../../../protocol/api';
import { runQuery } from '../../../protocol/batch-api';
import { documentSchema } from '../../../protocol/document';
import { jsonObject, name } from '../../../protocol/fields';
import { safeFilename } from '../../../protocol/filename';
import { type FileSource, filesOf, findContent, type Message, NEEDS_TEMPLATE } from '../../../protocol/files';
import { normaliseJson } from '../../../protocol/json';
import { PDF, XML } from '../../../protocol/media-types';
import { InvalidInputError, parseInput } from '../../../protocol/problems';
import { type KeptFile, readKeptFile } from '../../../store/kept-files';
import { askedRun, ownBatch } from '../owned';
import { HttpProblem } from '../problems';
import { type Exchange, type Route, sendFile } from '../route';
import { positionQuery } from './batches';

const previewSchema = z.strictObject({ template: name, data: jsonObject });
const messagePreviewSchema = z.strictObject({ document: documentSchema, message: name });

const read = <Schema extends z.ZodType>(schema: Schema, { request }: Exchange): z.output<Schema> =>
  parseInput('preview', schema, normaliseJson('preview', request.body));

async function render(
  { documents, limiter, caller: { subject } }: Exchange,
  { template = '', data }: FileSource,
  asSent: boolean,
  definition?: number,
): Promise<Omit<KeptFile, 'lineage'>> {
  const result = await limiter.withPlace(subject, 'previews', () =>
    documents.render(template, data, subject, subject, definition),
  );
  if (result.status === 'invalid-data') throw new InvalidInputError('preview', result.problems);
  if (result.status === 'stopped') throw new HttpProblem('cannot-render', result.message);
  const { bytes, mediaType = PDF, readable } = result;
  return readable && !asSent ? { content: readable, mediaType: PDF } : { content: bytes, mediaType };
}

async function kept(
  { store, caller }: Exchange,
  source: FileSource,
  upload?: Uint8Array,
): Promise<KeptFile | undefined> {
  const local = upload && new Map([[source.upload ?? '', upload]]);
  const found = await readKeptFile({ store, local }, caller.subject, source);
  if (!found || 'content' in found) return found;
  throw new InvalidInputError('preview', [{ field: `document.${found.field}`, message: found.message }]);
}

async function sendRowFile(exchange: Exchange, file = '0', asSent = true): Promise<unknown> {
  const { request, reply, batches } = exchange;
  const { from } = parseInput('request', positionQuery, { from: request.params.position });
  const { rows, upload } = await batches.rows(ownBatch(exchange), { from, run: askedRun(exchange) }, 1);
  const source = rows[0] && filesOf<FileSource>(rows[0]).find((_, position) => String(position) === file);
  if (!source) throw new HttpProblem('not-found', 'The batch holds no such file now.');
  const made =
    (await kept(exchange, source, source.upload ? await upload(source.upload) : undefined)) ??
    (await render(exchange, source, asSent, rows[0]?.definition));
  const { content, mediaType, filename = source.filename } = made;
  return sendFile(reply, { filename: safeFilename(filename, 'document', mediaType), mediaType }, content);
}

export const previewRoutes: Route[] = [
  {
    id: 'preview',
    method: 'POST',
    path: '/v1/previews',
    summary: 'Render a template. Nothing is recorded or sent, so it needs no key.',
    role: 'sender',
    body: previewSchema,
    answers: {
      200: [
        'The file that a delivery of this data would send. An invoice that is XML gives its PDF, unless `Accept` is `application/xml`.',
        'file',
      ],
    },
    problems: ['cannot-render'],
    async handle(exchange) {
      const asSent = exchange.request.headers.accept === XML;
      const { content, mediaType } = await render(exchange, read(previewSchema, exchange), asSent);
      return sendFile(
        exchange.reply,
        { filename: safeFilename(undefined, 'preview', mediaType), mediaType },
        content,
      );
    },
  },
  {
    id: 'previewMessage',
    method: 'POST',
    path: '/v1/previews/message',
    summary: "Compose a message of a document's template. Nothing is recorded or sent.",
    body: messagePreviewSchema,
    answers: { 200: ['The words that a mail with this `params.message` would have.', messageSchema] },
    problems: ['cannot-render'],
    async handle(exchange): Promise<Message> {
      const { documents, caller } = exchange;
      const { document, message } = read(messagePreviewSchema, exchange);
      const { template, data } = findContent(
        (document.from && (await kept(exchange, document))?.lineage) || document,
      );
      if (!template) throw new InvalidInputError('preview', [{ field: 'message', message: NEEDS_TEMPLATE }]);
      const problems = document.template ? await documents.check(template, data, caller.subject) : [];
      if (problems.length) throw new InvalidInputError('preview', problems);
      const result = await documents.message(template, data, message, caller.subject, Boolean(document.from));
      if (result.status === 'stopped') throw new HttpProblem('cannot-render', result.message);
      return result.message;
    },
  },
  {
    id: 'getWarnings',
    method: 'POST',
    path: '/v1/warnings',
    summary:
      "List what is valid in a template's data, but more often a slip than meant. Nothing is recorded.",
    role: 'sender',
    body: previewSchema,
    answers: { 200: ['The warnings. Data that is not valid has none.', warningsSchema] },
    async handle(exchange): Promise<z.output<typeof warningsSchema>> {
      const { template, data } = read(previewSchema, exchange);
      const { warnings } = await exchange.documents.inspect(template, data, exchange.caller.subject);
      return { warnings };
    },
  },
  {
    id: 'getBatchDocument',
    method: 'GET',
    path: '/v1/batches/{name}/rows/{position}/document',
    query: runQuery,
    summary: "Make a stored row's document, with today's template. Nothing is recorded.",
    answers: { 200: ['The document.', 'file'] },
    problems: ['not-found', 'cannot-render'],
    handle: (exchange) => sendRowFile(exchange, '0', false),
  },
  {
    id: 'getBatchFile',
    method: 'GET',
    path: '/v1/batches/{name}/rows/{position}/files/{file}',
    query: runQuery,
    summary: "Make one of a stored row's files: 0 is the document, and attachments count from 1.",
    answers: { 200: ['The file.', 'file'] },
    problems: ['not-found', 'cannot-render'],
    handle: (exchange) => sendRowFile(exchange, exchange.request.params.file),
  },
];
