// Only workers write rows, so whoever reads the index first takes in the runs that no worker has reported.
import pMap from 'p-map';
import { SECOND } from '../protocol/duration';
import { isOpen, type WorkflowState } from '../protocol/states';
import { type IndexSources, ROWS_AT_ONCE, refreshRows } from './rebuild';

/** It takes two list calls, and a self-hosted Temporal allows ten a second in all. */
const MIN_INTERVAL_MS = SECOND;

interface Listed {
  workflowId: string;
  state: WorkflowState;
}

/** Returns whether any row needed it. */
async function takeIn(sources: IndexSources, runs: Listed[]): Promise<boolean> {
  const rows = await sources.index.states(runs.map(({ workflowId }) => workflowId));
  const news = runs.filter(({ workflowId, state }) => {
    const row = rows.get(workflowId);
    if (!row?.revision) return row?.state !== state;
    return state === 'interrupted' && row.state !== state && isOpen(row.state as WorkflowState);
  });
  await refreshRows(
    sources,
    news.map(({ workflowId }) => workflowId),
  );
  return news.length > 0;
}

export class CatchUp {
  private latest?: { startedAt: number; done: Promise<void>; state: 'running' | 'done' | 'failed' };

  constructor(private readonly sources: IndexSources) {}

  /** Questions that come together share one. */
  start(): { startedAt: number; done: Promise<void> } {
    const before = this.latest;
    if (before && (before.state === 'running' || Date.now() - before.startedAt < MIN_INTERVAL_MS))
      return before;
    const latest: CatchUp['latest'] & object = {
      startedAt: Date.now(),
      state: 'running',
      done: pMap(['open', 'closed'] as const, (kind) => this.read(kind, before?.state === 'done')).then(
        () => {
          latest.state = 'done';
        },
        (error: unknown) => {
          latest.state = 'failed';
          throw error;
        },
      ),
    };
    this.latest = latest;
    return latest;
  }

  /** `again`: the older runs have been seen, so the list is left at the first stretch that holds no news. */
  private async read(kind: 'open' | 'closed', again: boolean): Promise<void> {
    const runs: Listed[] = [];
    for await (const run of this.sources.runs.unreported(kind)) {
      if (runs.push(run) === ROWS_AT_ONCE && !(await takeIn(this.sources, runs.splice(0))) && again) return;
    }
    await takeIn(this.sources, runs);
  }
}
