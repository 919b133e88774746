// What a subject's open deliveries have yet to copy. Once a delivery has its files, it needs nothing of any other.
import { pause } from '../protocol/clock';
import { uploadsOf } from '../protocol/files';
import type { WorkflowState } from '../protocol/states';
import type { Status } from '../protocol/status';
import { readArtifact, readIntent } from '../store/records';
import type { Store } from '../store/store';
import type { Dependencies } from './dependencies';

export interface Lister extends Pick<Dependencies, 'clock'> {
  store: Store;
  runs: { list(filter: { subject: string; state?: WorkflowState }): AsyncIterable<Status> };
}

/** A page of a list takes two of the ten list calls a second that a self-hosted Temporal allows. */
const ROWS_PER_PAGE = 100;
const PAUSE_MS = 500;

export async function* listSlowly(
  { runs, clock }: Lister,
  subject: string,
  state?: WorkflowState,
): AsyncIterable<Status> {
  let rows = 0;
  for await (const status of runs.list({ subject, state })) {
    yield status;
    if (++rows % ROWS_PER_PAGE === 0) await pause(clock, PAUSE_MS);
  }
}

const MAY_LACK_FILES = ['recorded', 'preparing', 'blocked', 'interrupted'] as const;

async function* withoutFiles(lister: Lister, subject: string): AsyncIterable<Status> {
  for (const state of MAY_LACK_FILES) {
    for await (const status of listSlowly(lister, subject, state)) {
      if (!status.artifact && !(await readArtifact(lister.store, status.workflowId))) yield status;
    }
  }
}

/** The digests of the uploads. Until a worker has stored a command, any upload may be among its files. */
export async function neededUploads(lister: Lister, subject: string): Promise<Set<string> | 'any'> {
  const digests = new Set<string>();
  for await (const { workflowId } of withoutFiles(lister, subject)) {
    const intent = await readIntent(lister.store, workflowId);
    if (!intent) return 'any';
    for (const digest of uploadsOf(intent.command)) digests.add(digest);
  }
  return digests;
}

/** The workflow IDs of the deliveries that are to be copied from. */
export async function neededOriginals(lister: Lister, subject: string): Promise<Set<string>> {
  const originals = new Set<string>();
  for await (const { copyOf, filesFrom = [] } of withoutFiles(lister, subject)) {
    for (const workflowId of filesFrom.concat(copyOf ?? [])) originals.add(workflowId);
  }
  return originals;
}
