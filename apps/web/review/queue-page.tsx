import { CircleCheck } from 'lucide-react';
import { type ReactNode, useState } from 'react';
import { type ActionName, REVIEW_ACTIONS } from '../../../protocol/action-table';
import type { DeliveryPage } from '../../../protocol/api';
import { lookUp } from '../../../protocol/words/look-up';
import { ActionButton } from '../actions/action-button';
import { DialogHost } from '../actions/dialog-host';
import { appliesTo, findEffectKind, type Target, toTargetId, toVersionId } from '../actions/targets';
import { Filters, Pager, useFilter } from '../list/filters';
import { CATCHING_UP } from '../list/results';
import { EmptyCard } from '../ui/card';
import { Choice } from '../ui/field';
import { Loaded } from '../ui/loaded';
import { Notice } from '../ui/notice';
import { Page } from '../ui/page';
import { targetsIn, useQueue } from './queue';
import { QueueRow } from './queue-row';
import { useReviewNews } from './use-review-news';

const STATES: [string, string][] = [
  ['', 'Needs review'],
  ['blocked', 'Blocked'],
  ['interrupted', 'Interrupted'],
];

const LEADS: Record<string, string> = {
  'needs-review':
    'Nobody knows what became of these, so none is sent again until a person decides. The oldest is first.',
  blocked: 'What must be put right before it can go on. Resuming tries it again at once.',
  interrupted: 'Deliveries whose run ended before they settled. Each waits to be resumed.',
};

/** Evidence is about one document, so it cannot be attached to many. */
const BULK_REVIEWS = REVIEW_ACTIONS.filter((action) => action !== 'attach-receipt');
const BULK_REPAIRS: ActionName[] = ['resume', 'cancel'];

/** A row's own review says why an action is not. */
const isOffered = (action: ActionName, { step }: Target): boolean =>
  !step || step.actions.some((each) => each.action === action && each.allowed);

/** Sends and withdrawals are decided apart, since one action means different things for them. */
function BulkActions({ selected, actions }: { selected: Target[]; actions: ActionName[] }): ReactNode {
  return (['send', 'withdrawal'] as const).map((kind) => {
    const targets = selected.filter((target) => findEffectKind(target) === kind);
    const name = `Decide for the selected${kind === 'send' ? '' : ' withdrawals'}`;
    return (
      targets.length > 0 && (
        <fieldset key={kind} className="actions inline bulk" aria-label={name}>
          {actions
            .filter(
              (action) => appliesTo(action, kind) && targets.some((target) => isOffered(action, target)),
            )
            .map((action) => (
              <ActionButton key={action} action={action} targets={targets} brief />
            ))}
        </fieldset>
      )
    );
  });
}

function Queue({ page: { deliveries, next, indexing } }: { page: DeliveryPage }): ReactNode {
  const [{ state, destination, batch, cursor }] = useFilter();
  // By version, so that a step which changes drops out of the selection.
  const [ticked, setTicked] = useState<string[]>([]);
  const targets = deliveries.flatMap((status) => targetsIn(status, { state, destination }));
  useReviewNews(targets);
  const selected = targets.filter((target) => ticked.includes(toVersionId(target)));

  const emptyTitle =
    state || destination || batch || cursor ? 'Nothing here fits these filters' : 'Nothing waits for review';

  function tick(target: Target, on: boolean): void {
    const others = ticked.filter((version) => version !== toVersionId(target));
    setTicked(on ? [...others, toVersionId(target)] : others);
  }

  return (
    <>
      {indexing && <Notice {...CATCHING_UP} />}
      {targets.length ? (
        <section className="card flush" aria-labelledby="queue" tabIndex={-1}>
          <h2 id="queue" className="unseen">
            The queue
          </h2>
          <div className="queue-head row spread">
            <Choice
              label="Select all on this page"
              checked={selected.length === targets.length}
              onChange={(on) => setTicked(on ? targets.map(toVersionId) : [])}
            />
            <span className="hint">
              {selected.length
                ? `${selected.length} of ${targets.length} selected`
                : `${targets.length} waiting`}
              {next && ', and more on later pages'}
            </span>
          </div>
          <BulkActions selected={selected} actions={state ? BULK_REPAIRS : BULK_REVIEWS} />
          <ol className="rows">
            {targets.map((target) => (
              <QueueRow
                key={toTargetId(target)}
                target={target}
                selected={selected.includes(target)}
                onSelect={(on) => tick(target, on)}
              />
            ))}
          </ol>
        </section>
      ) : indexing ? null : (
        <EmptyCard
          icon={CircleCheck}
          title={next ? 'Nothing on this page, but the next may have more' : emptyTitle}
        >
          {!state &&
            'A step comes here when its reply was lost and the destination cannot say what happened.'}
        </EmptyCard>
      )}
      <Pager next={next} />
    </>
  );
}

export function QueuePage(): ReactNode {
  const [filter] = useFilter();
  const query = useQueue(filter);
  return (
    <Page title="Review" lead={lookUp(LEADS, filter.state ?? 'needs-review')}>
      <Filters states={STATES} />
      <DialogHost statuses={query.data?.deliveries ?? []}>
        <Loaded query={query}>{(page) => <Queue key={JSON.stringify(filter)} page={page} />}</Loaded>
      </DialogHost>
    </Page>
  );
}
