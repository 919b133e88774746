// Drafts that begin from an earlier request. They keep its holds, but not its deadline or batch.
import { DateTime } from 'luxon';
import type { Capabilities } from '../../../protocol/api';
import { filesOf, findContent, positionOfFile } from '../../../protocol/files';
import type { Status } from '../../../protocol/status';
import { now } from '../api/clock';
import type { Evidence } from '../api/queries';
import type { Draft, DraftAttachment, DraftDelivery, SavedRequest } from '../outbox/records';
import { blankTime, toInstant } from '../ui/time-field';
import { DOCUMENT_ID, usualFilename } from './draft';
import { keepSteps } from './steps';

const idAt = (position: number): string => (position ? String(position) : DOCUMENT_ID);

const draftSteps = (request: SavedRequest): DraftDelivery[] =>
  request.deliveries.map(({ files, ...step }) => ({
    ...step,
    ...(files && { fileIds: files.map((name) => idAt(positionOfFile(filesOf(request), name))) }),
  }));

/** The latest of these times, if it is still to come. */
function draftSchedule(...times: (string | undefined)[]): Pick<Draft, 'schedule' | 'notBefore'> {
  const time = Math.max(...times.map((each) => (each ? Date.parse(each) : 0)));
  if (time <= now()) return {};
  const inZone = (zone: string): NonNullable<Draft['schedule']> => ({
    local: DateTime.fromMillis(time, { zone }).toISO()?.slice(0, 'yyyy-mm-ddThh:mm'.length) ?? '',
    zone,
  });
  const here = inZone(blankTime().zone);
  // The hour in which the clocks go back has no name of its own there.
  return { schedule: toInstant(here) ? here : inZone('UTC'), notBefore: new Date(time).toISOString() };
}

/** Adds the holds that only the original's status shows, which are those of its batch. */
export function withHolds(draft: Draft, { steps }: Status, capabilities?: Capabilities): Draft {
  const times = steps.map(({ hold, state, nextAttemptAt }) =>
    hold && state === 'waiting' ? nextAttemptAt : undefined,
  );
  const wasHeld = steps.some(
    ({ approval, hold, destination }) =>
      (approval || hold === 'approval') &&
      !capabilities?.destinations.find(({ name }) => name === destination)?.needsApproval,
  );
  return {
    ...draft,
    ...draftSchedule(draft.notBefore, ...times),
    approval: draft.approval || wasHeld || undefined,
  };
}

/** For a new intent that says the same. */
export function draftRepeat(request: SavedRequest, capabilities?: Capabilities): Draft {
  const { document, attachments, corrects, approval } = request;
  // A name that nobody typed goes on following the document.
  const isUsual = document.filename === usualFilename(request, capabilities);
  return {
    document: isUsual ? { ...document, filename: undefined } : document,
    attachments: attachments?.map((attachment, index) => ({ ...attachment, id: idAt(index + 1) })),
    deliveries: draftSteps(request),
    corrects,
    approval,
    ...draftSchedule(request.notBefore),
  };
}

/** The PDF of an XML document comes along by itself. */
const storedAttachments = ({ workflowId, artifact }: Evidence): DraftAttachment[] =>
  (artifact?.attachments ?? [])
    .filter(({ lineage }) => !lineage.readable)
    .map(({ filename, bytes }, index) => ({
      id: idAt(index + 1),
      from: workflowId,
      fromFile: filename,
      filename,
      bytes,
    }));

/** The old file name may hold the old number, and a corrected upload is another file. */
export function draftCorrection(evidence: Evidence): Draft {
  const { command, artifact, workflowId } = evidence;
  const { document, attachments, ...rest } = draftRepeat(command);
  const stored = storedAttachments(evidence);
  return {
    ...rest,
    document: { ...document, upload: undefined, filename: document.from && artifact?.filename },
    // An upload expires, but the delivery keeps its own copy.
    attachments: attachments?.map((each, index) => (each.template ? each : (stored[index] ?? each))),
    originalTemplate: artifact && findContent(artifact.lineage).template,
    corrects: workflowId,
  };
}

/** The same stored files, for these of its steps. */
export function draftCopy(evidence: Evidence, isWanted: (step: DraftDelivery) => boolean): Draft {
  const { command, artifact, workflowId } = evidence;
  return {
    document: { from: workflowId, filename: artifact?.filename },
    attachments: storedAttachments(evidence),
    originalTemplate: artifact && findContent(artifact.lineage).template,
    deliveries: keepSteps(draftSteps(command), isWanted),
    approval: command.approval,
    ...draftSchedule(command.notBefore),
  };
}
