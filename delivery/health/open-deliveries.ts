// What the open deliveries wait for, by their statuses.
import { reviewSince } from '../../protocol/figures';
import { type BatchEntry, batchTerms } from '../../protocol/rules/batch-log';
import { isOpen, isStepOpen, workingState } from '../../protocol/states';
import type { Status, StepStatus } from '../../protocol/status';
import { listPrerequisites } from '../../protocol/step-order';
import { readBatchLog } from '../../store/batch-log';
import { addWaiting, type HealthSources, loadStored, nameDestination, type Waiting } from './sources';

export interface Blocked {
  destination: string;
  /** A reason's code, `interrupted`, or `unreadable` for a status that this process cannot read. */
  cause: string;
  steps: number;
  example: { workflowId: string; reason?: string };
}

export interface Change {
  workflowId: string;
  revision: number;
  at: number;
}

export interface OpenDeliveries {
  /** Those that should be moving: no hold or review keeps them. */
  due: Waiting;
  approvals: Waiting;
  reviews: Waiting;
  blocked: Blocked[];
  /** The latest of each, which the index should have. */
  changes: Change[];
}

const latest = (...times: (string | undefined)[]): number =>
  Math.max(...times.map((time) => (time ? Date.parse(time) : 0)));

export const describeChange = ({ workflowId, revision, recordedAt, artifact, steps }: Status): Change => ({
  workflowId,
  revision,
  at: latest(recordedAt, artifact?.at, ...steps.flatMap((step) => [step.since, step.withdrawal?.since])),
});

/** A run hears of a pause only at its next move, so the batch's log has the last word. */
function readHolds(status: Status, log: readonly BatchEntry[]): { isPaused: boolean; freeAt: number } {
  const terms = log.length > (status.batchPart ?? 0) ? batchTerms(log, status) : undefined;
  const resumed = log.findLast((entry) => entry.type === 'action' && entry.action.action === 'resume');
  return {
    isPaused: terms?.paused ?? status.steps.some(({ hold }) => hold === 'paused'),
    freeAt: latest(
      status.recordedAt,
      status.notBefore,
      terms?.notBefore,
      resumed?.at,
      ...status.steps.map((step) => (step.hold === 'scheduled' ? step.nextAttemptAt : undefined)),
    ),
  };
}

function listEarlier({ id, after = [], fallbackFor }: StepStatus, { steps }: Status): StepStatus[] {
  const ids = listPrerequisites({ id, after, fallbackFor }, steps);
  return steps.filter((step) => ids.includes(step.id));
}

/** Whether a worker should be getting on with it. One that follows another step waits for whatever that does. */
function isDue(step: StepStatus, status: Status): boolean {
  if (step.hold === 'approval' || workingState(step) === 'outcome-unknown') return false;
  return !step.listening && !listEarlier(step, status).some(({ state }) => isStepOpen(state));
}

/** A step's turn comes with its approval, or with the end of the step that it follows or stands in for. */
function findTurn(step: StepStatus, status: Status): number {
  const earlier = listEarlier(step, status);
  return latest(step.approval?.at, step.withdrawal?.since, ...earlier.map(({ since }) => since));
}

function findBlock(status: Status, step?: StepStatus): { cause: string; reason?: string } | undefined {
  const { state, reason, reasonCode } = status;
  if (state === 'interrupted') return { cause: state };
  if (step && workingState(step) === 'outcome-unknown') return undefined;
  if (reason) return { cause: reasonCode ?? 'unreadable', reason };
  const effect = step?.withdrawal ?? step;
  return effect?.state === 'blocked'
    ? { cause: effect.reasonCode ?? 'unreadable', reason: effect.reason }
    : undefined;
}

export async function readOpenDeliveries(sources: HealthSources, now: number): Promise<OpenDeliveries> {
  const open = { due: { count: 0 }, approvals: { count: 0 }, reviews: { count: 0 }, changes: [] as Change[] };
  const blocked = new Map<string, Blocked>();
  const logs = new Map<string, readonly BatchEntry[]>();

  /** While the store is away, the statuses must do. */
  async function readLog({ subject, batch: name }: Status): Promise<readonly BatchEntry[]> {
    if (!name) return [];
    const key = JSON.stringify([subject, name]);
    const entries =
      logs.get(key) ??
      (await readBatchLog(sources.store, { subject, name }).catch(() => undefined))?.entries ??
      [];
    logs.set(key, entries);
    return entries;
  }

  for await (const status of sources.temporal.listOpen()) {
    const { workflowId, state } = status;
    if (state === 'interrupted') {
      // Its last send may have ended after its run did.
      const stored = await loadStored(sources.store, workflowId).catch(() => undefined);
      if (stored && !isOpen(stored.state)) continue;
    } else if (status.revision > 1) open.changes.push(describeChange(status));
    if (!isOpen(state)) continue;

    const { isPaused, freeAt } = readHolds(status, await readLog(status));
    const steps = status.steps.filter((step) => isStepOpen(workingState(step)));
    if (state === 'needs-review')
      addWaiting(open.reviews, workflowId, Date.parse(reviewSince(status) ?? status.recordedAt), now);
    const unapproved = steps.filter(({ hold }) => hold === 'approval');
    if (unapproved.length) {
      const since = Math.max(freeAt, Math.min(...unapproved.map((step) => findTurn(step, status))));
      addWaiting(open.approvals, workflowId, isPaused ? Number.POSITIVE_INFINITY : since, now);
    }
    if (isPaused) continue;

    // A run that has yet to read its command shows no steps.
    const turns = status.steps.length
      ? steps.flatMap((step) => (isDue(step, status) ? findTurn(step, status) : []))
      : [0];
    const dueAt = Math.max(freeAt, Math.min(...turns));
    if (dueAt <= now) addWaiting(open.due, workflowId, dueAt, now);
    for (const step of status.steps.length ? steps : [undefined]) {
      const block = findBlock(status, step);
      // A document that cannot be made must be mended before its time comes.
      if (!block || (freeAt > now && !status.reason && state !== 'interrupted')) continue;
      const [{ cause, reason }, destination] = [block, nameDestination(sources, step?.destination)];
      const group = blocked.get(`${cause} ${destination}`) ?? {
        destination,
        cause,
        steps: 0,
        example: { workflowId, reason },
      };
      blocked.set(`${cause} ${destination}`, { ...group, steps: group.steps + 1 });
    }
  }
  return { ...open, blocked: [...blocked.values()] };
}
