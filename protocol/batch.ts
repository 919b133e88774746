// What can be asked of a batch, and what is said of it.

import { z } from 'zod';
import { signed } from './action';
import type { Role } from './api';
import { digest, instant, label } from './fields';
import { batchIdOf } from './identity';
import { normaliseJson } from './json';
import { ifValid, parseInput } from './problems';
import { openEnum, outdatedApprovalSchema } from './snapshot';
import { isOpen, needsPerson, type WorkflowState } from './states';
import type { SummaryKind } from './words/summary';

export const batchNameSchema = z.strictObject({ subject: label, name: label });
export type BatchName = z.output<typeof batchNameSchema>;

export const parseBatchName = (input: unknown): BatchName =>
  parseInput('batch', batchNameSchema, normaliseJson('batch', input));

/** Any Temporal client may start a run, so its argument counts only if it names the batch of that workflow ID. */
export function batchOfRun(workflowId: string, argument: unknown): BatchName | undefined {
  const batch = ifValid(() => parseBatchName(argument));
  return batch && batchIdOf(batch.subject, batch.name) === workflowId ? batch : undefined;
}

export const BATCH_ACTIONS = ['approve', 'schedule', 'pause', 'resume', 'cancel'] as const;
export type BatchActionName = (typeof BATCH_ACTIONS)[number];

/** Through the gateway. Anyone may stop a batch, but an approver alone may not start what a sender has stopped or timed. */
export function rolesFor(action: BatchActionName): Role[] {
  if (action === 'approve') return ['approver'];
  return action === 'pause' || action === 'cancel'
    ? ['sender', 'reviewer', 'approver']
    : ['sender', 'reviewer'];
}

export const runSchema = z
  .int()
  .nonnegative()
  .describe('One run of the batch, from 1. Run 0 is what was recorded one by one before the first.');

const onBatch = signed.extend({ run: runSchema.optional() });

export const batchActionSchema = z.discriminatedUnion(
  'action',
  [
    onBatch.extend({ action: z.enum(['pause', 'resume', 'cancel']) }),
    onBatch.extend({ action: z.literal('schedule'), notBefore: instant }),
    onBatch.extend({
      action: z.literal('approve'),
      digest: digest.optional().describe("The `digest` of the batch's status: the rows that were seen."),
      seenAt: instant
        .optional()
        .describe(
          'With a `digest`: also approves the deliveries that were recorded by themselves until then.',
        ),
    }),
  ],
  { error: `must be an object whose "action" is one of: ${BATCH_ACTIONS.join(', ')}` },
);
export type BatchAction = z.output<typeof batchActionSchema>;

export const parseBatchAction = (input: unknown): BatchAction =>
  parseInput('action', batchActionSchema, normaliseJson('action', input));

const countsSchema = z.object({
  delivered: z.int(),
  sentLater: z
    .int()
    .default(0)
    .describe('Ended another way, and then a retry or a correction was delivered.'),
  unsuccessful: z.int().describe('Ended another way.'),
  waitingForPerson: z.int(),
  underWay: z.int(),
  unreleased: z.int().describe('Stored, and not made into a delivery. Their keys are free.'),
  alreadyRecorded: z.int(),
  failedBefore: z.int().describe('Recorded earlier, when some step had no effect.'),
  conflicts: z.int(),
  refused: z.int(),
  erased: z.int().default(0),
});
/** Each document is in one of them. */
export type BatchCounts = z.output<typeof countsSchema>;
export type Count = keyof BatchCounts;
export const COUNTS = countsSchema.keyof().options;

export const sumCounts = (...all: Partial<BatchCounts>[]): BatchCounts =>
  Object.fromEntries(
    COUNTS.map((name) => [name, all.reduce((sum, counts) => sum + (counts[name] ?? 0), 0)]),
  ) as BatchCounts;

export const totalOf = (counts: BatchCounts): number => COUNTS.reduce((sum, name) => sum + counts[name], 0);

export const hasOnlyDeliveries = ({ unreleased, conflicts, refused }: Partial<BatchCounts>): boolean =>
  !unreleased && !conflicts && !refused;

/** Where a delivery counts. One that a pause holds is under way. */
export function countOf(state: WorkflowState, kind: SummaryKind): Count {
  if (needsPerson(state) || kind === 'needs-approval') return 'waitingForPerson';
  if (isOpen(state)) return 'underWay';
  return state === 'delivered' || state === 'erased' ? state : 'unsuccessful';
}

/** What a row would come to if it were sent now. */
export const STANDINGS = [
  'new',
  'retry', // it did not reach some destination or address, and goes there again under a derived key
  'waiting', // a run of the subject holds it already, and has yet to release it
  'already-recorded',
  'failed-before', // it is recorded, and did not reach everyone; only a retry sends that
  'conflict',
] as const;
export type Standing = (typeof STANDINGS)[number];

const totals = z.record(z.string(), z.string()).describe('The sum of what is to be sent, by currency.');
const expected = z
  .record(z.string(), z.int())
  .describe(`Documents, by what they would come to: ${STANDINGS.join(', ')}.`);

/** `recorded`: its deliveries were recorded one by one, and the store alone cannot say more of them. */
export const BATCH_STATES = [
  'recorded',
  'needs-approval',
  'scheduled',
  'paused',
  'sending',
  'blocked',
  'interrupted',
  'ended',
  'cancelled',
] as const;
export type BatchState = (typeof BATCH_STATES)[number];

const runNameSchema = z.object({ name: z.string(), run: z.int() });
export type RunName = z.output<typeof runNameSchema>;

/** Of one run: the one that was asked for, or else the latest. */
export const batchStatusSchema = z.object({
  subject: z.string(),
  name: z.string(),
  workflowId: z.string(),
  run: runSchema.optional(),
  runs: z.int().optional().describe('The number of the latest run.'),
  author: z.string().optional().describe('Who submitted its rows.'),
  mends: z.array(runNameSchema).optional().describe('The runs whose deliveries it sends again.'),
  mendedBy: z
    .array(z.int())
    .optional()
    .describe('The runs of this name that send some of its deliveries again.'),
  openRuns: z
    .array(z.object({ run: z.int(), state: openEnum(BATCH_STATES), total: z.int(), totals }))
    .optional()
    .describe('Its other runs that have yet to end. An action that names no run covers them too.'),
  state: openEnum(BATCH_STATES),
  reason: z.string().optional().describe('Why it is blocked.'),
  paused: z.boolean(),
  express: z.boolean().optional(),
  notBefore: z.string().optional(),
  since: z.string().optional().describe('When its rows were submitted.'),
  endedAt: z.string().optional(),
  total: z.int(),
  counts: countsSchema,
  countsLag: z
    .boolean()
    .optional()
    .describe('The index did not answer in full, so the counts may be behind. The report is not.'),
  retried: z.int().describe('How many of its documents are retries.'),
  totals,
  expected,
  digest: z
    .string()
    .describe('Of the rows that wait for approval: those of the run, or of every run if none was named.'),
  outdatedApproval: outdatedApprovalSchema.optional(),
  awaitingApproval: z
    .int()
    .optional()
    .describe('Its deliveries that wait for approval, beside any stored rows.'),
  senders: z.array(z.string()).describe('Who added those rows, and so cannot approve them.'),
  addedBy: z
    .array(z.object({ name: z.string().optional(), identity: z.string().optional() }))
    .optional()
    .describe('The same people, with who they are whatever their names.'),
  log: z
    .array(
      z.object({
        at: z.string(),
        event: openEnum(['add', 'retry', 'change', 'end', ...BATCH_ACTIONS]),
        run: z.int().optional(),
        author: z.string().optional(),
        reason: z.string().optional(),
        notBefore: z.string().optional(),
        documents: z.int().optional(),
        rejected: z.string().optional(),
      }),
    )
    .describe('Its latest entries, oldest first.'),
});
export type BatchStatus = z.output<typeof batchStatusSchema>;

/** What would go, before anything does. */
export const planSchema = z.object({
  documents: z.int(),
  expected,
  totals,
  needsApproval: z.boolean(),
  joinsHold: z.boolean().optional().describe('It needs approval because an earlier run of its name is held.'),
  notBefore: z.string().optional().describe('An earlier run of its name is scheduled, and it waits as long.'),
  cancelled: z.int().optional().describe('Rows that would go too if cancelled rows were asked for.'),
});
export type PlanSummary = z.output<typeof planSchema>;
