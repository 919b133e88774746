import { Counter, collectDefaultMetrics, Registry } from 'prom-client';
import type { Figures } from '../../protocol/api';
import { iso } from '../../protocol/clock';
import type { StartResult } from '../../protocol/status';

const RESULTS: StartResult['status'][] = ['accepted', 'already-accepted', 'key-conflict', 'key-expired'];

export class Metrics {
  readonly registry = new Registry();
  private readonly startedAt = iso(Date.now());
  /** Subjects come from the config, so this stays small. They are no label, since whoever reads `/metrics` belongs to none. */
  private readonly bySubject = new Map<string, Record<string, number>>();
  private readonly submissions = new Counter({
    name: 'z29c_submissions_total',
    help: 'Submissions that were answered, by result. Only "accepted" is a new intent.',
    labelNames: ['result'],
    registers: [this.registry],
  });

  constructor() {
    collectDefaultMetrics({ register: this.registry });
    for (const result of RESULTS) this.submissions.inc({ result }, 0);
  }

  recordSubmission(subject: string, { status }: StartResult): void {
    this.submissions.inc({ result: status });
    const counts = this.bySubject.get(subject) ?? {};
    this.bySubject.set(subject, { ...counts, [status]: (counts[status] ?? 0) + 1 });
  }

  countSubmissions(subject: string): Figures['submissions'] {
    const counts = this.bySubject.get(subject);
    const results = Object.fromEntries(RESULTS.map((result) => [result, counts?.[result] ?? 0]));
    return { since: this.startedAt, results };
  }
}
