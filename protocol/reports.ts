// What a step's reports come to for each recipient. Workflows import this file, so it imports no zod.
import type { BounceSubject } from './bounce-causes';

/** Reports come in any order, so the last in this list stands. A mail can bounce after a server has taken it. */
export const REPORT_STATUSES = ['accepted', 'deferred', 'delivered', 'complained', 'bounced'] as const;
export type ReportStatus = (typeof REPORT_STATUSES)[number];

export interface Report {
  status: ReportStatus;
  recipient?: string;
  at: string;
  detail?: string;
  cause?: string;
  about?: BounceSubject;
  unclear?: true;
}

interface Reported {
  reports?: Report[];
  leads?: Report[];
}

const rank = ({ status }: Report): number => REPORT_STATUSES.indexOf(status);

/**
 * The report that stands for each recipient, the worst first. One that names nobody gives way to any that says more,
 * unless it is unclear, which a person must see.
 */
export function resultsOf(reports: Report[] = []): Report[] {
  const worstFirst = reports.toSorted(
    (a, b) => rank(b) - rank(a) || Number(!!a.unclear) - Number(!!b.unclear),
  );
  const seen = new Set<string | undefined>();
  return worstFirst.filter(({ recipient, unclear }, index) => {
    const name = recipient?.toLowerCase();
    return !seen.has(name) && seen.add(name) && (recipient || unclear || !index);
  });
}

export const bouncesOf = ({ reports }: Reported): Report[] =>
  resultsOf(reports).filter(({ status }) => status === 'bounced');

/** How many addresses a mail's params name. None for any other kind of step. */
export const countRecipients = ({ to, cc, bcc }: Record<string, unknown> = {}): number =>
  new Set(
    [to, cc, bcc]
      .join()
      .toLowerCase()
      .match(/[^\s<>,;"]+@[^\s<>,;"]+/g),
  ).size;

/** Those that the relay refused when it took the mail. */
export const listRefusals = (
  receipt: { details?: Record<string, unknown> } | undefined,
): { address: string; reply?: string }[] =>
  [receipt?.details?.refused ?? []]
    .flat()
    .map((refusal) => Object(refusal))
    .map(({ address, reply }) => ({
      address: typeof address === 'string' ? address : '',
      reply: typeof reply === 'string' ? reply : undefined,
    }));

/**
 * For whom one send bounced. It goes by their number, since a server may spell an address in its own way.
 * A bounce that names nobody is about the whole send only if that had one recipient.
 */
export function bouncedFor(
  reports: Report[] | undefined,
  recipients: number,
  receipt: { details?: Record<string, unknown> } | undefined,
): 'all' | 'some' | 'none' {
  const bounces = bouncesOf({ reports });
  if (!bounces.length) return 'none';
  const reached = resultsOf(reports).some(({ status }) => status === 'delivered' || status === 'complained');
  const refused = listRefusals(receipt).map(({ address }) => address.toLowerCase());
  const taken = Math.max(1, recipients - refused.length);
  const proofs = bounces.filter(({ recipient, unclear }) =>
    recipient ? !refused.includes(recipient.toLowerCase()) : !unclear && taken === 1,
  );
  return !reached && proofs.length >= taken ? 'all' : 'some';
}

export const isBadNews = ({ status }: Pick<Report, 'status'>): boolean =>
  status === 'bounced' || status === 'complained';

/** A lead counts too: it may be a true bounce from a server that returns too little of the mail. */
export const hasBadNews = ({ reports = [], leads = [] }: Reported): boolean =>
  [...reports, ...leads].some(isBadNews);
