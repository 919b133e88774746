import { Layers, Plus } from 'lucide-react';
import type { ReactNode } from 'react';
import { Link } from 'wouter';
import type { BatchStatus } from '../../../protocol/batch';
import { batchListSchema } from '../../../protocol/batch-api';
import { POLL_MS, useJson } from '../api/queries';
import { useSession } from '../api/session';
import { batchPath } from '../paths';
import { Badge } from '../ui/badge';
import { EmptyCard } from '../ui/card';
import { Time } from '../ui/facts';
import { Loaded } from '../ui/loaded';
import { Page } from '../ui/page';
import { counted, number } from '../words/format';
import { batchLook } from '../words/states';
import { formatTotals } from './tally';

function BatchRow({ batch }: { batch: BatchStatus }): ReactNode {
  const { name, run, runs = 0, total, counts, since, author, retried } = batch;
  return (
    <li className="batch-row">
      <div className="name">
        <Link href={batchPath(batch)}>
          <bdi>{name}</bdi>
          {Boolean(run) && runs > 1 && `, run ${run}`}
        </Link>
        <span className="hint">
          {counted(total, 'document')}
          {retried === total && total > 0 && ' again'}, {number(counts.delivered)} delivered
          {counts.sentLater > 0 && `, ${number(counts.sentLater)} sent later`}
          {counts.unsuccessful > 0 && `, ${number(counts.unsuccessful)} not`}
          {since && (
            <>
              {' · '}
              <Time at={since} />
            </>
          )}
          {author && (
            <>
              {' '}
              · <bdi>{author}</bdi>
            </>
          )}
        </span>
      </div>
      <bdi>{formatTotals(batch)}</bdi>
      <Badge look={batchLook(batch)} />
    </li>
  );
}

export function BatchesPage(): ReactNode {
  const query = useJson(batchListSchema, 'batches', { refetchInterval: POLL_MS.resting });
  const create = useSession().roles.includes('sender') && (
    <Link className="button primary" href="/batches/new">
      <Plus /> New batch
    </Link>
  );
  return (
    <Page
      title="Batches"
      lead="Many documents that are checked, approved, scheduled and stopped as one."
      tools={create}
    >
      <Loaded query={query}>
        {({ batches }) =>
          batches.length ? (
            <ul className="card rows" aria-label="Batches">
              {batches.map((batch) => (
                <BatchRow key={batchPath(batch)} batch={batch} />
              ))}
            </ul>
          ) : (
            <EmptyCard icon={Layers} title="No batches yet">
              A batch is made from a spreadsheet, here or on the command line.
            </EmptyCard>
          )
        }
      </Loaded>
    </Page>
  );
}
