// What names a notification, whichever lane sends it. Workflows import this file.
import type { BatchNotice, Notice } from './activities';
import type { WorkflowState } from './states';

export const settledNotice = (workflowId: string, state: WorkflowState, revision: number): Notice => ({
  workflowId,
  state,
  type: 'settled',
  episode: `${state}-${revision}`,
});

export const stepOf = (notice: Notice | BatchNotice): string | undefined =>
  'log' in notice ? undefined : notice.step;

/** The ID of the workflow that posts it. It holds the episode, so a later run does not repeat it. */
export const noticeIdOf = (notice: Notice | BatchNotice): string =>
  ['notice', notice.workflowId, notice.type, stepOf(notice) ?? '', notice.episode].join('/');
