// Postmark drops an event at once after a 401, and after about an hour of other failures. Its list of bounces has
// them all, so that is read like a mailbox. A lost event of a delivery needs no such help: the look-up finds the mail.
import { DateTime } from 'luxon';
import { z } from 'zod';
import { HOUR, MINUTE, SECOND } from '../../protocol/duration';
import type { ReportMailbox } from '../adapter';
import { bounce, toReports } from './events';

/** A page of these fits the reply that `exchange` reads. */
const PAGE = 100;
/** Postmark lists at most 10,000 for one period. With fewer, the place moves on sooner. */
const MAX_IN_PERIOD = 1000;
/** For a bounce that is listed late, and for the hour that comes twice in autumn: the API's times have no offset. */
const OVERLAP_MS = 2 * HOUR;
const TIMEOUT_MS = MINUTE;

const page = z.object({
  TotalCount: z.int(),
  Bounces: z.array(bounce.extend({ Tag: z.string().nullish() })),
});

const easternTime = (ms: number): string =>
  DateTime.fromMillis(ms, { zone: 'America/New_York', locale: 'en-US' }).toFormat("yyyy-MM-dd'T'HH:mm:ss");

export type GetJson = (path: string, query: Record<string, string>, signal: AbortSignal) => Promise<unknown>;

/** Its place is the time up to which it has been read. */
export function bounceList(get: GetJson, base: string, stream: string, everyMs: number): ReportMailbox {
  const list = async (from: number, to: number, offset = 0): Promise<z.output<typeof page>> => {
    const period = { fromdate: easternTime(from), todate: easternTime(to) };
    const query = { count: String(PAGE), offset: String(offset), messagestream: stream, ...period };
    return page.parse(await get('bounces', query, AbortSignal.timeout(TIMEOUT_MS)));
  };
  return {
    identity: [base, stream].join('\n'),
    everyMs,
    async *read(last, since) {
      const now = Date.now();
      for (let from = last ? last.uid - OVERLAP_MS : since.getTime(); from < now; ) {
        let to = now;
        let first = await list(from, to);
        while (first.TotalCount > MAX_IN_PERIOD && to - from > SECOND) {
          to = Math.ceil((from + to) / 2);
          first = await list(from, to);
        }
        const bounces = first.Bounces;
        for (let offset = PAGE; offset < first.TotalCount; offset += PAGE)
          bounces.push(...(await list(from, to, offset)).Bounces);
        const reports = bounces.flatMap((each) => toReports({ ...each, RecordType: 'Bounce' }, each.Tag));
        yield {
          mails: bounces.length,
          reports,
          place: { uidValidity: 'time', uid: Math.max(to, last?.uid ?? 0) },
        };
        from = to;
      }
    },
  };
}
