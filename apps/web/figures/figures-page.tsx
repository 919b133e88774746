import type { ReactNode } from 'react';
import { Link, useSearchParams } from 'wouter';
import { type Figures, figuresSchema } from '../../../protocol/api';
import { MINUTE } from '../../../protocol/duration';
import { LABELS, type SummaryKind } from '../../../protocol/words/summary';
import { POLL_MS, useJson } from '../api/queries';
import { CATCHING_UP } from '../list/results';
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

function lostReplyBars({ inDoubt, resolved }: Figures): Bar[] {
  const bars: Bar[] = [
    ['Still in review', inDoubt.inReview, 'warning'],
    ['Still being checked', inDoubt.checking, 'info'],
    ['A safe repeat', resolved.replay, 'good'],
    ['A look-up', resolved.lookup, 'good'],
    ['A delivery report', resolved.report, 'good'],
    ['A late reply', resolved.lateOutcome, 'good'],
    ['A reviewer', resolved.review, 'manual'],
    ['Closed without knowing', resolved.waived, 'manual'],
  ];
  return bars.filter(([, count]) => count);
}

function FiguresView({ figures }: { figures: Figures }): ReactNode {
  const { sample, indexing, outcomes, timeToReceipt, reviews, submissions } = figures;
  const answered = (result: string): number => submissions.results[result] ?? 0;
  const kinds = new Set([...Object.keys(LABELS), ...Object.keys(outcomes)] as SummaryKind[]);
  const outcomeBars = [...kinds].flatMap((kind): Bar[] => {
    const { label, tone } = findLook(kind);
    return outcomes[kind] ? [[label, outcomes[kind], tone]] : [];
  });
  return (
    <>
      {indexing && (
        <Notice {...CATCHING_UP}>
          Some deliveries may be missing from these figures. This page keeps looking.
        </Notice>
      )}
      {!sample.complete && !indexing && (
        <Notice tone="info" title="This covers part of the period">
          Only an index can count older deliveries, and there is none. So the figures start at{' '}
          <Time at={sample.from} />.
        </Notice>
      )}
      <dl className="tiles">
        <Tile name="Deliveries" value={number(sample.deliveries)}>
          Each counts once, however often it was tried
        </Tile>
        <Tile name="Duplicates" value={number(figures.duplicatedSteps)}>
          {figures.possibleDuplicates
            ? `${number(figures.possibleDuplicates)} more may have arrived twice, since a reviewer sent it again`
            : 'Known to have arrived more than once'}
        </Tile>
        <Tile name="Time to deliver" value={timeToReceipt ? span(timeToReceipt.medianMs) : '–'}>
          {timeToReceipt
            ? `The median; 95% within ${span(timeToReceipt.p95Ms)}. Time on hold is left out`
            : 'No receipt in this period'}
        </Tile>
        <Tile name="Deliveries in review" value={number(reviews.open)}>
          {reviews.oldestSince ? (
            <Link href="/review">
              The oldest began <Ago at={reviews.oldestSince} />
            </Link>
          ) : indexing ? (
            'None found so far'
          ) : (
            'Nobody is needed'
          )}
        </Tile>
      </dl>
      <div className="panels">
        <Bars title="Outcomes" note="Deliveries, by what has become of them so far." bars={outcomeBars} />
        <Bars
          title="Lost replies"
          note="Sends with no clear reply, by what settled them."
          bars={lostReplyBars(figures)}
        />
      </div>
      <details className="operators">
        <summary>For operators</summary>
        <div className="panels">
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
      </details>
    </>
  );
}

export function FiguresPage(): ReactNode {
  const [params, setParams] = useSearchParams();
  const period = PERIODS.find(([value]) => value === params.get('period'))?.[0] ?? '7d';
  const query = useJson(figuresSchema, `figures?period=${period}`, {
    refetchInterval: ({ state }) => (state.data?.indexing ? POLL_MS.waiting : MINUTE / 2),
  });
  return (
    <Page
      title="Figures"
      lead="How your own deliveries have fared."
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
