import { queryOptions } from '@tanstack/react-query';
import { warningsSchema } from '../../protocol/api';
import { SECOND } from '../../protocol/duration';
import type { Problem } from '../../protocol/problems';
import { readFile } from '../outbox/forms';
import type { SavedRequest } from '../outbox/records';
import { fetchBlob, fetchJson, problemIn } from './http';
import { queryClient } from './queries';
import { currentCaller } from './session';

/** A request waits this long for a preview's findings. The gateway checks its data again in any case. */
const CHECK_WAIT_MS = 5 * SECOND;
const CACHING = { staleTime: 30 * SECOND, gcTime: 5 * SECOND };
const REFUSALS = ['invalid', 'cannot-render', 'too-large'];

type Source = SavedRequest['document'];
export interface Rendering {
  file?: Blob;
  problems: Problem[];
}

const callFor = ({ template, data }: Source) =>
  ({ method: 'POST', caller: currentCaller(), body: { template, data } }) as const;

async function render(source: Source): Promise<Rendering> {
  const { template, upload } = source;
  if (!template) return { file: upload ? await readFile(upload) : undefined, problems: [] };
  try {
    return { file: await fetchBlob('previews', callFor(source)), problems: [] };
  } catch (error) {
    const refusal = problemIn(error, ...REFUSALS);
    if (!refusal) throw error;
    return { problems: refusal.problems ?? [{ field: '', message: refusal.detail }] };
  }
}

async function warningsIn(source: Source): Promise<Problem[]> {
  try {
    return source.template ? (await fetchJson(warningsSchema, 'warnings', callFor(source))).warnings : [];
  } catch (error) {
    if (problemIn(error, ...REFUSALS)) return [];
    throw error;
  }
}

/** As much of a document as its preview depends on. */
export const textOf = ({ template, data, upload }: Source): string =>
  JSON.stringify({ template, data, upload });

export const previewQuery = (text: string) =>
  queryOptions({ queryKey: ['preview', text], queryFn: () => render(JSON.parse(text)), ...CACHING });

export const warningsQuery = (text: string) =>
  queryOptions({ queryKey: ['warnings', text], queryFn: () => warningsIn(JSON.parse(text)), ...CACHING });

export function problemsInDocument(source: Source): Promise<Problem[]> {
  const found = queryClient.fetchQuery(previewQuery(textOf(source))).then(
    ({ problems }) => problems,
    () => [],
  );
  return Promise.race([found, new Promise<Problem[]>((resolve) => setTimeout(resolve, CHECK_WAIT_MS, []))]);
}
