// Workflows import this file, so it imports nothing.

export const DEFAULT_TEMPORAL_PORT = 7233;
export const TASK_QUEUE = 'z29c';
export const WORKFLOW_TYPE = 'deliverDocument';
export const BATCH_WORKFLOW_TYPE = 'deliverBatch';
export const ACT_SIGNAL = 'act';
/** Carries nothing: it asks the workflow to read its journals again. */
export const REFRESH_SIGNAL = 'refresh';
export const STATUS_QUERY = 'status';
export const VERDICT_QUERY = 'verdict';
/** Like the query, but it waits for the verdict. */
export const VERDICT_UPDATE = 'awaitVerdict';
/** In the memo of a start that only asks after a delivery, and must not make an interrupted one go on. */
export const REPEAT_MEMO_KEY = 'z29cRepeat';
export const MEMO_KEY = 'z29c';
export const BATCH_MEMO_KEY = 'z29cBatch';

export const SEARCH_ATTRIBUTES = {
  Z29cState: 'KEYWORD',
  Z29cSubject: 'KEYWORD',
  Z29cKey: 'KEYWORD',
  Z29cBatch: 'KEYWORD',
  Z29cDestinations: 'KEYWORD_LIST',
} as const;

/** What Temporal's SQL stores allow in a keyword search attribute. */
export const MAX_LABEL_CHARACTERS = 255;

/** The step that makes the document. No delivery may take its name. */
export const GENERATE_STEP = 'generate';

/**
 * The rules under which a command is accepted. It keeps them for good, since its sender was told that it would go.
 * Version 2 refuses ambiguous money, and gives a mail its wording and its file's name from the template.
 */
export const DEFINITION_VERSION = 2;
/** That of releases 0.1.0 and 0.2.0, which left it out of a batch's log and of an activity's input. */
export const FIRST_DEFINITION = 1;

/** Where a destination's sends queue when it has limits or is busy. Its name cannot hold a slash. */
export const destinationQueue = (taskQueue: string, destination: string): string =>
  `${taskQueue}/to/${destination}`;

/** Where a destination's steps wait while it is down. They cost nothing there. */
export const parkingQueue = (taskQueue: string, destination: string): string =>
  `${taskQueue}/parked/${destination}`;

/** Where a subject's renders queue beyond its share of the shared queue. */
export const renderQueue = (taskQueue: string): string => `${taskQueue}/renders`;

/** How long an activity may wait for its row. It does not wait at all if a call is due sooner. */
export const INDEX_WAIT_MS = 1000;

/** Where runs wait for an index that is away. */
export const indexQueue = (taskQueue: string): string => `${taskQueue}/index`;

/** Where batches' rows are released. Those activities take long, and must not fill the shared queue. */
export const batchQueue = (taskQueue: string): string => `${taskQueue}/batches`;

export const notificationQueue = (taskQueue: string): string => `${taskQueue}/notifications`;

export const mailboxScheduleId = (taskQueue: string, destination: string): string =>
  `${taskQueue}-mailbox-${destination}`;

/** The action that Temporal's own Cancel of a run stands for. */
export const temporalCancel = (runId: string): object => ({
  key: `temporal-cancel-${runId}`,
  action: 'cancel',
  author: 'Temporal',
  reason: 'The workflow was cancelled.',
});

/** The type of the failure with which an activity reports a tombstone. */
export const ERASED_FAILURE = 'Erased';
export const INVALID_BATCH_FAILURE = 'InvalidBatch';

/** Stand in for a payload that a workflow cannot use. No command or action is text, so none can be mistaken for them. */
export const OVERSIZED_PAYLOAD = 'z29c: a payload that is too large';
export const UNREADABLE_PAYLOAD = 'z29c: a payload that cannot be decoded: ';

/** Why the codec could not decode it, if the value is such a stand-in. */
export const decodingErrorIn = (value: unknown): string | undefined =>
  typeof value === 'string' && value.startsWith(UNREADABLE_PAYLOAD)
    ? value.slice(UNREADABLE_PAYLOAD.length)
    : undefined;
