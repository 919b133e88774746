import { keepPreviousData, queryOptions, useQuery } from '@tanstack/react-query';
import { CloudOff, FileText, TriangleAlert } from 'lucide-react';
import { type ReactNode, useEffect, useState } from 'react';
import { SECOND } from '../../protocol/duration';
import type { Problem } from '../../protocol/problems';
import { fetchBlob, problemIn } from '../api/http';
import { queryClient } from '../api/queries';
import { currentCaller } from '../api/session';
import { readFile } from '../outbox/forms';
import type { SavedRequest } from '../outbox/records';
import { Card, Empty } from '../ui/card';
import { Loading } from '../ui/loaded';
import { PdfView, Sheet } from '../ui/pdf-view';

const TYPING_PAUSE_MS = 400;
/** Submit waits this long for a preview's findings. The gateway checks the request again in any case. */
const CHECK_WAIT_MS = 5 * SECOND;

type Source = SavedRequest['document'];
export interface Rendering {
  file?: Blob;
  problems: Problem[];
}

async function render({ template, data, upload }: Source): Promise<Rendering> {
  if (!template) return { file: upload ? await readFile(upload) : undefined, problems: [] };
  try {
    const call = { method: 'POST', caller: currentCaller(), body: { template, data } } as const;
    return { file: await fetchBlob('previews', call), problems: [] };
  } catch (error) {
    const refusal = problemIn(error, 'invalid', 'cannot-render', 'too-large');
    if (!refusal) throw error;
    return { problems: refusal.problems ?? [{ field: '', message: refusal.detail }] };
  }
}

const textOf = ({ template, data, upload }: Source): string => JSON.stringify({ template, data, upload });

const rendering = (source: string) =>
  queryOptions({
    queryKey: ['preview', source],
    queryFn: () => render(JSON.parse(source)),
    staleTime: 30 * SECOND,
    gcTime: 5 * SECOND,
  });

export function problemsInDocument(source: Source): Promise<Problem[]> {
  const found = queryClient.fetchQuery(rendering(textOf(source))).then(
    ({ problems }) => problems,
    () => [],
  );
  return Promise.race([found, new Promise<Problem[]>((resolve) => setTimeout(resolve, CHECK_WAIT_MS, []))]);
}

/** Follows the source whenever the typing pauses. */
export function useRendering(source: Source): Rendering | 'loading' | 'unreachable' {
  const text = textOf(source);
  const [settled, setSettled] = useState(text);
  useEffect(() => {
    const timer = setTimeout(setSettled, TYPING_PAUSE_MS, text);
    return () => clearTimeout(timer);
  }, [text]);
  const { data, errorUpdateCount, isPlaceholderData } = useQuery({
    ...rendering(settled),
    placeholderData: keepPreviousData,
  });
  if (errorUpdateCount && (!data || isPlaceholderData)) return 'unreachable';
  return data ?? 'loading';
}

function Placeholder({
  state,
  isUpload,
}: {
  state: ReturnType<typeof useRendering>;
  isUpload: boolean;
}): ReactNode {
  if (state === 'loading') return <Loading />;
  if (state === 'unreachable')
    return (
      <Empty icon={CloudOff} title="No preview for now">
        The gateway did not answer. You can still submit: the request waits in your outbox.
      </Empty>
    );
  const fault = state.problems.find(({ field }) => !field);
  return fault ? (
    <Empty icon={TriangleAlert} title="The document cannot be made">
      {fault.message}
    </Empty>
  ) : (
    <Empty icon={FileText} title="No preview yet">
      {isUpload
        ? 'Choose a PDF to see it here.'
        : 'It appears once the required fields are filled in and valid.'}
    </Empty>
  );
}

export function Preview(props: Parameters<typeof Placeholder>[0]): ReactNode {
  const file = typeof props.state === 'object' ? props.state.file : undefined;
  return (
    <Card title="Preview">
      {file ? (
        <PdfView file={file} />
      ) : (
        <Sheet>
          <Placeholder {...props} />
        </Sheet>
      )}
    </Card>
  );
}
