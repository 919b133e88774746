import { once } from 'node:events';
import { Readable } from 'node:stream';
import { finished } from 'node:stream/promises';
import { iso } from '../../../protocol/clock';
import { DAY, MINUTE, SECOND } from '../../../protocol/duration';
import { parseInput } from '../../../protocol/problems';
import { periodSchema } from '../../../protocol/search';
import { exportDeliveries, FORMATS, type Format } from '../../service/export/export';
import { downloadAs, type Exchange, MEDIA_TYPES, type Route } from '../route';

/** A download that was paused and forgotten gives up its place. */
const STALL_MS = 5 * MINUTE;
/** A gateway that stops waits for its requests, and an export can take an hour. */
const STOP_CHECK_MS = 2 * SECOND;

/** Tells a period with no deliveries from a file that lacks them. */
const COUNT_HEADER = 'z29c-deliveries';

const SUMMARIES: Record<Format, string> = {
  csv: "Download a row for each step of the subject's deliveries in a period.",
  zip: 'Download that table with each document, its evidence, and checksums.',
};

/** A midnight is named by a day in its own zone: the one that it begins, or for the period's end, the one before. */
function boundName(text: string | undefined, days: 0 | -1): string | undefined {
  const [, day] = /^(.{10})T00:00(?::00(?:\.0+)?)?[Z+-]/.exec(text ?? '') ?? [];
  return day ? iso(Date.parse(day) + days * DAY).slice(0, 10) : text?.replaceAll(':', '');
}

/** Such as `deliveries-2026-01-01-to-2026-03-31.csv`. */
function downloadName(query: Record<string, string | undefined>, format: Format): string {
  const [from, to] = [boundName(query.from, 0), boundName(query.to, -1)];
  const period = to ? [from, 'to', to] : from ? ['from', from] : [];
  return `${['deliveries', ...period].filter(Boolean).join('-')}.${format}`;
}

/** Resolves when the work has ended, however it did. */
async function send({ request, reply }: Exchange, stream: Readable, describe: () => void): Promise<void> {
  const { socket } = request.raw;
  const cut = (): void => void stream.destroy();
  if (socket.destroyed) return cut();
  socket.once('close', cut);
  const ended = finished(stream).catch(() => {});
  let watch: NodeJS.Timeout | undefined;
  try {
    // A failure before the first bytes can still be answered as a problem.
    await Promise.race([once(stream, 'readable'), ended]);
    if (stream.errored) throw stream.errored;
    if (stream.destroyed) return;
    // A reset, since to a proxy that speaks HTTP/1.0 an orderly close is the end of a whole file.
    const abort = (): void => void (socket.destroyed || socket.resetAndDestroy());
    stream.once('error', abort);
    reply.raw.setTimeout(STALL_MS, abort);
    watch = setInterval(() => reply.server.server.listening || abort(), STOP_CHECK_MS);
    describe();
    reply.send(stream);
    await ended;
  } finally {
    clearInterval(watch);
    socket.off('close', cut);
  }
}

export const exportRoutes: Route[] = FORMATS.map((format) => ({
  id: format === 'csv' ? 'exportCsv' : 'exportZip',
  method: 'GET',
  path: `/v1/exports/deliveries.${format}`,
  summary: SUMMARIES[format],
  query: periodSchema,
  answers: {
    200: [
      'The file, as it is made. The header `Z29c-Deliveries` counts them. A failure midway breaks the connection.',
      format,
    ],
  },
  problems: ['no-index', 'unavailable'],
  async handle(exchange) {
    const { request, reply, caller, finder, limiter } = exchange;
    const period = parseInput('query', periodSchema, request.query);
    const name = downloadName(request.query as Record<string, string>, format);
    const describe = (): void =>
      void reply
        .type(format === 'csv' ? `${MEDIA_TYPES.csv}; charset=utf-8` : MEDIA_TYPES[format])
        .header('content-disposition', downloadAs(name));
    await limiter.withPlace(caller.subject, 'exports', async () => {
      const filter = { ...period, subject: caller.subject };
      // Fastify would make the whole file, and throw it away.
      const statuses = await (request.method === 'HEAD' ? finder.requireWhole() : finder.complete(filter));
      const { total, indexing } = await finder.page({ ...filter, order: 'oldest', limit: 1, total: true });
      if (!indexing) reply.header(COUNT_HEADER, total);
      if (!statuses) {
        describe();
        return void reply.send(Readable.from([]));
      }
      await send(exchange, exportDeliveries(format, statuses, finder.store).stream, describe);
    });
    return reply;
  },
}));
