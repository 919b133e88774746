// The Nexus service, through which a workflow of another namespace delivers as one subject. Workflows import this file.
import { operation, service } from 'nexus-rpc';
import type { CommandInput } from './command';
import type { Status } from './status';

/** Names a delivery and the command that is meant. It holds no workflow ID, so it cannot name another subject's. */
export interface Ticket {
  key: string;
  digest: string;
}

export interface Started extends Ticket {
  workflowId: string;
  alreadyStarted: boolean;
}

/** The types of the failures with which an operation answers. */
export const REFUSALS = ['InvalidCommand', 'KeyConflict', 'KeyExpired', 'Interrupted', 'NotFound'] as const;
export type Refusal = (typeof REFUSALS)[number];

export const DELIVERY_SERVICE = service('z29c', {
  /** Checks and records a command, and answers at once. */
  start: operation<CommandInput, Started>(),
  /**
   * Answers at once with a status that has settled. Otherwise it ends when the delivery's run does, and however that
   * ends, asking again gives the answer. Where there is no run to wait for, it answers with the open status.
   */
  result: operation<Ticket, Status>(),
});
