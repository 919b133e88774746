// What names a notification, whichever lane sends it. Workflows import this file.
import type { BatchNotice, Notice } from './activities';
import { revisionOf } from './present';
import type { Snapshot } from './snapshot';
import type { WorkflowState } from './states';

export const settledNotice = (workflowId: string, state: WorkflowState, revision: number): Notice => ({
  workflowId,
  state,
  type: 'settled',
  episode: `${state}-${revision}`,
});

/** A delivery does not settle again with each recipient's report, unless its state changes. */
export const settledRevision = (snapshot: Snapshot): number =>
  snapshot.steps.reduce((revision, { remarks = 0 }) => revision - remarks, revisionOf(snapshot));

export const stepOf = (notice: Notice | BatchNotice): string | undefined =>
  'log' in notice ? undefined : notice.step;

/** The ID of the workflow that posts it. It holds the episode, so a later run does not repeat it. */
export const deriveNoticeId = (notice: Notice | BatchNotice): string =>
  ['notice', notice.workflowId, notice.type, stepOf(notice) ?? '', notice.episode].join('/');
