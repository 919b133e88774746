// Only workers write rows, so whoever reads the index first takes in the runs that no worker has reported.

import { SECOND } from '../../protocol/duration';
import { WORKFLOW_ID } from '../../protocol/identity';
import type { Filter } from '../../protocol/search';
import { isOpen, type WorkflowState } from '../../protocol/states';
import { type IndexSources, ROWS_AT_ONCE, refreshRows } from './rebuild';

/** A self-hosted Temporal allows ten list calls a second in all. */
const MIN_INTERVAL_MS = SECOND;

type Kind = 'open' | 'closed';

interface Listed {
  workflowId: string;
  state: WorkflowState;
}

/** Returns whether any row needed it. */
async function takeIn(sources: IndexSources, runs: Listed[]): Promise<boolean> {
  const rows = await sources.index.states(runs.map(({ workflowId }) => workflowId));
  const news = runs.filter(({ workflowId, state }) => {
    // A plain client may use any ID. Such a run is refused, and is no delivery.
    if (!WORKFLOW_ID.test(workflowId)) return false;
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

interface Pass {
  startedAt: number;
  done: Promise<void>;
  state: 'running' | 'done' | 'failed';
}

export class CatchUp {
  private readonly latest = new Map<string, Pass>();

  constructor(private readonly sources: IndexSources) {}

  /** For the runs that could bear on this filter's answer. */
  start({ subject, state }: Filter): Pick<Pass, 'startedAt' | 'done'> {
    const kinds: Kind[] = state && state !== 'recorded' ? ['closed'] : ['open', 'closed'];
    const passes = kinds.map((kind) => this.pass(kind, subject));
    return {
      startedAt: Math.max(...passes.map(({ startedAt }) => startedAt)),
      done: Promise.all(passes.map(({ done }) => done)).then(() => {}),
    };
  }

  /** Questions that come together share one. */
  private pass(kind: Kind, subject?: string): Pass {
    const name = JSON.stringify([kind, subject]);
    const before = this.latest.get(name);
    if (before && (before.state === 'running' || Date.now() - before.startedAt < MIN_INTERVAL_MS))
      return before;
    const pass: Pass = {
      startedAt: Date.now(),
      state: 'running',
      done: this.read(kind, subject, before?.state === 'done'),
    };
    pass.done.then(
      () => Object.assign(pass, { state: 'done' }),
      () => Object.assign(pass, { state: 'failed' }),
    );
    this.latest.set(name, pass);
    return pass;
  }

  /** `again`: the older runs have been seen, so the list is left at the first stretch that holds no news. */
  private async read(kind: Kind, subject: string | undefined, again: boolean): Promise<void> {
    const runs: Listed[] = [];
    for await (const run of this.sources.runs.unreported(kind, subject)) {
      if (runs.push(run) === ROWS_AT_ONCE && !(await takeIn(this.sources, runs.splice(0))) && again) return;
    }
    await takeIn(this.sources, runs);
  }
}
