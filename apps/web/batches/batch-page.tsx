import { keepPreviousData, useQuery } from '@tanstack/react-query';
import { Fragment, type ReactNode, useState } from 'react';
import { Link, Redirect, useSearchParams } from 'wouter';
import { type BatchStatus, COUNTS, type RunName } from '../../../protocol/batch';
import { rowPageSchema } from '../../../protocol/batch-api';
import { batchSummary, COUNT_LABELS, eventText, runText } from '../../../protocol/words/batches';
import { DialogHost } from '../actions/dialog-host';
import { problemIn } from '../api/http';
import { fetchFile, useCapabilities, useDeliveries, useJson } from '../api/queries';
import { Trail } from '../delivery/trail';
import { AttentionList } from '../list/attention';
import { batchPath } from '../paths';
import { useAnnouncement } from '../shell/announcer';
import { Badge } from '../ui/badge';
import { DownloadLink } from '../ui/buttons';
import { Card } from '../ui/card';
import { Time } from '../ui/facts';
import { Loaded, Loading, OutOfDate, useLastError } from '../ui/loaded';
import { Page } from '../ui/page';
import { exactTime, number } from '../words/format';
import { batchLook } from '../words/states';
import { apiPath, batchQuery } from './api';
import { BatchActions } from './batch-actions';
import { Warnings } from './findings';
import { RowPreview } from './row-preview';
import { formatTotals, Tally } from './tally';

const SHOWN_TROUBLES = 10;

const filterFor = ({ name, run }: BatchStatus): Record<string, string> => ({
  batch: name,
  run: String(run ?? 0),
});
const listPath = (filter: Record<string, string>): string => `/?${new URLSearchParams(filter)}`;

/** Who submitted the run, and the runs that bear on it. */
function Origin({ batch }: { batch: BatchStatus }): ReactNode {
  const { name, run, since, author, mends = [], mendedBy = [], openRuns = [] } = batch;
  const sentence = (words: string, runs: RunName[]): ReactNode =>
    runs.length > 0 && (
      <>
        {` ${words} `}
        {runs.map((each, index) => (
          <Fragment key={runText(each)}>
            {index > 0 && ', '}
            <Link href={batchPath(each)}>
              {each.name === name ? `run ${each.run}` : <bdi>{runText(each)}</bdi>}
            </Link>
          </Fragment>
        ))}
        .
      </>
    );
  if (!since) return null;
  return (
    <p className="muted">
      Run {run}, submitted{' '}
      {author && (
        <>
          by <bdi>{author}</bdi>
        </>
      )}{' '}
      on <Time at={since} />.{sentence('It mends', mends)}
      {sentence(
        'It is mended by',
        mendedBy.map((each) => ({ name, run: each })),
      )}
      {sentence(
        'Also open:',
        openRuns.filter((each) => !mendedBy.includes(each.run)).map((each) => ({ name, run: each.run })),
      )}
    </p>
  );
}

function Progress({ batch }: { batch: BatchStatus }): ReactNode {
  const { total, counts, notBefore, state } = batch;
  const hasIndex = Boolean(useCapabilities().data?.search);
  const done =
    total - counts.underWay - (state === 'cancelled' ? 0 : counts.unreleased) - (batch.awaitingApproval ?? 0);
  const report = <DownloadLink path={apiPath(batch, '/report.csv')}>Report</DownloadLink>;
  return (
    <Card title="Progress" aside={report}>
      <Origin batch={batch} />
      <progress max={total || 1} value={done} aria-label={`${number(done)} of ${number(total)} done`} />
      <Tally
        figures={[
          ['Documents', total],
          ...COUNTS.map((count): [string, number] => [COUNT_LABELS[count], counts[count]]),
          ['Total', formatTotals(batch)],
        ]}
      />
      {notBefore && (
        <p>
          Not before <Time at={notBefore} />, your time.
        </p>
      )}
      {counts.conflicts + counts.refused > 0 && (
        <p className="caution">
          Rows that are in conflict or were refused sent nothing. The report names each.
        </p>
      )}
      <BatchActions batch={batch} canRetry={hasIndex} />
      {total > counts.unreleased && (
        <Link href={listPath(hasIndex ? filterFor(batch) : { batch: batch.name })}>See its deliveries</Link>
      )}
    </Card>
  );
}

function Troubles({ batch }: { batch: BatchStatus }): ReactNode {
  const page = useDeliveries({
    ...filterFor(batch),
    attention: 'true',
    limit: String(SHOWN_TROUBLES),
  }).data;
  if (!page?.deliveries.length) return null;
  return (
    <section className="stack" aria-labelledby="troubles">
      <h2 id="troubles">Needs attention</h2>
      <DialogHost statuses={page.deliveries}>
        <AttentionList statuses={page.deliveries} />
      </DialogHost>
      {page.next && (
        <Link href={listPath({ ...filterFor(batch), attention: 'true' })}>See all that need attention</Link>
      )}
    </section>
  );
}

function StoredRows({ batch }: { batch: BatchStatus }): ReactNode {
  const { name, run, digest, total } = batch;
  const [from, setFrom] = useState(0);
  const query = useJson(rowPageSchema, apiPath(batch, '/rows', { from: String(from) }), {
    queryKey: ['batch rows', name, run, digest, total, from],
    placeholderData: keepPreviousData,
    gcTime: 0,
  });
  return (
    <Loaded query={query}>
      {(page) => (
        <>
          <Warnings warnings={page.warnings} />
          <RowPreview
            // A changed template or default gives another digest, and other documents.
            key={digest}
            page={page}
            from={from}
            onTurn={setFrom}
            render={({ position }, signal) => fetchFile(apiPath(batch, `/rows/${position}/document`), signal)}
            pathOfFile={({ position }, file) => apiPath(batch, `/rows/${position}/files/${file}`)}
          />
        </>
      )}
    </Loaded>
  );
}

function Batch({ batch, error }: { batch: BatchStatus; error: Error | null }): ReactNode {
  const { label, text } = batchSummary(batch);
  useAnnouncement(`${label}. ${text}`);
  const isWaiting =
    batch.counts.unreleased > 0 && ['needs-approval', 'scheduled', 'paused'].includes(batch.state);
  const moments = batch.log.map((event) => ({
    at: event.at,
    title: eventText(event),
    tone: event.rejected ? ('bad' as const) : event.author ? ('manual' as const) : ('neutral' as const),
    details: [event.notBefore && `Not before ${exactTime(event.notBefore)}`, event.rejected, event.reason],
  }));
  const hasIndex = useCapabilities().data?.search;
  return (
    <Page title={batch.name} badge={<Badge look={batchLook(batch)} />} lead={text}>
      <OutOfDate error={error} />
      <Progress batch={batch} />
      {hasIndex && <Troubles batch={batch} />}
      {isWaiting && <StoredRows batch={batch} />}
      {moments.length > 0 && (
        <Card title="History">
          <Trail moments={moments} />
        </Card>
      )}
    </Page>
  );
}

export function BatchPage(): ReactNode {
  const [params] = useSearchParams();
  const target = {
    name: params.get('name') ?? '',
    run: params.has('run') ? Number(params.get('run')) : undefined,
  };
  const query = useQuery(batchQuery(target));
  const error = useLastError(query);
  if (problemIn(error, 'not-found', 'invalid'))
    return (
      <Page
        narrow
        title="There is no such batch"
        lead="No batch of that name is on record under your subject."
      >
        <Link href="/batches">See your batches</Link>
      </Page>
    );
  if (!query.data) return <Loading error={error} />;
  // The page keeps to one run, or next month's would take its place while someone reads it.
  if (target.run === undefined)
    return query.isFetchedAfterMount ? (
      <Redirect to={batchPath(query.data)} replace />
    ) : (
      <Loading error={error} />
    );
  return <Batch key={batchPath(target)} batch={query.data} error={error} />;
}
