// How long people kept a step from going. Figures and metrics take that off its time to a receipt.
import { type BatchEntry, batchTerms, type Member } from './rules/batch-log';

export interface HoldHistory {
  /** From when the time counts, and when the step was last sent. */
  from: number;
  until: number;
  /** When it, and each step that it waited for, was approved. */
  approvedAt: string[];
  notBefore?: string;
  /** A schedule is kept this much longer. */
  clockSkewMs: number;
  batch?: { log: readonly BatchEntry[]; member: Member };
}

/** Time under several holds at once counts once. A batch's schedule or pause counts only while it stood. */
export function computeHeldMs({
  from,
  until,
  approvedAt,
  notBefore,
  clockSkewMs,
  batch,
}: HoldHistory): number {
  const parseSchedule = (time?: string): number => (time ? Date.parse(time) + clockSkewMs : from);
  const approvals = approvedAt.map(Date.parse).filter((time) => time <= until);
  const freeAt = Math.max(parseSchedule(notBefore), ...approvals);
  const times = batch?.log.map(({ at }) => Date.parse(at)) ?? [];
  const starts = [from, ...times.filter((time) => from < time && time < until).sort((a, b) => a - b)];

  let heldMs = 0;
  for (const [index, start] of starts.entries()) {
    const end = starts[index + 1] ?? until;
    const known =
      Math.max(
        times.findLastIndex((time) => time <= start),
        batch?.member.batchPart ?? -1,
      ) + 1;
    const terms = batch && batchTerms(batch.log.slice(0, known), batch.member);
    const heldUntil = terms?.paused ? end : Math.min(end, Math.max(freeAt, parseSchedule(terms?.notBefore)));
    heldMs += Math.max(0, heldUntil - start);
  }
  return heldMs;
}
