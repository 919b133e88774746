// `z29c/client`. It loads no worker code.
export type { ActionInput, Verdict } from '../protocol/action';
export { ACTION_LABELS, type ActionName } from '../protocol/action-table';
export type { BatchAction, BatchName, BatchStatus } from '../protocol/batch';
export { type Command, type CommandInput, commandDigest, parseCommand } from '../protocol/command';
export { batchIdOf, effectKeyOf, workflowIdOf } from '../protocol/identity';
export { InvalidInputError, type Problem } from '../protocol/problems';
export type { Receipt } from '../protocol/snapshot';
export { isOpen, needsPerson, type StepState, type WorkflowState } from '../protocol/states';
export type { StartResult, Status, StepStatus } from '../protocol/status';
export type { ActOptions } from './act';
export { actOnMany, type Decision, type RowVerdict } from './act-on-many';
export { type ClientOptions, Z29cClient } from './client';
export { createPayloadCodec } from './codec';
export { DeliveryNotFoundError, KeyConflictError, RecordingUnknownError } from './errors';
export type { ListFilter } from './list';
export type { SubmitOptions } from './submit';
export type { Submission } from './uploads';
export type { WaitOptions } from './wait';
