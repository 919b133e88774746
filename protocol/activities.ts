// What workflows and activities tell each other. Types only: open workflows hold these in their history.

import type { Verdict } from './action';
import type { BatchStatus } from './batch';
import type { Snapshot, StepView } from './snapshot';
import type { WorkflowState } from './states';

/** When to look at a step again. With neither `inMs` nor `waitingFor`, only an action can change it. */
export interface Plan {
  /** For Temporal's UI. It starts with a verb, since the timer before the activity reads "Wait, then …". */
  summary: string;
  /** Relative, so that a worker's clock need not agree with the server's. */
  inMs?: number;
  /** Steps of which any one's end makes this one due. */
  waitingFor?: string[];
  /** The next move must go through the destination's own task queue. */
  queued?: boolean;
  /** The destination is down, so the next call only waits for it, in the queue for that. */
  parked?: boolean;
  /** Set by the workflow: no worker took the call from the destination's queue in time. */
  unserved?: boolean;
  /** How long the call may wait in its queue before a deadline needs a look. */
  maxWaitMs?: number;
}

/** Only where there is an index. */
export interface Indexed {
  /** The `fingerprintRow` of the delivery's row, or empty when the activity did not see it written. */
  indexed?: string;
}

export interface StepResult {
  view: StepView;
  plan: Plan;
}

export interface Advanced extends StepResult {
  /** Where the command has fallbacks: its other steps, since one step's end changes what they show. */
  others?: StepResult[];
}

/** The revision that the run has seen of each step that has a journal. The store must not show less. */
interface Seen {
  seen?: Record<string, number>;
}

export interface PrepareInput extends Seen {
  /** The workflow's argument, unchecked. Left out once the store is known to hold the intent. */
  command?: unknown;
  /** The digest, dates and origin from the run's memo, unchecked. A plain start has none. */
  known?: unknown;
  startedAt: number;
  storeId?: string;
  /** `if-free`: only while the subject has a share of the shared queue left. By default, always. */
  render?: 'if-free' | 'never';
}

export type Prepared =
  | {
      status: 'open';
      snapshot: Snapshot;
      plans: Record<string, Plan>;
      /** An earlier run had recorded the intent. */
      restarted: boolean;
      notify: boolean;
      /** The document is yet to be made, through the render queue. The snapshot's reason says so to 0.1.0's workflow. */
      deferred?: boolean;
      /** Stands for the subject in task queues. */
      fairnessKey?: string;
    }
  /** The run must publish the snapshot and fail, sending nothing. */
  | {
      status: 'refused';
      snapshot: Snapshot;
      type: 'KeyConflict' | 'InvalidCommand' | 'KeyExpired';
      message: string;
    }
  | { status: 'erased'; snapshot: Snapshot };

export interface AdvanceInput extends Seen {
  stepId: string;
  storeId: string;
  /** The activity came through the destination's own task queue. */
  queued: boolean;
  unserved?: boolean;
  /** Another step waits for this one, so the answer must not wait for the index. */
  awaited?: boolean;
  /** Make no move: wait for the destination to recover, and then report. */
  parked?: { destination: string; maxWaitMs: number };
}

export interface ReceivedAction {
  /** The signal's argument, unchecked. */
  action: unknown;
  /** Names one request for a verdict, however often its signal or its activity is repeated. */
  ticket: string;
  /** When it arrived, the run was interrupted or its preparation had stopped. */
  resumable: boolean;
  /** The run is interrupted, so nothing would look the step up. */
  interrupted?: boolean;
}

export interface ActInput extends Seen {
  actions: ReceivedAction[];
  storeId: string;
}

export interface Acted {
  /** In the order of the actions. */
  verdicts: Verdict[];
  reports: StepResult[];
}

/** It names no subject or key, because an erasure does not reach the workflow that carries it. */
export interface Notice {
  type: 'needs-review' | 'needs-approval' | 'blocked' | 'settled' | 'bounced';
  workflowId: string;
  state: WorkflowState;
  step?: string;
  reasonCode?: string;
  /** Tells one review, blockage or settlement from the next. For a bounce it is the report's position in the journal. */
  episode: string;
}

/** The next things that a batch's run may start. With no `chunk`, the part is to be counted and ended. */
export interface BatchTask {
  part: number;
  chunk?: number;
  /** Express rows have no runs, so only this tells Temporal which may have gone. It is read after a restore. */
  rows?: string;
}

export interface BatchProgress {
  status: BatchStatus;
  /** Of two reports, the one with the higher revision is the later. */
  revision: number;
  tasks: BatchTask[];
  /** When to read the log again. Missing once every part has ended. */
  inMs?: number;
  /** The position of the last action that its deliveries' runs should hear of. */
  news: number;
  notices: BatchNotice[];
  fairnessKey: string;
}

/** Like a delivery's notice, it names no subject. That is read from the store. */
export interface BatchNotice extends Pick<BatchStatus, 'workflowId' | 'run' | 'state' | 'total' | 'counts'> {
  type: 'batch-needs-approval' | 'batch-ended';
  /** The key of the log's first entry. */
  log: string;
  episode: string;
}

export interface SweepPage {
  erased: number;
  /** Records that could not be read or erased. The log names each. */
  failed?: number;
  /** Where to go on; missing after the last page. */
  next?: number;
}

export interface Activities {
  prepare(input: PrepareInput): Promise<Prepared & Indexed>;
  advance(input: AdvanceInput): Promise<Advanced & Indexed>;
  act(input: ActInput): Promise<Acted & Indexed>;
  /** Writes the row of a run that has said this, at that time. */
  index(snapshot: Snapshot, observedAt: number): Promise<void>;
  /** Starts the workflow that posts it, unless that has run before. */
  startNotice(notice: Notice | BatchNotice): Promise<void>;
  notify(notice: Notice | BatchNotice): Promise<void>;
  sweep(page: number): Promise<SweepPage>;
  /** Reads what is new in a destination's mailbox, for a limited time. */
  readMailbox(destination: string): Promise<{ mails: number; reports: number }>;
}

/** `batch` is the workflow's argument, unchecked. */
export interface BatchActivities {
  /** Puts actions on record. With none it only reports. */
  steerBatch(
    batch: unknown,
    actions: ReceivedAction[],
  ): Promise<{ verdicts: Verdict[]; report: BatchProgress }>;
  advanceBatch(batch: unknown, task: BatchTask): Promise<BatchProgress>;
  /** Has the runs of the batch's deliveries read its log again. */
  wakeDeliveries(batch: unknown): Promise<void>;
}
