import type { ReactNode } from 'react';
import { Link, useSearchParams } from 'wouter';
import { type Figures, figuresSchema } from '../../../protocol/api';
import { MINUTE } from '../../../protocol/duration';
import { LABELS, type SummaryKind } from '../../../protocol/words/summary';
import { useJson } from '../api/queries';
import { Ago, Time } from '../ui/facts';
import { Select } from '../ui/field';
import { Loaded } from '../ui/loaded';
import { Notice } from '../ui/notice';
import { Page } from '../ui/page';
import { counted, number, span } from '../words/format';
import { findLook } from '../words/states';
import { type Bar, Bars } from './bars';

const PERIODS: [string, string][] = [
  ['1h', 'The last hour'],
  ['24h', 'The last 24 hours'],
  ['7d', 'The last 7 days'],
  ['30d', 'The last 30 days'],
  ['90d', 'The last 90 days'],
  ['365d', 'The last 365 days'],
];
/** Steps with this many attempts or more share a bar. */
const MANY_ATTEMPTS = 5;

function Tile({ name, value, children }: { name: string; value: string; children: ReactNode }): ReactNode {
  return (
    <div className="card">
      <dt>{name}</dt>
      <dd className="figure">{value}</dd>
      <dd className="hint">{children}</dd>
    </div>
  );
}

function attemptBars(attempts: Figures['attempts']): Bar[] {
  const steps = Array.from({ length: MANY_ATTEMPTS + 1 }, () => 0);
  for (const [tries, count] of Object.entries(attempts)) {
    const index = Math.min(Number(tries), MANY_ATTEMPTS);
    steps[index] = (steps[index] ?? 0) + count;
  }
  const formatLabel = (tries: number): string =>
    tries < MANY_ATTEMPTS ? counted(tries, 'attempt') : `${tries} or more`;
  return steps.map((count, tries): Bar => [formatLabel(tries), count, 'info']).filter(([, count]) => count);
}

function FiguresView({ figures }: { figures: Figures }): ReactNode {
  const { sample, outcomes, resolved, timeToReceipt, reviews, submissions } = figures;
  const answered = (result: string): number => submissions.results[result] ?? 0;
  const kinds = new Set([...Object.keys(LABELS), ...Object.keys(outcomes)] as SummaryKind[]);
  const outcomeBars = [...kinds].flatMap((kind): Bar[] => {
    const { label, tone } = findLook(kind);
    return outcomes[kind] ? [[label, outcomes[kind], tone]] : [];
  });
  return (
    <>
      {!sample.complete && (
        <Notice tone="info" title="This covers part of the period">
          Older deliveries are counted by the index, which is missing or not ready. So the figures start at{' '}
          <Time at={sample.from} />.
        </Notice>
      )}
      <dl className="tiles">
        <Tile name="Intents" value={number(sample.deliveries)}>
          With {counted(sample.steps, 'step')} in all
        </Tile>
        <Tile name="Steps with a duplicate" value={number(figures.duplicatedSteps)}>
          {figures.possibleDuplicates
            ? `${number(figures.possibleDuplicates)} more may have one, since a reviewer had it sent again`
            : 'No repeat that a reviewer authorised is in doubt'}
        </Tile>
        <Tile name="From intent to receipt" value={timeToReceipt ? span(timeToReceipt.medianMs) : '–'}>
          {timeToReceipt
            ? `The median; 95% within ${span(timeToReceipt.p95Ms)}`
            : 'No receipt in this period'}
        </Tile>
        <Tile name="Deliveries in review" value={number(reviews.open)}>
          {reviews.oldestSince ? (
            <Link href="/review">
              The oldest began <Ago at={reviews.oldestSince} />
            </Link>
          ) : (
            'Nobody is needed'
          )}
        </Tile>
      </dl>
      <div className="panels">
        <Bars title="Outcomes" note="Intents, by what has become of them so far." bars={outcomeBars} />
        <Bars
          title="Lost replies"
          note="Steps whose outcome was unknown, by what settled it."
          bars={[
            ['A safe repeat', resolved.replay, 'good'],
            ['A look-up', resolved.lookup, 'good'],
            ['A delivery report', resolved.report, 'good'],
            ['A late reply', resolved.lateOutcome, 'good'],
            ['A reviewer', resolved.review, 'manual'],
            ['Closed without knowing', resolved.waived, 'manual'],
            ['Still open: the destination’s window passed', figures.expiredWindows, 'warning'],
          ]}
        />
        <Bars
          title="Attempts"
          note="Steps, by the attempts that they took."
          bars={attemptBars(figures.attempts)}
        />
        <Bars
          title="Submissions"
          note={
            <>
              What this gateway has answered since it started on <Time at={submissions.since} />.
            </>
          }
          bars={[
            ['New intents', answered('accepted'), 'info'],
            ['Repeats, answered with the same workflow', answered('already-accepted'), 'good'],
            ['Key conflicts', answered('key-conflict'), 'bad'],
            ['Expired keys', answered('key-expired'), 'warning'],
          ]}
        />
      </div>
    </>
  );
}

export function FiguresPage(): ReactNode {
  const [params, setParams] = useSearchParams();
  const period = PERIODS.find(([value]) => value === params.get('period'))?.[0] ?? '7d';
  const query = useJson(figuresSchema, `figures?period=${period}`, { refetchInterval: MINUTE / 2 });
  return (
    <Page
      title="Figures"
      lead="Your own deliveries. An intent counts once, however often it was submitted or tried."
      tools={
        <Select
          label="Period"
          value={period}
          options={PERIODS}
          onChange={(value) => setParams({ period: value })}
        />
      }
    >
      <Loaded query={query}>{(figures) => <FiguresView figures={figures} />}</Loaded>
    </Page>
  );
}
