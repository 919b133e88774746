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

export const isBadNews = ({ status }: Report): boolean => status === 'bounced' || status === 'complained';

/** A lead counts too: it may be a true bounce from a server that returns too little of the mail. */
export const hasBadNews = ({ reports = [], leads = [] }: Reported): boolean =>
  [...reports, ...leads].some(isBadNews);
