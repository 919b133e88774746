import { Counter, collectDefaultMetrics, Gauge, Registry } from 'prom-client';
import type { Figures } from '../../protocol/api';
import { iso } from '../../protocol/clock';
import { SECOND } from '../../protocol/duration';
import type { StartResult } from '../../protocol/status';
import type { Finder } from '../service/finder';

const RESULTS: StartResult['status'][] = ['accepted', 'already-accepted', 'key-conflict', 'key-expired'];
/** However often `/metrics` is read, the reviews are counted no more often than this. */
const FRESH_MS = SECOND;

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
  private readonly openReviews = new Gauge({
    name: 'z29c_open_reviews',
    help: 'Deliveries that wait for a reviewer. Missing while that cannot be asked.',
    registers: [this.registry],
  });
  private readonly oldestReview = new Gauge({
    name: 'z29c_oldest_review_age_seconds',
    help: 'How long the oldest open review has waited; 0 when there is none.',
    registers: [this.registry],
  });
  private readonly indexReady?: Gauge;
  private reading?: Promise<void>;

  constructor(private readonly finder: Finder) {
    this.indexReady =
      finder.index &&
      new Gauge({
        name: 'z29c_index_ready',
        help: '1 while the index answers and has the whole store, else 0.',
        registers: [this.registry],
      });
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

  async text(): Promise<string> {
    this.reading ??= this.readGauges().finally(() => {
      setTimeout(() => (this.reading = undefined), FRESH_MS).unref();
    });
    await this.reading;
    return this.registry.metrics();
  }

  private async readGauges(): Promise<void> {
    this.indexReady?.set(Number(await this.finder.isReady()));
    try {
      if (this.finder.index) await this.finder.requireWhole();
      const { open, oldestSince } = await this.finder.reviews();
      this.openReviews.set(open);
      this.oldestReview.set(oldestSince ? Math.max(0, Date.now() - Date.parse(oldestSince)) / SECOND : 0);
    } catch {
      // A zero would say that nobody is waiting.
      this.openReviews.remove();
      this.oldestReview.remove();
    }
  }
}
