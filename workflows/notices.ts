import { log, patched, proxyActivities, startChild, workflowInfo } from '@temporalio/workflow';
import type { Activities, BatchNotice, Notice } from '../protocol/activities';
import { notificationQueue } from '../protocol/names';
import { deriveNoticeId, settledNotice, settledRevision } from '../protocol/notices';
import type { Snapshot } from '../protocol/snapshot';
import { holdOn, isOpen } from '../protocol/states';

/** A workflow of its own, so that a webhook which is down neither holds a delivery open nor changes it. */
export async function sendNotice(notice: Notice | BatchNotice): Promise<void> {
  await proxyActivities<Activities>({
    taskQueue: notificationQueue(workflowInfo().taskQueue),
    summary: `post ${notice.type} to the webhook`,
    startToCloseTimeout: '1m',
    heartbeatTimeout: '10s',
    // Outlasts a long weekend.
    scheduleToCloseTimeout: '5d',
    retry: { initialInterval: '1s', maximumInterval: '10m' },
  }).notify(notice);
}

/** `failingSince` dates the status's own reason, if it has one. */
export function listNotices(snapshot: Snapshot, failingSince: number): Notice[] {
  const { state, reason, steps } = snapshot;
  const about = { workflowId: workflowInfo().workflowId, state };
  if (!isOpen(state)) return [settledNotice(about.workflowId, state, settledRevision(snapshot))];
  const notices = steps.flatMap((step): Notice[] => {
    const { state: stepState, since, reason: why } = step.withdrawal ?? step;
    if (stepState !== 'outcome-unknown' && stepState !== 'blocked') return [];
    const type = stepState === 'blocked' ? 'blocked' : 'needs-review';
    return [{ ...about, type, step: step.id, reasonCode: why?.code, episode: since }];
  });
  if (holdOn(snapshot) === 'approval') {
    // Each approval that is outdated begins another wait.
    const outdated = steps
      .flatMap(({ outdatedApproval }) => outdatedApproval?.at ?? [])
      .sort()
      .slice(-1);
    notices.push({ ...about, type: 'needs-approval', episode: ['approval', ...outdated].join('-') });
  }
  if (reason) {
    const episode = patched('dated-episodes')
      ? `${reason.code}-${new Date(failingSince).toISOString()}`
      : reason.code;
    notices.push({ ...about, type: 'blocked', reasonCode: reason.code, episode });
  }
  return notices;
}

/** An earlier run may have started it. A child's start would then stand in the history as a failure, and an activity's does not. */
function start(notice: Notice | BatchNotice): Promise<unknown> {
  const summary = `Notify: ${notice.type}`;
  if (patched('notice-by-activity'))
    return proxyActivities<Activities>({
      summary,
      startToCloseTimeout: '15s',
      retry: { maximumInterval: '1m' },
    }).startNotice(notice);
  return startChild(sendNotice, {
    workflowId: deriveNoticeId(notice),
    args: [notice],
    workflowIdReusePolicy: 'REJECT_DUPLICATE',
    parentClosePolicy: 'ABANDON',
    staticSummary: summary,
  });
}

/** Starts each notice once. */
export class Notifier {
  private readonly started = new Map<string, Promise<unknown>>();

  notify(notices: (Notice | BatchNotice)[]): void {
    for (const notice of notices) {
      const workflowId = deriveNoticeId(notice);
      if (this.started.has(workflowId)) continue;
      this.started.set(
        workflowId,
        start(notice).catch((error: Error) => {
          if (error.name !== 'WorkflowExecutionAlreadyStartedError')
            log.warn('could not start a notification', { error });
        }),
      );
    }
  }

  /** One that has yet to start is lost when the run closes. */
  async allStarted(): Promise<void> {
    await Promise.all(this.started.values());
  }
}
