import { keepPreviousData, useQuery } from '@tanstack/react-query';
import { type ReactNode, useState } from 'react';
import { Link, useSearchParams } from 'wouter';
import { type BatchStatus, COUNTS } from '../../../protocol/batch';
import { rowPageSchema } from '../../../protocol/batch-api';
import { batchSummary, COUNT_LABELS, eventText } from '../../../protocol/words/batches';
import { problemIn } from '../api/http';
import { fetchFile, useCapabilities, useDeliveries, useJson } from '../api/queries';
import { Trail } from '../delivery/trail';
import { DeliveryList } from '../list/rows';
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

const listPath = (filter: Record<string, string>): string => `/?${new URLSearchParams(filter)}`;

function Progress({ batch }: { batch: BatchStatus }): ReactNode {
  const { name, total, counts, notBefore, state } = batch;
  const done =
    total - counts.underWay - (state === 'cancelled' ? 0 : counts.unreleased) - (batch.awaitingApproval ?? 0);
  const report = <DownloadLink path={apiPath(name, '/report.csv')}>Report</DownloadLink>;
  return (
    <Card title="Progress" aside={report}>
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
      <BatchActions batch={batch} canRetry={Boolean(useCapabilities().data?.search)} />
      {total > counts.unreleased && <Link href={listPath({ batch: name })}>See its deliveries</Link>}
    </Card>
  );
}

function Troubles({ batch: { name, since } }: { batch: BatchStatus }): ReactNode {
  const page = useDeliveries({
    batch: name,
    attention: 'true',
    from: since,
    limit: String(SHOWN_TROUBLES),
  }).data;
  if (!page?.deliveries.length) return null;
  return (
    <section className="stack" aria-labelledby="troubles">
      <h2 id="troubles">Needs attention</h2>
      <DeliveryList statuses={page.deliveries} explained />
      {page.next && (
        <Link href={listPath({ batch: name, attention: 'true' })}>See all that need attention</Link>
      )}
    </section>
  );
}

function StoredRows({ batch: { name, digest, total } }: { batch: BatchStatus }): ReactNode {
  const [from, setFrom] = useState(0);
  const query = useJson(rowPageSchema, apiPath(name, `/rows?from=${from}`), {
    queryKey: ['batch rows', name, digest, total, from],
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
            render={({ position }, signal) => fetchFile(apiPath(name, `/rows/${position}/document`), signal)}
            pathOfFile={({ position }, file) => apiPath(name, `/rows/${position}/files/${file}`)}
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
  const name = useSearchParams()[0].get('name') ?? '';
  const query = useQuery(batchQuery(name));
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
  return <Batch key={name} batch={query.data} error={error} />;
}
