import { uuid4 } from '@temporalio/workflow';
import type { Verdict } from '../protocol/action';
import { ACTION_TABLE, ACTIONS } from '../protocol/action-table';
import type { ReceivedAction } from '../protocol/activities';
import { decodingErrorIn } from '../protocol/names';
import type { StepView } from '../protocol/snapshot';
import { isStepOpen } from '../protocol/states';

/** More than the longest valid action. With the batch size, it keeps an activity's input under Temporal's limit. */
const MAX_ACTION_CHARACTERS = 10_000;
const BATCH_SIZE = 50;
const MAX_TICKET_CHARACTERS = 64;

const field = (action: unknown, name: string): unknown => (action as Record<string, unknown> | null)?.[name];

const GOING_ON: unknown[] = ACTIONS.filter((action) => ACTION_TABLE[action].goesOn);

/** The ID of the step whose withdrawal the action requests, resumes or decides on. */
export function withdrawalMeant({ action }: ReceivedAction, steps: StepView[]): string | undefined {
  const name = field(action, 'action');
  const step = steps.length === 1 ? steps[0] : steps.find(({ id }) => id === field(action, 'step'));
  if (name === 'withdraw') return step?.id;
  if (!step?.withdrawal) return undefined;
  return (name === 'resume' ? isStepOpen(step.withdrawal.state) : GOING_ON.includes(name))
    ? step.id
    : undefined;
}

/** Whether the action, once applied, ends an interruption. */
export function asksToGoOn(received: ReceivedAction, steps: StepView[]): boolean {
  const name = field(received.action, 'action');
  if (name === 'cancel') return !field(received.action, 'step');
  return GOING_ON.includes(name) && !withdrawalMeant(received, steps);
}

/** Signals that wait for a verdict, and the verdicts of this run. A signal's content is not trusted here. */
export class Inbox {
  private readonly waiting: ReceivedAction[] = [];
  private readonly verdicts = new Map<unknown, Verdict>();
  /** A `refresh` signal is waiting. */
  refreshWanted = false;
  latest?: { key: unknown; verdict: Verdict };

  receive(action: unknown, ticket: unknown, resumable: boolean): void {
    // A ticket that cannot be decoded draws no random number, or a replay with its key would draw other ones.
    const usable =
      typeof ticket === 'string' && (ticket.length <= MAX_TICKET_CHARACTERS || decodingErrorIn(ticket));
    const received = {
      action: action ?? null,
      ticket: usable ? ticket.slice(0, MAX_TICKET_CHARACTERS) : uuid4(),
      resumable,
    };
    if (JSON.stringify(received.action).length <= MAX_ACTION_CHARACTERS) {
      this.waiting.push(received);
    } else {
      const reason = `Invalid action: it is longer than ${MAX_ACTION_CHARACTERS} characters; link to long evidence.`;
      this.record(received, { status: 'rejected', reason });
    }
  }

  get hasActions(): boolean {
    return this.waiting.length > 0;
  }

  get needsAnswer(): boolean {
    return this.hasActions || this.refreshWanted;
  }

  /** The signals that wait now arrived at a delivery that had stopped. */
  markResumable(): void {
    for (const received of this.waiting) received.resumable = true;
  }

  knows(ticket: unknown): boolean {
    return this.verdicts.has(ticket) || this.waiting.some((received) => received.ticket === ticket);
  }

  get holdsCancellation(): boolean {
    return this.waiting.some(({ action }) => field(action, 'action') === 'cancel');
  }

  /** The oldest signals. They stay in the inbox until they are answered. */
  nextBatch(): ReceivedAction[] {
    return this.waiting.slice(0, BATCH_SIZE);
  }

  answer(verdicts: Verdict[]): void {
    for (const verdict of verdicts) {
      const received = this.waiting.shift();
      if (received) this.record(received, verdict);
    }
  }

  answerAll(verdict: Verdict): void {
    for (const received of this.waiting.splice(0)) this.record(received, verdict);
  }

  /** By a signal's ticket, or the latest for an action's key. */
  verdictFor(ticketOrKey: unknown): Verdict {
    return this.verdicts.get(ticketOrKey) ?? { status: 'pending' };
  }

  private record({ action, ticket }: ReceivedAction, given: Verdict): void {
    const error = decodingErrorIn(action);
    const verdict: Verdict = error ? { status: 'rejected', reason: error } : given;
    const key = field(action, 'key');
    this.verdicts.set(key, verdict).set(ticket, verdict);
    this.latest = { key, verdict };
  }
}
