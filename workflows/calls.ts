import { type ActivityOptions, proxyActivities, workflowInfo } from '@temporalio/workflow';
import type { Activities } from '../protocol/activities';
import { destinationQueue } from '../protocol/names';

const options: ActivityOptions = {
  // With the retry below, another worker has a dead one's task within 15 seconds.
  heartbeatTimeout: '10s',
  // Only a backstop: each call to a destination has its own limit, of 30 minutes at most.
  startToCloseTimeout: '2h',
  // A repeat is safe, since the journal decides whether to send. After these the workflow shows the
  // trouble and tries again by itself.
  retry: { maximumAttempts: 3, initialInterval: '500ms' },
};

export const call = (summary: string): Activities => proxyActivities<Activities>({ ...options, summary });

/** Times out after `patienceMs` in the queue: no worker polls that of a destination which was removed. */
export const callQueued = (summary: string, destination: string, patienceMs: number): Activities =>
  proxyActivities<Activities>({
    ...options,
    summary,
    taskQueue: destinationQueue(workflowInfo().taskQueue, destination),
    scheduleToStartTimeout: patienceMs,
  });
