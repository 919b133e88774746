import { proxyActivities } from '@temporalio/workflow';
import type { Activities } from '../protocol/reports';

/** Started by the sweep's schedule. */
export async function sweepStore(): Promise<{ erased: number }> {
  let erased = 0;
  for (let page: number | undefined = 0; page !== undefined; ) {
    const result: Awaited<ReturnType<Activities['sweep']>> = await proxyActivities<Activities>({
      summary: `sweep part ${page + 1} of the store`,
      startToCloseTimeout: '12h',
      heartbeatTimeout: '10s',
      retry: { maximumAttempts: 5 },
    }).sweep(page);
    erased += result.erased;
    page = result.next;
  }
  return { erased };
}
