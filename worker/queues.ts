import type { WorkerOptions } from '@temporalio/worker';
import { HEARTBEAT_MS } from '../activities/activities';
import { SHARED_RENDER_SLOTS, SHARED_SLOTS_PER_DESTINATION } from '../activities/limits';
import { packageFile } from '../config/package-file';
import type { Destinations } from '../destinations/destinations';
import type { Activities } from '../protocol/activities';
import {
  batchQueue,
  destinationQueue,
  indexQueue,
  notificationQueue,
  parkingQueue,
  renderQueue,
} from '../protocol/names';

export const workflowBundlePath = (): string => packageFile('dist', 'workflow-bundle.js');

/** Slots that neither renders nor calls to destinations can fill, left for reviewers' actions. */
const FREE_SLOTS = 24;
/** Calls at once to a destination that states no `concurrency`, beyond its share of the shared queue. */
const DEFAULT_CONCURRENCY = 100;
const NOTIFICATION_SLOTS = 8;
/** While the index is away these wait, and the rest wait in Temporal. */
const INDEX_SLOTS = 8;
/** Enough to keep the renderers busy. The rest wait in Temporal, where subjects take turns. */
const RENDER_SLOTS = 8;
/** Each heartbeats while it waits. The rest wait in Temporal, at no cost. */
const PARKING_SLOTS = 8;
/** Each releases one chunk of a batch. The rest wait in Temporal, where subjects take turns. */
const BATCH_SLOTS = 8;
/** A run that waits for review is replayed when it is next needed, so thousands of them cost no memory. */
const CACHED_WORKFLOWS = 600;

const common = {
  maxHeartbeatThrottleInterval: HEARTBEAT_MS,
  // No activity heeds the cancellation that follows this; a stopping worker finishes its sends.
  shutdownGraceTime: '2h',
} satisfies Partial<WorkerOptions>;

/** One Temporal worker for the shared queue, two for each destination, and one each for renders, batches, the index and notifications. */
export async function queueOptions(
  taskQueue: string,
  activities: Activities,
  destinations: Destinations,
): Promise<WorkerOptions[]> {
  const side = (queue: string, slots: number, rate?: number): WorkerOptions => ({
    ...common,
    taskQueue: queue,
    activities,
    maxConcurrentActivityTaskExecutions: slots,
    maxConcurrentActivityTaskPolls: Math.min(slots, 2),
    maxTaskQueueActivitiesPerSecond: rate,
  });
  const own = await Promise.all(
    destinations.names.map(async (name) => {
      const { concurrency = DEFAULT_CONCURRENCY, ratePerSecond } = (await destinations.get(name)) ?? {};
      return side(destinationQueue(taskQueue, name), concurrency, ratePerSecond);
    }),
  );
  const parking = destinations.names.map(
    (name): WorkerOptions => ({
      ...side(parkingQueue(taskQueue, name), PARKING_SLOTS),
      maxConcurrentActivityTaskPolls: 1,
      // Its activities only wait, and end when they are cancelled.
      shutdownGraceTime: 0,
    }),
  );
  const shared: WorkerOptions & { isolateExecutionTimeout: string } = {
    ...common,
    taskQueue,
    activities,
    workflowBundle: { codePath: workflowBundlePath() },
    maxConcurrentActivityTaskExecutions:
      FREE_SLOTS + SHARED_RENDER_SLOTS + SHARED_SLOTS_PER_DESTINATION * destinations.names.length,
    // Each open poll of a worker that freezes swallows one task until it times out, so there are few.
    maxConcurrentActivityTaskPolls: 2,
    maxConcurrentWorkflowTaskPolls: 6,
    maxCachedWorkflows: CACHED_WORKFLOWS,
    // How long a workflow waits for the worker that has it cached, which may be dead.
    stickyQueueScheduleToStartTimeout: '3s',
    // The SDK's unlisted option. Its 5 s take a frozen process for a deadlock, and cutting the code short
    // there can abort Node.
    isolateExecutionTimeout: '1d',
  };
  return [
    shared,
    ...own,
    ...parking,
    side(renderQueue(taskQueue), RENDER_SLOTS),
    { ...side(indexQueue(taskQueue), INDEX_SLOTS), maxConcurrentActivityTaskPolls: 1, shutdownGraceTime: 0 },
    { ...side(batchQueue(taskQueue), BATCH_SLOTS), maxConcurrentActivityTaskPolls: 1, shutdownGraceTime: 0 },
    side(notificationQueue(taskQueue), NOTIFICATION_SLOTS),
  ];
}
