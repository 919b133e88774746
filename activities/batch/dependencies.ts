import type { Indexer } from '../../delivery/index/indexer';
import type { RunReader, Stored } from '../../delivery/load';
import type { BatchNotice, Notice } from '../../protocol/activities';
import type { Command } from '../../protocol/command';
import type { Origin } from '../../protocol/snapshot';
import type { StartResult, Status } from '../../protocol/status';
import type { Dependencies } from '../dependencies';

/** `client/batch-runs.ts` provides it. */
export interface BatchRuns extends RunReader {
  submit(command: Command, origin: Origin): Promise<StartResult>;
  reopen(workflowId: string, stored: Pick<Stored, 'command' | 'snapshot'>): Promise<void>;
  listOfBatch(filter: { subject: string; batch: string; state: Status['state'] }): AsyncIterable<Status>;
  /** Those of the IDs that Temporal's list has a run for. */
  started(workflowIds: string[]): Promise<string[]>;
  /** Leaves the notice to a workflow of its own, which tries for days. */
  startNotice(notice: Notice | BatchNotice): Promise<void>;
}

export interface BatchDependencies extends Dependencies {
  batchRuns: BatchRuns;
  indexer?: Indexer;
  /** Tries once. Missing when the config has no webhook. */
  post?(notice: Notice): Promise<void>;
}
