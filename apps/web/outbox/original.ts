// A wrong document must not go later beside its correction.
import { verdictSchema } from '../../../protocol/action';
import { isStepOpen } from '../../../protocol/states';
import { type Status, statusSchema } from '../../../protocol/status';
import { fetchJson, problemIn } from '../api/http';
import { refreshDelivery } from '../api/queries';
import type { RequestEntry } from './records';

/** The IDs of the steps that may yet send by themselves. */
export const listUnfinished = ({ steps }: Status): string[] =>
  steps.flatMap(({ id, state }) => (isStepOpen(state) && state !== 'outcome-unknown' ? id : []));

/** It comes before the correction is submitted, so that a page which dies between the two leaves neither to go. */
export async function stopOriginal({ key, caller, request: { corrects } }: RequestEntry): Promise<void> {
  if (!corrects) return;
  const path = `deliveries/${corrects}`;
  const status = await fetchJson(statusSchema, path, { caller }).catch((error: unknown) => {
    if (!problemIn(error, 'not-found')) throw error;
  });
  const unfinished = status ? listUnfinished(status) : [];
  if (!unfinished.length) return;
  // Cancelling the whole delivery would cancel a withdrawal too.
  const steps = status?.steps.some(({ withdrawal }) => withdrawal) ? unfinished : [undefined];
  for (const step of steps) {
    const body = { action: 'cancel', step, reason: 'A correction takes its place.' };
    // Any verdict will do: a pending one is kept by Temporal, and a rejected one found nothing left to stop.
    const call = {
      method: 'POST',
      caller,
      key: [key, 'cancel', step].filter(Boolean).join('-'),
      body,
    } as const;
    await fetchJson(verdictSchema, `${path}/actions`, call);
  }
  void refreshDelivery(corrects);
}
