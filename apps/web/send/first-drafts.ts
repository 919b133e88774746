// Drafts that begin from an earlier request. None takes over its time, deadline or batch.
import type { Capabilities } from '../../../protocol/api';
import { filesOf, positionOfFile } from '../../../protocol/files';
import type { Evidence } from '../api/queries';
import type { Draft, DraftAttachment, DraftDelivery, SavedRequest } from '../outbox/records';
import { DOCUMENT_ID, readStepId, usualFilename } from './draft';

const idAt = (position: number): string => (position ? String(position) : DOCUMENT_ID);

const draftSteps = (request: SavedRequest): DraftDelivery[] =>
  request.deliveries.map(({ files, ...step }) => ({
    ...step,
    ...(files && { fileIds: files.map((name) => idAt(positionOfFile(filesOf(request), name))) }),
  }));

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
    originalTemplate: artifact?.lineage.template,
    corrects: workflowId,
  };
}

/** The same stored files, for these of its steps. */
export function draftCopy(evidence: Evidence, isWanted: (step: DraftDelivery) => boolean): Draft {
  const { command, artifact, workflowId } = evidence;
  const steps = draftSteps(command).filter(isWanted);
  const ids = steps.map(readStepId);
  return {
    document: { from: workflowId, filename: artifact?.filename },
    attachments: storedAttachments(evidence),
    originalTemplate: artifact?.lineage.template,
    deliveries: steps.map((step) => ({ ...step, after: step.after?.filter((id) => ids.includes(id)) })),
    approval: command.approval,
  };
}

/** A copy for one step that corrects the delivery. With `missed`, it goes to those addresses alone. */
export function draftReaddressed(evidence: Evidence, stepId: string, missed?: string[]): Draft {
  const { deliveries, ...draft } = draftCopy(evidence, (step) => readStepId(step) === stepId);
  return {
    ...draft,
    deliveries: deliveries.map((step) =>
      missed ? { ...step, params: { ...step.params, to: missed, cc: undefined, bcc: undefined } } : step,
    ),
    corrects: evidence.workflowId,
  };
}
