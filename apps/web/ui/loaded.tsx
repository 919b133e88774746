import type { UseQueryResult } from '@tanstack/react-query';
import { CloudOff, LoaderCircle } from 'lucide-react';
import { type ReactNode, useState } from 'react';
import { describeError, problemIn } from '../api/http';
import { Empty } from './card';
import { Notice } from './notice';

export function Loading({ error }: { error?: unknown }): ReactNode {
  if (!error) return <Empty icon={LoaderCircle} title="Loading…" />;
  return (
    <Empty icon={CloudOff} title={describeError(error)}>
      This page keeps trying.
    </Empty>
  );
}

/** A query with no data forgets its error during each further try, which would make the page flicker. */
export function useLastError({ error, isSuccess }: UseQueryResult<unknown>): Error | null {
  const [last, setLast] = useState(error);
  const current = isSuccess ? null : (error ?? last);
  if (current !== last) setLast(current);
  return current;
}

export function OutOfDate({ error }: { error: Error | null }): ReactNode {
  if (!error) return null;
  return (
    <Notice tone="neutral" icon={CloudOff} title="This may be out of date">
      {describeError(error)} This page keeps trying.
    </Notice>
  );
}

/** Keeps the last answer on the page while the gateway cannot be reached. */
export function Loaded<Data>({
  query,
  children,
}: {
  query: UseQueryResult<Data>;
  children(data: Data): ReactNode;
}): ReactNode {
  const error = useLastError(query);
  const invalid = problemIn(error, 'invalid');
  if (invalid) return <Notice tone="bad">{invalid.detail}</Notice>;
  if (query.data === undefined) return <Loading error={error} />;
  return (
    <>
      <OutOfDate error={error} />
      {children(query.data)}
    </>
  );
}
