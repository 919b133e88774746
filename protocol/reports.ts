// What a step's reports come to for each recipient. Workflows import this file, so it imports no zod.

/** Reports come in any order, so the last in this list stands. A mail can bounce after a server has taken it. */
export const REPORT_STATUSES = ['accepted', 'deferred', 'delivered', 'complained', 'bounced'] as const;
export type ReportStatus = (typeof REPORT_STATUSES)[number];

export interface Report {
  status: ReportStatus;
  recipient?: string;
  at: string;
  detail?: string;
}

interface Reported {
  reports?: Report[];
  leads?: Report[];
}

const rank = ({ status }: Report): number => REPORT_STATUSES.indexOf(status);

/** The report that stands for each recipient, the worst first. One that names nobody gives way to any that says more. */
export function resultsOf(reports: Report[] = []): Report[] {
  const worstFirst = reports.toSorted((a, b) => rank(b) - rank(a));
  const seen = new Set<string | undefined>();
  return worstFirst.filter(({ recipient }, index) => {
    const name = recipient?.toLowerCase();
    return !seen.has(name) && seen.add(name) && (recipient || !index);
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

/**
 * For whom one send bounced. It goes by their number, since a server may spell an address in its own way.
 * A bounce that names nobody is about the whole send.
 */
export function bouncedFor(
  reports: Report[] | undefined,
  recipients: number,
  receipt: { details?: Record<string, unknown> } | undefined,
): 'all' | 'some' | 'none' {
  const bounces = bouncesOf({ reports });
  if (!bounces.length) return 'none';
  const reached = resultsOf(reports).some(({ status }) => status === 'delivered' || status === 'complained');
  const taken = recipients - [receipt?.details?.refused ?? []].flat().length;
  return !reached && (bounces.length >= taken || !bounces[0]?.recipient) ? 'all' : 'some';
}

export const isBadNews = ({ status }: Pick<Report, 'status'>): boolean =>
  status === 'bounced' || status === 'complained';

/** A lead counts too: it may be a true bounce from a server that returns too little of the mail. */
export const hasBadNews = ({ reports = [], leads = [] }: Reported): boolean =>
  [...reports, ...leads].some(isBadNews);
