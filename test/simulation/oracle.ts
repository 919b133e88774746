// Judges a run by what the destinations hold and what people asked for. It calls nothing of the product's.
import { Fallbacks } from './fallbacks';
import { SECOND } from './timeline';
import { isOpen } from './workflow';

/** From the decision to send to the last check before the request, as test/README.md states it. */
const SEND_ALLOWANCE_MS = 5 * SECOND;
const NO_EFFECT_STATES = ['failed', 'cancelled', 'skipped'];
const JOURNAL_KEY = /\/(\w+)-[0-9a-f]{8}\.(send|withdrawal)[-\d]*\.(\d+)\.json$/;
const decoder = new TextDecoder();

export const VIOLATIONS = [
  'duplicate',
  'false verdict',
  'lost intent',
  'changed request',
  'forbidden send',
  'unproved fallback',
  'action misapplied',
  'needless review',
  'stale status',
  'two answers',
  'unexpected error',
];

export class Oracle {
  violations = [];
  erased = false;
  losses = 0;
  #steps = new Map();
  #verdicts = new Map();
  #writes = [];
  #rejected = new Set();
  /** The keys of withdrawals that landed although their writer was told of an error. */
  #unheard = [];

  constructor(world, { deliveries, deadline, notBefore, approval }) {
    this.world = world;
    this.notBefore = Date.parse(notBefore);
    this.needsApproval = approval;
    this.deadline = deadline ? Date.parse(deadline) : Number.POSITIVE_INFINITY;
    this.fallbacks = new Fallbacks(world, deliveries, this.#steps);
    for (const { id, after } of deliveries) {
      this.#steps.set(id, {
        id,
        after,
        /** The states without an effect for which something has given cause. */
        causes: new Set(),
        /** The keys of the `authorize-duplicate` actions that reviewers sent, and of those that were stored. */
        risksAccepted: new Set(),
        risksApplied: 0,
        decisions: new Map(),
        gaps: [],
        /** Withdrawal keys that were reported to have had no effect. */
        deadKeys: new Set(),
        /** The reports that were answered while a run could show them, and those in the journal. */
        answered: new Set(),
        written: new Set(),
        tries: 0,
        notBefore: 0,
      });
    }
  }

  fail(kind, message) {
    this.violations.push({ kind, message });
    this.world.trace?.(`VIOLATION, ${kind}: ${message}`);
  }

  #targets({ step }) {
    return step ? [this.#steps.get(step)] : [...this.#steps.values()];
  }

  asked(action) {
    for (const step of this.#targets(action)) {
      if (action.action === 'cancel') step.causes.add('cancelled');
      if (action.action === 'authorize-duplicate') step.risksAccepted.add(action.key);
      if (action.action === 'waive') step.waived = true;
      if (action.action === 'withdraw') step.withdrawn = true;
      if (action.action === 'approve' && action.artifactDigest === this.artifactDigest) step.approved = true;
      if (action.dependants === 'run') step.releasesDependants = true;
    }
  }

  /** A pause has answered. A window may pass during it, which is cause for a review. */
  paused() {
    if (this.world.batch.isPaused) return;
    for (const step of this.#steps.values())
      Object.assign(step, { claimedBeforePauseAt: step.lastClaimAt, wasPaused: true });
  }

  /** The batch's cancellation has answered. */
  stopped() {
    for (const step of this.#steps.values()) step.stoppedAt ??= this.world.timeline.now;
  }

  refused({ name }) {
    this.#steps.get(name).causes.add('failed');
  }

  /** What the store has lost is excused. A second effect or a false verdict is not. */
  lost(keys) {
    if (keys.some((key) => key.endsWith('/intent.json'))) this.owner = undefined;
    if (keys.some((key) => key.endsWith('/artifact.json'))) this.artifactDigest = undefined;
    this.losses++;
    this.#verdicts.clear();
    for (const step of this.#steps.values()) {
      for (const known of [step.decisions, step.answered]) known.clear();
      Object.assign(step, { witness: undefined, wasLost: true });
      // Nothing can put back a seal that only the store knew of.
      step.declaredNone &&= NO_EFFECT_STATES.includes(this.world.workflow.views.get(step.id)?.state);
    }
  }

  /** A decision that landed after the loss follows entries that are gone, and counts for nothing. */
  accepted() {
    for (const step of this.#steps.values()) {
      step.decisions.clear();
      step.declaredNone ||= NO_EFFECT_STATES.includes(this.world.workflow.views.get(step.id)?.state);
    }
  }

  reconfigured({ name }) {
    this.#steps.get(name).reconfigured = true;
  }

  /** The product has let an adapter send. */
  released({ name, needsApproval }, { kind, checkedAt }) {
    if (kind !== 'send') return;
    const step = this.#steps.get(name);
    if (checkedAt < this.notBefore) this.fail('forbidden send', `${name} was sent early`);
    if ((this.needsApproval || needsApproval) && !step.approved)
      this.fail('forbidden send', `${name} was sent unapproved`);
    if (
      this.world.batch.isPaused &&
      !(checkedAt <= step.claimedBeforePauseAt + SEND_ALLOWANCE_MS + this.world.skewMs)
    )
      this.fail('forbidden send', `${name} was claimed and sent after a pause`);
    if (checkedAt > this.deadline) this.fail('forbidden send', `${name} was sent after the deadline`);
    if (checkedAt > step.stoppedAt + SEND_ALLOWANCE_MS + this.world.skewMs)
      this.fail('forbidden send', `${name} was sent after it was cancelled or waived`);
    for (const id of step.after) {
      const lets = (way) =>
        this.world.destinations.get(way).effects.length || this.#steps.get(way).releasesDependants;
      if (!this.fallbacks.from(id).some(lets))
        this.fail('forbidden send', `${name} was sent before ${id} arrived`);
    }
    this.fallbacks.released(name);
  }

  arrived({ name, effects }, { key, content }) {
    if (effects.some((effect) => effect.key === key && effect.request.content !== content))
      this.fail('changed request', `${name} got another request under a key that has an effect`);
  }

  committed(destination, { kind, key }) {
    const { name } = destination;
    const step = this.#steps.get(name);
    const held = destination.held(kind);
    this.world.trace?.(`${name} commits a ${kind} under ${key.slice(0, 6)}`);
    if (held.filter((effect) => effect.key === key).length > 1)
      this.fail('duplicate', `${name} holds two effects under one key`);
    else if (held.length > 1 + Math.min(step.risksAccepted.size, step.risksApplied))
      this.fail('duplicate', `${name} holds ${held.length} effects, more than reviewers authorised`);
    else if (held.length > 1) this.world.mark('authorised duplicate');
    if (kind === 'send') this.fallbacks.committed(name);
    if (kind === 'send' ? step.declaredNone : step.deadKeys.has(key))
      this.fail('false verdict', `${name} got a ${kind} after it was reported that none could appear`);
  }

  /**
   * Any execution's report counts, whether or not the workflow still waited for it. `spansLoss`: it may show a seal
   * that the store has since lost, which counts only once a run shows it.
   */
  reported(view, spansLoss) {
    const { id, state, withdrawal, duplicates = [] } = view;
    if (view.hold) this.world.mark(`hold: ${view.hold}`);
    const step = this.#steps.get(id);
    const destination = this.world.destinations.get(id);
    const sends = destination.held('send');
    const checkReceipt = (receipt, held) => {
      if (!held.some(({ reference }) => reference === receipt?.reference))
        this.fail('false verdict', `${id} has a receipt for something that its destination does not hold`);
    };
    if (['delivered', 'bounced', 'duplicated', 'withdrawn'].includes(state))
      checkReceipt(view.receipt, sends);
    if (state === 'withdrawn') checkReceipt(withdrawal.receipt, destination.held('withdrawal'));
    for (const duplicate of duplicates) checkReceipt(duplicate, sends);
    if (duplicates.length && sends.length < 2)
      this.fail('false verdict', `${id} shows a duplicate of one effect`);
    if (state === 'waived' && !step.waived) this.fail('false verdict', `nobody waived ${id}`);

    if (NO_EFFECT_STATES.includes(state)) {
      step.declaredNone ||= !spansLoss;
      if (sends.length) this.fail('false verdict', `${id} is ${state}, but its destination holds it`);
      if (!this.#hasCause(step, state)) this.fail('lost intent', `${id} is ${state} for no reason`);
    }
    if (NO_EFFECT_STATES.includes(withdrawal?.state)) {
      step.deadKeys.add(withdrawal.effectKey);
      if (destination.effects.some(({ key }) => key === withdrawal.effectKey))
        this.fail('false verdict', `the withdrawal of ${id} is ${withdrawal.state}, but it happened`);
    }
  }

  #hasCause(step, state) {
    if (state === 'skipped') {
      const gaveUp = ({ waived, causes, ...earlier }) =>
        waived ||
        causes.size ||
        ['failed', 'skipped'].some((end) => this.#hasCause({ ...earlier, causes }, end));
      const awaited = step.after.flatMap((id) => this.fallbacks.from(id));
      return (
        this.fallbacks.mayBeSkipped(step.id, gaveUp) || awaited.some((id) => gaveUp(this.#steps.get(id)))
      );
    }
    const late = this.world.timeline.now + this.world.skewMs >= this.deadline;
    return step.causes.has(state) || (state === 'failed' && late);
  }

  reportAnswered({ name }, { effectKey, status, unsigned }, { taken, hasRun }) {
    // One that comes before the worker has put the lost time on record finds no send, and a secret may be lost.
    if ((taken === 'ignored' || unsigned) && this.#steps.get(name).wasLost) return;
    if (taken === 'ignored' && !this.erased)
      this.fail('stale status', `a true report about ${name} was ignored`);
    if (hasRun) this.#steps.get(name).answered.add(`${effectKey} ${status}`);
  }

  prepared({ document }, { status }) {
    if (status !== 'open') return;
    this.owner ??= document.data.text;
    if (this.owner !== document.data.text) this.fail('duplicate', 'two commands were accepted under one key');
  }

  answered({ action, ticket }, { status, reason = '' }) {
    const known = this.#verdicts.get(action.key) ?? {};
    this.#verdicts.set(action.key, known);
    this.world.mark(`verdict: ${status}`);
    // An invalid action leaves its key free.
    if (status === 'key-conflict' || reason.startsWith('Invalid action')) return;
    known.author ??= action.author;
    const misapplied = (how) => this.fail('action misapplied', `${action.key} (${action.action}) ${how}`);
    if (known.author !== action.author) misapplied('was taken for two different actions');
    if (status === 'rejected') return void this.#rejected.add(action.key);
    if (status === 'applied') {
      known.ticket ??= ticket;
      if (known.ticket !== ticket) misapplied('was applied for two requests');
    }
    // A frozen execution may give the same verdict again, after a restore has left the step to a reviewer.
    if (known.appliedAt !== undefined) return;
    known.appliedAt = this.world.timeline.now;
    if (action.action === 'cancel' || action.action === 'waive')
      for (const step of this.#targets(action)) step.stoppedAt ??= this.world.timeline.now;
  }

  /** Reads journal entries as plain JSON, for the checks that are about the record itself. */
  stored(key, bytes, writer) {
    this.erased ||= key.startsWith('tombstones/');
    if (key.endsWith('/artifact.json')) this.artifactDigest ??= JSON.parse(decoder.decode(bytes)).digest;
    const [, id, kind, position] = JOURNAL_KEY.exec(key) ?? [];
    if (!id) return;
    const text = decoder.decode(bytes);
    this.world.trace?.(`${id} ${kind} ${Number(position)}: ${text.trim()}`);
    if (this.erased) return;
    this.#writes.push({ id, writer });
    const entry = JSON.parse(text);
    const step = this.#steps.get(id);
    if (entry.gap) step.gaps.push({ kind, after: Number(position), length: entry.gap.skip });
    this.fallbacks.stored(id, kind, entry);
    if (entry.type === 'decision') this.#decided(step, entry.action, kind, Number(position));
    if (entry.action?.action === 'withdraw' && !writer) this.#unheard.push(entry.action.key);
    if (kind !== 'send') return;

    const at = Date.parse(entry.at);
    const { status, retryAfterMs = 0 } = entry.outcome ?? entry.finding ?? {};
    if (retryAfterMs) step.notBefore = Math.max(step.notBefore, at + retryAfterMs);
    if ((status === 'accepted' || status === 'found') && !step.wasLost) step.witness ??= { writer };
    if (entry.type === 'report') {
      const name = [entry.generation, entry.report.status, entry.report.lead].join();
      if (step.written.has(name) && !step.wasLost) this.fail('false verdict', `${id} has one report twice`);
      step.written.add(name);
    }
    if (entry.type === 'outcome' && entry.outcome.status === 'unknown') step.lostAt ??= at;
    if (entry.type === 'claim') step.firstClaimAt ??= at;
    if (entry.type === 'claim') step.lastClaimAt = this.world.timeline.now;
    // A miss before the first claim had no effect, and is not held against the budget of a doubt.
    if (entry.type === 'claim' || (entry.type === 'miss' && step.firstClaimAt)) step.tries++;
    if (entry.type === 'review') this.#reviewStarted(step, at, entry.reason.code);
  }

  #decided(step, { key, action, stepRevision }, kind, position) {
    const misapplied = (how) => this.fail('action misapplied', `${key} (${action}) ${how}`);
    // A writer that knew the lost entries may still write into a gap, where nobody reads.
    const isRead = (at) =>
      !step.gaps.some(
        (gap) => gap.kind === at.kind && at.position > gap.after && at.position <= gap.after + gap.length,
      );
    const places = [...(step.decisions.get(key) ?? []), { kind, position }];
    if (places.filter(isRead).length > 1) misapplied(`was applied twice to ${step.id}`);
    // A revision also counts the entries of withdrawals.
    const isCounted = kind === 'send' && step.withdrawalAskedAt === undefined;
    if (isCounted && stepRevision !== undefined && stepRevision !== position + 1)
      misapplied('was applied to a step that had changed since its author saw it');
    if (action === 'withdraw') step.withdrawalAskedAt = this.world.timeline.now;
    else if (kind === 'withdrawal' && this.#verdicts.get(key)?.appliedAt < step.withdrawalAskedAt)
      misapplied('reached a withdrawal that was asked for after its verdict');
    step.decisions.set(key, places);
    if (action === 'authorize-duplicate') step.risksApplied++;
    // A lost waiver, cancellation or refusal leaves it to a reviewer.
    if (action === 'authorize-duplicate' && step.wasLost)
      Object.assign(step, { stoppedAt: undefined, declaredNone: false });
    if (kind !== 'send') return;
    if (action === 'authorize-duplicate') step.firstClaimAt = undefined;
    if (action === 'authorize-duplicate' || action === 'retry-safely') step.tries = 0;
  }

  #reviewStarted(step, at, code) {
    this.world.mark(`review: ${code}`);
    if (step.wasLost) return;
    const { windowMs, timeoutMs, retry, lookup, reportWaitMs } = this.world.destinations.get(step.id);
    if (code === 'no-contract' && !lookup && !step.reconfigured && at < step.lostAt + reportWaitMs)
      this.fail('needless review', `${step.id} went to review while a report was still expected`);
    const stopped =
      step.causes.size ||
      this.fallbacks.mayBeCalledBack(step.id) ||
      at >= this.deadline ||
      this.#hasCause(step, 'skipped');
    if (stopped || step.reconfigured || step.wasPaused || step.tries >= retry.attempts) return;
    const arrivesBy = Math.max(at, step.notBefore) + SEND_ALLOWANCE_MS + timeoutMs + this.world.skewMs;
    if (arrivesBy <= step.firstClaimAt + windowMs)
      this.fail('needless review', `${step.id} went to review (${code}) inside its window and budget`);
  }

  /** Whether a run has seen every journal entry, or each that it has not was written by a worker that could tell it. */
  get isMemoOwed() {
    return [...this.world.workflow.views].every(([id, { revision }]) =>
      this.#writes
        .filter((write) => write.id === id)
        .slice(revision - 1)
        .every(({ writer }) => writer?.alive),
    );
  }

  /** Nobody can tell a run of such a write, so it waits for a person. The guarantees state that limit. */
  get hasUnheardWithdrawal() {
    return this.#unheard.some((key) => this.#rejected.has(key));
  }

  /** Called when the healed world has come to rest, or has failed to. */
  finished(cameToRest) {
    const { workflow } = this.world;
    if (!cameToRest) return this.fail('lost intent', 'the healed world never came to rest');
    if (this.erased) return this.world.mark('end: erased');
    for (const { id, witness, answered } of this.#steps.values()) {
      const view = workflow.views.get(id);
      if (!view || isOpen(view) || workflow.run) {
        this.fail('lost intent', `${id} is left ${view?.state ?? 'unprepared'}, and nothing will move it`);
        continue;
      }
      this.world.mark(`end: ${view.state}`);
      this.fallbacks.finished(view);
      if (answered.size > (view.reports?.length ?? 0) || (answered.size && !view.receipt))
        this.fail('stale status', `${id} has a report that its status omits`);
      const keys = new Set([...answered].map((name) => name.split(' ')[0]));
      if (keys.size > 1) this.world.mark('report: of a duplicate');
      if (keys.size > 1 && !view.duplicates)
        this.fail('stale status', `${id} was reported under two keys, and shows no duplicate`);
      if (view.receipt) this.world.mark(`receipt: ${view.receipt.via}`);
      else if (witness?.writer?.alive) this.fail('stale status', `${id} has a receipt that its status omits`);
    }
  }
}
