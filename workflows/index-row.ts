import { patched, workflowInfo } from '@temporalio/workflow';
import type { Indexed } from '../protocol/activities';
import { indexQueue } from '../protocol/names';
import { fingerprintRow } from '../protocol/present';
import type { Snapshot } from '../protocol/snapshot';
import { makeMemo } from './publisher';
import { activities, type Task } from './tasks';

/** What a run knows of its row in the index. Its activities usually write it; when they have not, the run does. */
export class IndexRow {
  /** Missing until the run hears that there is an index. */
  private mark?: string;
  private isWriting = false;

  constructor(private readonly onChange: () => void) {}

  hear({ indexed }: Indexed): void {
    // In a history, an activity of 0.1.0 says nothing of it, and has written nothing.
    this.mark = indexed ?? (this.mark === undefined ? undefined : '');
  }

  /** A run whose store has never answered cannot know that there is an index, but must be seen in it as blocked. */
  isStale(snapshot: Snapshot): boolean {
    const mayHaveIndex = this.mark !== undefined || snapshot.reason?.code === 'worker-error';
    return mayHaveIndex && this.mark !== fingerprintRow(snapshot) && patched('index');
  }

  tasks(snapshot: Snapshot): Task[] {
    if (this.isWriting || !this.isStale(snapshot)) return [];
    return [{ at: 0, summary: 'update the index', start: () => void this.write(snapshot) }];
  }

  private async write(snapshot: Snapshot): Promise<void> {
    this.isWriting = true;
    await activities({
      summary: 'update the index',
      taskQueue: indexQueue(workflowInfo().taskQueue),
      retry: { initialInterval: '1s', maximumInterval: '1m' },
    }).index(makeMemo(snapshot), Date.now());
    this.mark = fingerprintRow(snapshot);
    this.isWriting = false;
    this.onChange();
  }
}
