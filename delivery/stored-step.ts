// What the rules need to know of a step: its journals, under today's config. Reading it sends and writes nothing.

import type { Delivery } from '../protocol/command';
import { findFallback } from '../protocol/fallbacks';
import { chooseMessage, filesOf, type Message, positionOfFile } from '../protocol/files';
import { computeHeldMs } from '../protocol/held-time';
import { digestOfJson, effectKeyOf, withdrawalKeyOf } from '../protocol/identity';
import { findStartTime } from '../protocol/measures';
import { FIRST_DEFINITION } from '../protocol/names';
import { withoutControls } from '../protocol/printable';
import { countRecipients } from '../protocol/reports';
import {
  changesSince,
  destinationBasis,
  type Going,
  grantedDestination,
  judgeApprovals,
  templateBasis,
} from '../protocol/rules/approval';
import { type BatchTerms, batchTerms } from '../protocol/rules/batch-log';
import type { Contract, RetryPolicy, Route, Terms } from '../protocol/rules/contract';
import { findRelease, judgeTurn, type Sibling, type Turn } from '../protocol/rules/fallback';
import { claimsInDoubt } from '../protocol/rules/ledger';
import { type Effect, hasMoved, type StepFacts, withdrawalTarget } from '../protocol/rules/permissions';
import type { StepView } from '../protocol/snapshot';
import { viewStep } from '../protocol/view';
import type { BatchLog } from '../store/batch-log';
import type { StepJournals } from '../store/journal';
import { type Artifact, filesIn, type Intent, type StoredFile } from '../store/records';
import { StepApprovals } from '../store/step-approvals';
import type { Store } from '../store/store';

/** As much of a destination as the rules look at. */
export interface DestinationTerms {
  endpoint: string;
  fingerprint: string;
  contract: Contract;
  withdrawal?: { contract: Contract; limits?: string };
  subjects?: string[];
  needsApproval?: boolean;
  isMail?: boolean;
  retry: RetryPolicy;
  timeoutMs: number;
  adapter: { withdrawsByReference?: boolean };
}

export interface Records {
  workflowId: string;
  intent: Intent;
  artifact?: Artifact;
  /** The log of its batch, if it names one. */
  batch?: BatchLog;
}

/** What one step sends. `document` is the first of its files, which may be an attachment of the command's. */
export interface Parcel {
  document: StoredFile;
  attachments: StoredFile[];
  message?: Message;
}

export const asSibling = ({ spec, journals }: Pick<StoredStep, 'spec' | 'journals'>): Sibling => ({
  spec,
  ledger: journals.send.ledger,
  hasWithdrawal: journals.withdrawals.length > 0,
});

export class StoredStep<
  Destination extends DestinationTerms = DestinationTerms,
  Parent extends Records = Records,
> {
  /** `facts` is asked for at every decision, and hashing would be a fifth of an activity's work. */
  private readonly hashes = new Map<string, string>();
  /** Missing when the config lacks it, or does not give it to the subject. */
  readonly destination: Destination | undefined;
  readonly isConfigured: boolean;
  readonly approvals: StepApprovals;
  private going?: Going;
  private terms?: { of: BatchLog['entries']; are: BatchTerms };
  private readonly recipients: number;

  constructor(
    readonly delivery: Parent,
    readonly spec: Delivery,
    readonly journals: StepJournals,
    configured: Destination | undefined,
    /** The delivery's steps by ID, as far as they are loaded. Its prerequisites are among them. */
    private readonly siblings: ReadonlyMap<string, StoredStep>,
  ) {
    this.recipients = countRecipients(spec.params);
    this.isConfigured = configured !== undefined;
    this.approvals = new StepApprovals(delivery.workflowId, spec.id);
    this.destination = configured?.subjects?.includes(this.subject) === false ? undefined : configured;
  }

  get id(): string {
    return this.spec.id;
  }

  protected get subject(): string {
    return this.delivery.intent.command.subject;
  }

  /** The steps in `after`. Where one did not arrive, its fallback takes its place. */
  private get earlier(): StoredStep[] {
    // A bounce must not take the turn from a send that has begun.
    const hasBegun = this.journals.send.ledger.claims.length > 0;
    const follow = (id: string): StoredStep[] => {
      const step = this.siblings.get(id);
      if (!step) return [];
      const fallback = findFallback(step.spec, this.delivery.intent.command.deliveries);
      const cause = fallback && findRelease(asSibling(step))?.cause;
      const gaveWay = cause === 'failed' || (cause === 'bounced' && !hasBegun);
      return fallback && gaveWay ? follow(fallback.id) : [step];
    };
    return this.spec.after.flatMap(follow);
  }

  /** Those of them that have yet to say whether this one may run. */
  get waitingFor(): string[] {
    return this.earlier.filter((step) => step.gateForDependants() === 'held').map((step) => step.id);
  }

  /** Nothing for a step that is no fallback. */
  protected turn(): Turn | undefined {
    return this.spec.fallbackFor
      ? judgeTurn(this.spec, [...this.siblings.values()].map(asSibling))
      : undefined;
  }

  get needsApproval(): boolean {
    return Boolean(
      this.delivery.intent.command.approval || this.destination?.needsApproval || this.batchTerms()?.held,
    );
  }

  /** Nothing until the files are made. */
  get parcel(): Parcel | undefined {
    const { artifact, intent } = this.delivery;
    if (!artifact) return undefined;
    const [{ files }, isMail] = [this.spec, this.destination?.isMail];
    const stored = filesIn(artifact);
    const named = files?.flatMap((name) => stored[positionOfFile(filesOf(intent.command), name)] ?? []);
    // What the command does not name is the PDF of its XML, which goes wherever a person is to read that.
    if (isMail && named?.includes(artifact)) named.push(...stored.slice(filesOf(intent.command).length));
    const [document = artifact, ...attachments] = named ?? (isMail ? stored : []);
    return { document, attachments, message: isMail ? this.message() : undefined };
  }

  /** Nothing where the step's params go as they are. */
  private message(): Message | undefined {
    const { artifact, intent } = this.delivery;
    const chosen = chooseMessage(intent.command, this.spec, intent.definition);
    if (chosen) return Object.entries(artifact?.messages ?? {}).find(([name]) => name === chosen)?.[1];
    const { subject = '', text, html } = this.spec.params as Partial<Message>;
    const own = { subject, text, html };
    const printable = withoutControls(own);
    return intent.definition > FIRST_DEFINITION && printable !== own ? printable : undefined;
  }

  /** Most steps need none, and are spared the read. */
  async readApproval(store: Store): Promise<this> {
    if (this.needsApproval) await this.approvals.refresh(store);
    return this;
  }

  protected batchTerms(): BatchTerms | undefined {
    const { batch, intent } = this.delivery;
    if (batch && this.terms?.of !== batch.entries)
      this.terms = { of: batch.entries, are: batchTerms(batch.entries, intent) };
    return this.terms?.are;
  }

  /** A copy has the bytes of its original, whatever has become of the template. */
  whatGoes(): Going {
    const { artifact } = this.delivery;
    if (this.going && this.going.madeAt === artifact?.at) return this.going;
    const templates = (artifact ? filesIn(artifact) : []).flatMap(({ lineage }): Going['templates'] => {
      const { template, templateDigest, defaults, from } = lineage;
      return template && templateDigest && !from ? [[template, templateBasis(templateDigest, defaults)]] : [];
    });
    this.going = {
      madeAt: artifact?.at,
      templates,
      destination: this.spec.destination,
      destinationBasis: this.destination && destinationBasis(this.destination),
    };
    return this.going;
  }

  private judgeApprovals(): Pick<StepFacts, 'approval' | 'outdatedApproval'> {
    if (!this.needsApproval) return {};
    const going = this.whatGoes();
    const own = this.approvals.records.flatMap(({ action, at, destination }) =>
      action && action.artifactDigest === this.delivery.artifact?.digest
        ? { author: action.author, at, destination }
        : [],
    );
    const ofBatch = (this.batchTerms()?.grants ?? []).map((grant) => ({
      ...grant,
      destination: grantedDestination(grant, going.destination),
    }));
    return judgeApprovals(
      [...own, ...ofBatch].map((grant) => ({
        author: grant.author,
        at: grant.at,
        changes: changesSince(grant, grant.destination ?? this.approvals.destinationAt(grant.at), going),
      })),
    );
  }

  /** What the command, the destination and the batch's log say about sending now. A withdrawal is never held. */
  holds(): Pick<Terms, 'unapproved' | 'paused' | 'notBefore' | 'cancelledBy'> {
    const { paused, cancelledBy, notBefore } = this.batchTerms() ?? {};
    const times = [notBefore, this.delivery.intent.command.notBefore].flatMap((time) =>
      time ? Date.parse(time) : [],
    );
    return {
      unapproved: this.needsApproval && !this.judgeApprovals().approval,
      paused,
      notBefore: times.length ? Math.max(...times) : undefined,
      cancelledBy,
    };
  }

  /** Its own and its batch's, and those of the steps that it waited for. */
  private listApprovalTimes(): string[] {
    const steps = new Set<StoredStep>([this]);
    for (const step of steps) for (const earlier of step.earlier) steps.add(earlier);
    const held = [...steps].filter(({ needsApproval }) => needsApproval);
    if (!held.length) return [];
    const own = held.flatMap(({ approvals }) => approvals.records.filter(({ action }) => action));
    return [...own, ...(this.batchTerms()?.grants ?? [])].map(({ at }) => at);
  }

  /** For how long people kept it from going, or it stood by, up to the last attempt before its receipt. */
  computeHeldMs(): number {
    const { intent, batch } = this.delivery;
    const { claims, receipts } = this.journals.send.ledger;
    const claim = claims.findLast(({ entry }) => entry.at <= (receipts[0] ?? entry).at)?.entry;
    if (!claim) return 0;
    const start = findStartTime({ recordedAt: intent.recordedAt, confirmedAt: intent.command.confirmedAt });
    const from = Math.max(start, Math.min(this.turn()?.release?.at ?? start, Date.parse(claim.at)));
    return (
      from -
      start +
      computeHeldMs({
        from,
        until: Date.parse(claim.at),
        approvedAt: this.listApprovalTimes(),
        notBefore: intent.command.notBefore,
        clockSkewMs: claim.contract.clockSkewMs,
        batch: batch && { log: batch.entries, member: intent },
      })
    );
  }

  view(now: number): StepView {
    const view = viewStep(this.facts(), now);
    if (view.receipt) view.heldMs = this.computeHeldMs() || undefined;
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

  gate(turn = this.turn()): Pick<Terms, 'gate' | 'skipFor'> {
    if (turn && turn.gate !== 'open') return { gate: turn.gate, skipFor: turn.skipFor };
    const gates = this.earlier.map((step) => step.gateForDependants());
    if (gates.includes('skip')) return { gate: 'skip' };
    return { gate: gates.includes('held') || !this.delivery.artifact ? 'held' : 'open' };
  }

  private once(name: string, compute: () => string): string {
    const known = this.hashes.get(name) ?? compute();
    this.hashes.set(name, known);
    return known;
  }

  private route(contract: Contract | undefined, ...request: unknown[]): Route | undefined {
    if (!this.destination || !contract) return undefined;
    const { endpoint, fingerprint, retry, timeoutMs } = this.destination;
    const requestDigest = this.once(`request ${request[0]} ${request[1]} ${request.length}`, () =>
      digestOfJson([fingerprint, ...request]),
    );
    return { endpoint, requestDigest, contract, retry, timeoutMs, ...this.health() };
  }

  /** A repeat must be the request that is in doubt, whatever the config says by now. */
  get asksForReports(): boolean {
    const { ledger } = this.journals.send;
    const contract =
      claimsInDoubt(ledger, ledger.generation)[0]?.entry.contract ?? this.destination?.contract;
    return contract?.reportWaitMs !== undefined;
  }

  /** What a send's request is made of. For one document it must stay as 0.1.0 had it. */
  private request(): unknown[] {
    const { document, attachments = [], message } = this.parcel ?? {};
    const further = attachments.map(({ digest, filename }) => [digest, filename]);
    const more = further.length || message ? [further, message ?? null] : [];
    return [
      document?.digest,
      document?.filename,
      this.spec.params,
      ...more,
      ...(this.asksForReports ? ['reports'] : []),
    ];
  }

  facts(): StepFacts {
    const { workflowId, intent, artifact } = this.delivery;
    const { id, destination, after, fallbackFor } = this.spec;
    const turn = this.turn();
    const { deadline } = intent.command;
    const { ledger } = this.journals.send;
    const send: Effect = {
      ledger,
      key: this.once(`key ${ledger.generation}`, () => effectKeyOf(workflowId, id, ledger.generation)),
      terms: {
        route: this.route(this.destination?.contract, ...this.request()),
        deadline: deadline ? Date.parse(deadline) : undefined,
        ...this.gate(turn),
        ...this.holds(),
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
      fallbackFor,
      turn,
      recordedAt: intent.recordedAt,
      revision,
      send,
      recipients: this.recipients,
      hasDocument: artifact !== undefined,
      ...this.judgeApprovals(),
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
