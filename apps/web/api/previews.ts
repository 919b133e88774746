import { keepPreviousData, queryOptions } from '@tanstack/react-query';
import { messageSchema, warningsSchema } from '../../../protocol/api';
import { SECOND } from '../../../protocol/duration';
import { inFile, type Message } from '../../../protocol/files';
import type { Problem } from '../../../protocol/problems';
import { readFile } from '../outbox/files';
import type { SavedRequest } from '../outbox/records';
import { fetchBlob, fetchJson, problemIn } from './http';
import { fetchFile, queryClient } from './queries';
import { currentCaller } from './session';

/** A request waits this long for a preview's findings. The gateway checks its data again in any case. */
const CHECK_WAIT_MS = 5 * SECOND;
/** The last preview stays until the next has come. */
const CACHING = { staleTime: 30 * SECOND, gcTime: 5 * SECOND, placeholderData: keepPreviousData };
const REFUSALS = ['invalid', 'cannot-render', 'too-large', 'not-found', 'document-damaged'];

type Source = SavedRequest['document'];
export interface Rendering {
  file?: Blob;
  problems: Problem[];
}

const callFor = ({ template, data }: Source) =>
  ({ method: 'POST', caller: currentCaller(), body: { template, data } }) as const;

/** A document that a template makes, or that an earlier delivery has. */
export const fetchDocument = (source: Source, signal?: AbortSignal): Promise<Blob> =>
  source.from
    ? fetchFile(`deliveries/${source.from}/document`, signal)
    : fetchBlob('previews', { ...callFor(source), signal });

function refusalIn(error: unknown): Problem[] {
  const refusal = problemIn(error, ...REFUSALS);
  if (!refusal) throw error;
  return refusal.problems ?? [{ field: '', message: refusal.detail }];
}

async function render(source: Source): Promise<Rendering> {
  const { template, upload, from } = source;
  if (!template && !from) return { file: upload ? await readFile(upload) : undefined, problems: [] };
  try {
    return { file: await fetchDocument(source), problems: [] };
  } catch (error) {
    return { problems: refusalIn(error) };
  }
}

/** One at a time, since the gateway makes only a few previews at once. */
async function renderAttachments(sources: Source[]): Promise<Rendering[]> {
  const renderings: Rendering[] = [];
  for (const [index, source] of sources.entries()) {
    const { file, problems } = source.template ? await render(source) : { file: undefined, problems: [] };
    renderings.push({ file, problems: inFile(index + 1, problems) });
  }
  return renderings;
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
export const serialiseFile = ({ template, data, upload, from }: Source): string =>
  JSON.stringify({ template, data, upload, from });

/** As much of it as its messages depend on. */
export const serialiseForMessage = ({ template, data, upload, from, about }: Source): string =>
  JSON.stringify({ template, data, upload, from, about });

export const serialiseAttachments = ({ attachments = [] }: SavedRequest): string =>
  `[${attachments.map(serialiseFile)}]`;

export const previewQuery = (text: string) =>
  queryOptions({ queryKey: ['preview', text], queryFn: () => render(JSON.parse(text)), ...CACHING });

export const attachmentsQuery = (text: string) =>
  queryOptions({
    queryKey: ['attachments', text],
    queryFn: () => renderAttachments(JSON.parse(text)),
    ...CACHING,
  });

export const warningsQuery = (text: string) =>
  queryOptions({ queryKey: ['warnings', text], queryFn: () => warningsIn(JSON.parse(text)), ...CACHING });

export const messageQuery = (text: string, message: string) =>
  queryOptions({
    queryKey: ['message', text, message],
    queryFn: (): Promise<Message | Problem[]> =>
      fetchJson(messageSchema, 'previews/message', {
        method: 'POST',
        caller: currentCaller(),
        body: { document: JSON.parse(text), message },
      }).catch(refusalIn),
    ...CACHING,
  });

export function problemsInFiles(request: SavedRequest): Promise<Problem[]> {
  const found = Promise.all([
    queryClient.fetchQuery(previewQuery(serialiseFile(request.document))),
    queryClient.fetchQuery(attachmentsQuery(serialiseAttachments(request))),
  ]).then(
    (renderings) => renderings.flat().flatMap(({ problems }) => problems),
    () => [],
  );
  return Promise.race([found, new Promise<Problem[]>((resolve) => setTimeout(resolve, CHECK_WAIT_MS, []))]);
}
