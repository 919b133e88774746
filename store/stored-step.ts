// What the rules need to know of a step: its journals, under today's config. Reading it sends and writes nothing.
import type { Delivery } from '../protocol/command';
import { digestOfJson, effectKeyOf, withdrawalKeyOf } from '../protocol/identity';
import type { Contract, RetryPolicy, Route, Terms } from '../protocol/rules/contract';
import { type Effect, hasMoved, type StepFacts, withdrawalTarget } from '../protocol/rules/permissions';
import type { StepView } from '../protocol/snapshot';
import { viewStep } from '../protocol/view';
import type { StepJournals } from './journal';
import type { Artifact, Intent } from './records';

/** As much of a destination as the rules look at. */
export interface DestinationTerms {
  endpoint: string;
  fingerprint: string;
  contract: Contract;
  withdrawal?: { contract: Contract; limits?: string };
  subjects?: string[];
  retry: RetryPolicy;
  timeoutMs: number;
  adapter: { withdrawsByReference?: boolean };
}

export interface Records {
  workflowId: string;
  intent: Intent;
  artifact?: Artifact;
}

export class StoredStep<
  Destination extends DestinationTerms = DestinationTerms,
  Parent extends Records = Records,
> {
  /** `facts` is asked for at every decision, and hashing would be a fifth of an activity's work. */
  private readonly hashes = new Map<string, string>();
  /** Missing when the config lacks it, or does not give it to the subject. */
  readonly destination: Destination | undefined;
  readonly isConfigured: boolean;

  constructor(
    readonly delivery: Parent,
    readonly spec: Delivery,
    readonly journals: StepJournals,
    configured: Destination | undefined,
    private readonly earlier: StoredStep[],
  ) {
    this.isConfigured = configured !== undefined;
    this.destination = configured?.subjects?.includes(this.subject) === false ? undefined : configured;
  }

  get id(): string {
    return this.spec.id;
  }

  protected get subject(): string {
    return this.delivery.intent.command.subject;
  }

  /** The steps in `after` that have yet to say whether this one may run. */
  get waitingFor(): string[] {
    return this.earlier.filter((step) => step.gateForDependants() === 'held').map((step) => step.id);
  }

  view(now: number): StepView {
    const view = viewStep(this.facts(), now);
    // With nothing in `after` left open it is held for the document, which the delivery's state says.
    return view.reason?.code === 'after' && !this.waitingFor.length ? { ...view, reason: undefined } : view;
  }

  /** Only a worker knows how the destination has fared lately. */
  protected health(): Pick<Route, 'outage' | 'recoveredAt'> {
    return {};
  }

  private gateForDependants(): Terms['gate'] {
    const { receipts, waiver, seal } = this.journals.send.ledger;
    if (receipts.length || waiver?.dependants === 'run') return 'open';
    return waiver || seal ? 'skip' : 'held';
  }

  private gate(): Terms['gate'] {
    const gates = this.earlier.map((step) => step.gateForDependants());
    if (gates.includes('skip')) return 'skip';
    return gates.includes('held') || !this.delivery.artifact ? 'held' : 'open';
  }

  private once(name: string, compute: () => string): string {
    const known = this.hashes.get(name) ?? compute();
    this.hashes.set(name, known);
    return known;
  }

  private route(contract: Contract | undefined, ...request: unknown[]): Route | undefined {
    if (!this.destination || !contract) return undefined;
    const { endpoint, fingerprint, retry, timeoutMs } = this.destination;
    const requestDigest = this.once(`request ${request[0]} ${request[1]}`, () =>
      digestOfJson([fingerprint, ...request]),
    );
    return { endpoint, requestDigest, contract, retry, timeoutMs, ...this.health() };
  }

  facts(): StepFacts {
    const { workflowId, intent, artifact } = this.delivery;
    const { id, destination, after, params } = this.spec;
    const { deadline } = intent.command;
    const { ledger } = this.journals.send;
    const send: Effect = {
      ledger,
      key: this.once(`key ${ledger.generation}`, () => effectKeyOf(workflowId, id, ledger.generation)),
      terms: {
        route: this.route(this.destination?.contract, artifact?.digest, artifact?.filename, params),
        deadline: deadline ? Date.parse(deadline) : undefined,
        gate: this.gate(),
      },
    };
    const { revision } = this.journals;
    const withdrawable = this.destination?.withdrawal && {
      limits: this.destination.withdrawal.limits,
      byReference: this.destination.adapter.withdrawsByReference,
      exclusive: this.destination.subjects?.length === 1,
    };
    const withdrawal = this.withdrawalOf(send, withdrawalTarget({ send, withdrawable }).receipt?.reference);
    return {
      id,
      destination,
      after,
      recordedAt: intent.recordedAt,
      revision,
      send,
      withdrawal,
      withdrawable,
    };
  }

  private withdrawalOf(send: Effect, reference: string | undefined): Effect | undefined {
    const { withdrawals } = this.journals;
    const ledger = withdrawals.at(-1)?.ledger;
    if (!ledger) return undefined;
    const contract = hasMoved(send) ? undefined : this.destination?.withdrawal?.contract;
    return {
      ledger,
      key: withdrawalKeyOf(this.delivery.workflowId, this.id, withdrawals.length, ledger.generation),
      terms: {
        route: this.route(contract, 'withdrawal', reference),
        changed: this.destination && !contract,
        gate: 'open',
      },
    };
  }
}
