import { proxyActivities } from '@temporalio/workflow';
import type { Activities } from '../protocol/activities';

/** Started by a mailbox's schedule, which is also what tries it again. */
export function readMailbox(destination: string): ReturnType<Activities['readMailbox']> {
  return proxyActivities<Activities>({
    summary: `read the mailbox of ${destination}`,
    startToCloseTimeout: '15m',
    heartbeatTimeout: '10s',
    retry: { maximumAttempts: 1 },
  }).readMailbox(destination);
}
