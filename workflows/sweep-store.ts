import { ApplicationFailure, proxyActivities } from '@temporalio/workflow';
import type { Activities } from '../protocol/activities';

/** Started by the sweep's schedule. */
export async function sweepStore(): Promise<{ erased: number }> {
  let erased = 0;
  let failed = 0;
  for (let page: number | undefined = 0; page !== undefined; ) {
    const result: Awaited<ReturnType<Activities['sweep']>> = await proxyActivities<Activities>({
      summary: `sweep part ${page + 1} of the store`,
      startToCloseTimeout: '12h',
      heartbeatTimeout: '10s',
      retry: { maximumAttempts: 5 },
    }).sweep(page);
    erased += result.erased;
    failed += result.failed ?? 0;
    page = result.next;
  }
  if (failed) {
    const message = `The sweep erased ${erased}, and had to leave ${failed}. The workers' logs say which, and why.`;
    throw ApplicationFailure.nonRetryable(message, 'SweepIncomplete');
  }
  return { erased };
}
