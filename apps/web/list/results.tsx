// What a list shows under its filters. Finding nothing must never read as "it was not sent".
import { type UseQueryResult, useQuery } from '@tanstack/react-query';
import { CircleCheck, CloudOff, FileText, Hourglass, SearchX } from 'lucide-react';
import type { ReactNode } from 'react';
import { Link } from 'wouter';
import type { DeliveryPage } from '../../../protocol/api';
import { WORKFLOW_ID } from '../../../protocol/identity';
import { type Status, statusSchema } from '../../../protocol/status';
import { describeError, fetchJson, problemIn } from '../api/http';
import { findByKey } from '../api/queries';
import { currentCaller } from '../api/session';
import { searchPath } from '../paths';
import { useAnnouncement } from '../shell/announcer';
import { EmptyCard } from '../ui/card';
import { Loading, OutOfDate, useLastError } from '../ui/loaded';
import { Notice } from '../ui/notice';
import { counted } from '../words/format';
import { AttentionList } from './attention';
import { type Filter, Pager } from './filters';
import { DeliveryList } from './rows';

const NO_PROOF = 'It may have been sent all the same.';
const NO_MATCH = 'No match for';

/** A key or a workflow ID needs no index, and also finds what has been erased. */
async function findNamed(text: string, signal: AbortSignal): Promise<Status | null> {
  const call = { signal, caller: currentCaller() };
  function passOver(error: unknown): null {
    if (problemIn(error, 'not-found', 'no-route', 'invalid')) return null;
    throw error;
  }
  const byId = WORKFLOW_ID.test(text)
    ? await fetchJson(statusSchema, `deliveries/${text}`, call).catch(passOver)
    : null;
  return byId?.digest ? byId : findByKey(text, call).catch(passOver);
}

const isNarrowed = ({ q, ...others }: Filter): boolean => Object.values(others).some(Boolean);

function ClearFilters({ filter }: { filter: Filter }): ReactNode {
  const { q } = filter;
  if (!isNarrowed(filter)) return null;
  return (
    <Link className="button" href={q ? searchPath(q) : '/'}>
      {q ? 'Search without the filters' : 'Show all deliveries'}
    </Link>
  );
}

function NothingFound({ filter, hasOutbox }: { filter: Filter; hasOutbox: boolean }): ReactNode {
  const { q, attention, ...others } = filter;
  if (q) {
    const title = (
      <>
        {NO_MATCH} “<bdi>{q}</bdi>”{isNarrowed(filter) && ' with these filters'}
      </>
    );
    return (
      <EmptyCard icon={SearchX} title={title} tools={<ClearFilters filter={filter} />}>
        {NO_PROOF} Try part of the number, the customer or the address.
        {hasOutbox && ' Look in this browser’s outbox too, above.'}
      </EmptyCard>
    );
  }
  if (Object.values(others).some(Boolean))
    return (
      <EmptyCard
        icon={SearchX}
        title="No delivery fits these filters"
        tools={<ClearFilters filter={filter} />}
      />
    );
  if (attention)
    return (
      <EmptyCard icon={CircleCheck} title="Nothing needs attention">
        A delivery comes here when there is something to do about it, such as a bounce.
      </EmptyCard>
    );
  return (
    <EmptyCard icon={FileText} title="No deliveries yet">
      What you send from here, the API or the command line shows in this list.
    </EmptyCard>
  );
}

export const CATCHING_UP = {
  tone: 'warning',
  icon: Hourglass,
  title: 'The index is still being built',
  children: 'A delivery that is missing here may well have been sent. This page keeps looking.',
} as const;

/** Why the list cannot be taken at its word, if it cannot. */
function findDoubt(
  page: DeliveryPage | undefined,
  error: Error | null,
  { q }: Filter,
): (Parameters<typeof Notice>[0] & { title: string }) | undefined {
  const noIndex = problemIn(error, 'no-index');
  const invalid = problemIn(error, 'invalid');
  if (noIndex)
    return {
      tone: 'info',
      title: 'Only a whole key or workflow ID can be found here',
      children: noIndex.detail,
    };
  if (invalid) return { tone: 'bad', title: 'This could not be searched for', children: invalid.detail };
  if (error && !page?.deliveries.length)
    return {
      tone: 'warning',
      icon: CloudOff,
      title: q ? 'The search could not be made' : 'The list could not be read',
      children: `${problemIn(error, 'unavailable')?.detail ?? describeError(error)} What you are looking for may well have been sent. This page keeps trying.`,
    };
  return page?.indexing ? CATCHING_UP : undefined;
}

interface ResultsProps {
  query: UseQueryResult<DeliveryPage>;
  filter: Filter;
  /** The keys that the outbox shows, above. */
  localKeys: string[];
}

export function Results({ query, filter, localKeys }: ResultsProps): ReactNode {
  const { attention } = filter;
  const q = filter.q?.trim() ?? '';
  const error = useLastError(query);
  const page = query.data;
  const found = page?.deliveries ?? [];
  const doubt = findDoubt(page, error, filter);
  const asksByName = q !== '' && !found.length && Boolean(page || error);
  const lookUp = useQuery({
    queryKey: ['named', q],
    queryFn: ({ signal }) => findNamed(q, signal),
    enabled: asksByName,
    gcTime: 0,
  });
  const lookUpError = useLastError(lookUp);
  const named = asksByName && lookUp.data;
  const isLoading = !(page || error) || (asksByName && lookUp.data === undefined && !lookUpError);

  const count = named ? 1 : found.length;
  const news = count
    ? `${page?.next ? 'More than ' : ''}${counted(count, 'match', 'matches')} for`
    : NO_MATCH;
  useAnnouncement(q && !isLoading ? (doubt?.title ?? `${news} “${q}”.`) : undefined);

  if (isLoading) return <Loading />;
  const rows = named ? [named] : found.filter(({ key }) => !localKeys.includes(key));
  return (
    <>
      {count > 0 && page && <OutOfDate error={error} />}
      {doubt && <Notice {...doubt} />}
      {named && isNarrowed(filter) && (
        <p className="muted">This has that very key or ID, whatever the filters say.</p>
      )}
      {rows.length > 0 &&
        (attention ? (
          <AttentionList statuses={rows} />
        ) : (
          <DeliveryList statuses={rows} explained={Boolean(q)} />
        ))}
      {!count && !doubt && <NothingFound filter={filter} hasOutbox={localKeys.length > 0} />}
      {!count && doubt && (
        <div className="row">
          {q && problemIn(error, 'no-index') && (
            <p>
              {lookUpError
                ? `${describeError(lookUpError)} `
                : 'No delivery has that as its key or workflow ID. '}
              {NO_PROOF}
            </p>
          )}
          <ClearFilters filter={filter} />
        </div>
      )}
      <Pager next={page?.next} />
    </>
  );
}
