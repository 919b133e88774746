import { CircleCheck } from 'lucide-react';
import { type ReactNode, useState } from 'react';
import type { DeliveryPage } from '../../protocol/api';
import { type ActionName, REVIEW_ACTIONS } from '../../protocol/names';
import { workingState } from '../../protocol/states';
import type { Status } from '../../protocol/status';
import { ActionButton } from '../actions/action-button';
import { type Target, versionOf } from '../actions/targets';
import { useDeliveries } from '../api/queries';
import { Filters, Pager, useFilter } from '../list/filters';
import { Empty } from '../ui/card';
import { Choice } from '../ui/field';
import { Loaded } from '../ui/loaded';
import { Page } from '../ui/page';
import { QueueRow } from './queue-row';

const STATES: [string, string][] = [
  ['', 'Needs review'],
  ['blocked', 'Blocked'],
  ['interrupted', 'Interrupted'],
];

/** Evidence is about one document, so it cannot be attached to many. */
const BULK_REVIEWS = REVIEW_ACTIONS.filter((action) => action !== 'attach-receipt');
const BULK_REPAIRS: ActionName[] = ['resume', 'cancel'];

/** The steps that wait for a person, or the whole delivery when the trouble is no step's. */
function targetsIn(status: Status, destination?: string): Target[] {
  const wanted = status.state === 'needs-review' ? 'outcome-unknown' : 'blocked';
  if (wanted === 'blocked' && (status.state === 'interrupted' || status.reason)) return [{ status }];
  return status.steps
    .filter((step) => workingState(step) === wanted && step.destination === (destination ?? step.destination))
    .map((step) => ({ status, step }));
}

function Queue({ page: { deliveries, next } }: { page: DeliveryPage }): ReactNode {
  const [{ state, destination, batch, cursor }] = useFilter();
  // By version, so that a step which changes drops out of the selection.
  const [ticked, setTicked] = useState<string[]>([]);
  const targets = deliveries.flatMap((status) => targetsIn(status, destination));
  const selected = targets.filter((target) => ticked.includes(versionOf(target)));

  function tick(target: Target, on: boolean): void {
    const others = ticked.filter((version) => version !== versionOf(target));
    setTicked(on ? [...others, versionOf(target)] : others);
  }

  return (
    <>
      {targets.length ? (
        <section className="card flush" aria-labelledby="queue" tabIndex={-1}>
          <h2 id="queue" className="unseen">
            The queue
          </h2>
          <div className="queue-head row spread">
            <Choice
              label="Select all on this page"
              checked={selected.length === targets.length}
              onChange={(on) => setTicked(on ? targets.map(versionOf) : [])}
            />
            <span className="hint">
              {selected.length
                ? `${selected.length} of ${targets.length} selected`
                : `${targets.length} waiting`}
              {next && ', and more on later pages'}
            </span>
          </div>
          {selected.length > 0 && (
            <fieldset className="actions inline bulk" aria-label="Decide for the selected">
              {(state ? BULK_REPAIRS : BULK_REVIEWS).map((action) => (
                <ActionButton key={action} action={action} targets={selected} brief />
              ))}
            </fieldset>
          )}
          <ol className="rows">
            {targets.map((target) => (
              <QueueRow
                key={`${target.status.workflowId} ${target.step?.id}`}
                target={target}
                selected={selected.includes(target)}
                onSelect={(on) => tick(target, on)}
              />
            ))}
          </ol>
        </section>
      ) : (
        <div className="card">
          <Empty
            icon={CircleCheck}
            title={
              state || destination || batch || cursor
                ? 'Nothing here fits these filters'
                : 'Nothing waits for review'
            }
          >
            A step comes here when its reply was lost and the destination cannot say what happened.
          </Empty>
        </div>
      )}
      <Pager next={next} />
    </>
  );
}

export function QueuePage(): ReactNode {
  const [filter] = useFilter();
  const query = useDeliveries({ ...filter, state: filter.state ?? 'needs-review', order: 'oldest' });
  return (
    <Page
      title="Review"
      lead="What Z29C will not guess at, oldest first. Nothing here is sent again until a person decides."
    >
      <Filters states={STATES} />
      <Loaded query={query}>{(page) => <Queue key={JSON.stringify(filter)} page={page} />}</Loaded>
    </Page>
  );
}
