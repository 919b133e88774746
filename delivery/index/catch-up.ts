// A row is written after the change that it shows. So whoever reads the index first writes the rows that may be owed:
// those of runs that are open or were cut short, and those of which the store has a note.

import { SECOND } from '../../protocol/duration';
import { WORKFLOW_ID } from '../../protocol/identity';
import type { Filter } from '../../protocol/search';
import { isOpen, type WorkflowState } from '../../protocol/states';
import type { Status } from '../../protocol/status';
import type { RowState } from '../../store/index/search-index';
import { readOwedRows } from '../../store/owed-rows';
import type { RunKind } from '../load';
import { type IndexSources, ROWS_AT_ONCE, refreshRows } from './rebuild';
import { readRows } from './rows';

/** A self-hosted Temporal allows ten list calls a second in all. */
const MIN_INTERVAL_MS = SECOND;

function isAhead({ state, revision }: Status, row: RowState | undefined): boolean {
  if (!row?.revision) return row?.state !== state;
  if (state === 'interrupted') return row.state !== state && isOpen(row.state as WorkflowState);
  // A row is also interrupted if its writer asked another Temporal, and then no change would ever correct it.
  return revision > row.revision || (row.state === 'interrupted' && isOpen(state));
}

/** Returns whether any row needed it. `reread`: a worker may have died before it told its run of a change. */
async function takeIn(sources: IndexSources, listed: Status[], reread: boolean): Promise<boolean> {
  // A plain client may use any ID. Such a run is refused, and is no delivery.
  const runs = listed.filter(({ workflowId }) => WORKFLOW_ID.test(workflowId));
  const workflowIds = runs.map(({ workflowId }) => workflowId);
  const rows = await sources.index.states(workflowIds);
  const news = runs.flatMap((run) => (isAhead(run, rows.get(run.workflowId)) ? run.workflowId : []));
  await refreshRows(sources, news);
  if (reread) await sources.index.write(await findOwedRows(sources, workflowIds));
  return news.length > 0;
}

/** `newest`: the list is left at the first stretch that holds no news. */
async function readRuns(
  sources: IndexSources,
  kind: RunKind,
  subject: string | undefined,
  depth: 'newest' | 'all' | 'reread all',
): Promise<void> {
  const runs: Status[] = [];
  const flush = (): Promise<boolean> => takeIn(sources, runs.splice(0), depth === 'reread all');
  for await (const run of sources.runs.list(kind, subject)) {
    if (runs.push(run) === ROWS_AT_ONCE && !(await flush()) && depth === 'newest') return;
  }
  await flush();
}

/** The rows among these that the index lacks, or has at an earlier revision. */
export async function findOwedRows(
  sources: Omit<IndexSources, 'runs'>,
  workflowIds: string[],
): ReturnType<typeof readRows> {
  const known = await sources.index.states(workflowIds);
  return (await readRows(sources, workflowIds)).filter(
    (row) => 'revision' in row && row.revision > (known.get(row.workflowId)?.revision ?? 0),
  );
}

async function readNotes(sources: IndexSources, subject: string | undefined): Promise<void> {
  for await (const { workflowIds } of readOwedRows(sources.store, subject))
    await sources.index.write(await findOwedRows(sources, workflowIds));
}

/** For an export or a report, which must hold all that had happened when it was asked for. */
export async function catchUpFully(sources: IndexSources, subject: string | undefined): Promise<void> {
  // In the order in which a delivery passes through them.
  await readNotes(sources, subject);
  await readRuns(sources, 'recorded', subject, 'reread all');
  await readRuns(sources, 'running', subject, 'reread all');
  await readRuns(sources, 'cut-short', subject, 'all');
}

interface Pass {
  startedAt: number;
  done: Promise<void>;
  state: 'running' | 'done' | 'failed';
}

/** For lists, which are asked for often, and may lag a moment. */
export class CatchUp {
  private readonly latest = new Map<string, Pass>();

  constructor(private readonly sources: IndexSources) {}

  /** For whatever could bear on this filter's answer. */
  start({ subject, state }: Filter): Pick<Pass, 'startedAt' | 'done'> {
    const kinds = ['notes', 'running', 'cut-short', ...(state && state !== 'recorded' ? [] : ['recorded'])];
    const passes = kinds.map((kind) => this.pass(kind as RunKind | 'notes', subject));
    return {
      startedAt: Math.max(...passes.map(({ startedAt }) => startedAt)),
      done: Promise.all(passes.map(({ done }) => done)).then(() => {}),
    };
  }

  /** Questions that come together share one. */
  private pass(kind: RunKind | 'notes', subject?: string): Pass {
    const name = JSON.stringify([kind, subject]);
    const before = this.latest.get(name);
    if (before && (before.state === 'running' || Date.now() - before.startedAt < MIN_INTERVAL_MS))
      return before;
    // Older runs were seen by the last pass. Those that wait for a person, of which there may be thousands, wrote their own rows.
    const depth = before?.state === 'done' || kind === 'running' ? 'newest' : 'all';
    const pass: Pass = {
      startedAt: Date.now(),
      state: 'running',
      done:
        kind === 'notes' ? readNotes(this.sources, subject) : readRuns(this.sources, kind, subject, depth),
    };
    pass.done.then(
      () => Object.assign(pass, { state: 'done' }),
      () => Object.assign(pass, { state: 'failed' }),
    );
    this.latest.set(name, pass);
    return pass;
  }
}
