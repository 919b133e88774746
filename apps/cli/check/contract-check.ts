// Tries a destination's stated contract from the outside, where only its answers can be seen.

import { setTimeout as sleep } from 'node:timers/promises';
import type { Finding, Outcome, Sending } from '../../../destinations/adapter';
import { type Trial, withBytes } from '../../../destinations/trial';
import { tryAccess } from '../../../destinations/try-access';
import { formatDuration, SECOND } from '../../../protocol/duration';

/** Between look-ups while a document settles: gentle on any rate limit. */
const POLL_MS = SECOND;
/** How often a request is made in all when the destination asks us to come back. */
const TRIES = 3;
/** A longer Retry-After is reported instead of waited for. */
const MAX_PATIENCE_MS = 30 * SECOND;

export interface CheckResult {
  check: string;
  /** `unproved`: the answers fit a broken promise too. `untested`: no such check could be made. */
  result: 'held' | 'broken' | 'unproved' | 'untested';
  detail: string;
}

export interface TestDocument {
  request: Sending<unknown>;
  reference?: string;
  withdrawn?: boolean;
}

const describe = (answer: Outcome | Finding): string =>
  'message' in answer ? `${answer.status}: ${answer.message}` : answer.status;
const isTurnedAway = (outcome: Outcome): boolean =>
  (outcome.status === 'no-effect' && outcome.kind === 'refused') ||
  ('message' in outcome && outcome.message.startsWith('HTTP 409'));
const listReferences = (outcomes: Outcome[]): string[] => [
  ...new Set(outcomes.flatMap((outcome) => (outcome.status === 'accepted' && outcome.reference) || [])),
];

type Verdict = [result: CheckResult['result'], detail: string];

function judgeSend(outcome: Outcome): Verdict {
  if (outcome.status === 'unknown') return ['unproved', describe(outcome)];
  if (outcome.status !== 'accepted') return ['broken', describe(outcome)];
  if (outcome.partial)
    return ['broken', `taken for only some recipients: ${JSON.stringify(outcome.details)}`];
  return ['held', outcome.reference ? `accepted as ${outcome.reference}` : 'accepted, with no reference'];
}

/** Of two documents that were sent at once under one name. */
function judgeRivals(outcomes: Outcome[]): Verdict {
  const winners = outcomes.filter(({ status }) => status === 'accepted').length;
  if (listReferences(outcomes).length > 1) return ['untested', 'each document has a name of its own'];
  if (winners > 1) return ['broken', 'two documents raced for one name, and the server took both'];
  if (winners) return ['held', 'two documents raced for one name, and one was turned away'];
  return ['unproved', `neither of two rivals was accepted: ${outcomes.map(describe).join('; ')}`];
}

/** `isTelling`: a second copy would have got another reference. */
function judgeChangedPayload(accepted: Outcome, changed: Outcome, isTelling: boolean): Verdict {
  const subject = 'other bytes under a used key';
  if (listReferences([accepted, changed]).length > 1) return ['broken', `${subject} made another document`];
  if (isTurnedAway(changed)) return ['held', `${subject} were turned away`];
  if (changed.status === 'accepted' && isTelling) return ['held', `${subject} got the first receipt`];
  return ['unproved', `${subject} were answered ${describe(changed)}`];
}

export class ContractCheck {
  readonly results: CheckResult[] = [];
  /** Each document that the destination said it took. */
  readonly documents: TestDocument[] = [];

  /** `pdfs` are two different documents. */
  constructor(
    private readonly trial: Trial,
    private readonly pdfs: readonly [Uint8Array, Uint8Array],
    private readonly repeatAfterMs?: number,
  ) {}

  /** How many requests could leave a document, should the destination keep none of its promises. */
  static mostDocuments({ destination: { contract, adapter } }: Trial, repeatAfterMs?: number): number {
    return 1 + (contract.dedupeWindowMs ? 5 + (repeatAfterMs ? 1 : 0) : 0) + (adapter.exclusiveNames ? 2 : 0);
  }

  async run(): Promise<void> {
    const { contract, adapter, withdrawal } = this.trial.destination;
    for (const { name, works, found } of await tryAccess(this.trial.destination))
      this.note(name, works ? 'held' : 'broken', found);
    const first = this.trial.request(this.pdfs[0]);
    const outcome = await this.send(first);
    this.note('send', ...judgeSend(outcome));
    if (outcome.status !== 'accepted') return this.note('contract', 'untested', 'it needs a send that works');

    if (contract.lookup)
      await this.checkLookup(first, contract.lookup.settleMs, contract.lookup.provesAbsence);
    if (contract.dedupeWindowMs) await this.checkDedupe(first, outcome, contract.dedupeWindowMs);
    if (!contract.lookup && !contract.dedupeWindowMs)
      this.note(
        'lost replies',
        'untested',
        'no dedupe or look-up is stated, so each will wait for a reviewer',
      );
    if (adapter.exclusiveNames) await this.checkOverwrite();
    if (withdrawal) await this.checkWithdrawal(Boolean(withdrawal.contract.dedupeWindowMs));
  }

  private async checkLookup(sent: Sending<unknown>, settleMs: number, provesAbsence: boolean): Promise<void> {
    const settled = Date.now() + settleMs;
    let finding: Finding;
    for (;;) {
      const isLast = Date.now() >= settled;
      finding = await this.trial.lookup(sent);
      if (isLast || finding.status === 'found') break;
      await sleep(Math.min(POLL_MS, settled - Date.now()));
    }
    if (finding.status === 'found') this.note('look-up finds', 'held', 'the document was found by its key');
    else
      this.note(
        'look-up finds',
        'broken',
        `${formatDuration(settleMs)} after it was accepted, the answer was ${describe(finding)}`,
      );

    // Asked second, so that a look-up which lists everything has something to list.
    const unsent = await this.trial.lookup(this.trial.request(this.pdfs[1]));
    if (unsent.status === 'absent')
      this.note('look-up misses', 'held', 'a key that was never sent is absent');
    else
      this.note(
        'look-up misses',
        'broken',
        `for a key that was never sent, the answer was ${describe(unsent)}`,
      );
    if (provesAbsence)
      this.note(
        'proves absence',
        'untested',
        'no short test shows that documents always appear in time and never go',
      );
  }

  private async checkDedupe(first: Sending<unknown>, accepted: Outcome, windowMs: number): Promise<void> {
    const sentAt = Date.now();
    const repeat = await this.send(first);
    const second = this.trial.request(this.pdfs[1]);
    const together = await this.trial.sendTogether([second, second]);
    for (const outcome of together) this.keep(second, outcome);
    // The loser of the race may have been told to wait; a worker would then repeat.
    together.push(await this.send(second));
    // Bytes that the destination has not seen, so that a refusal can only be about the key.
    const changed = await this.send(withBytes(first, Buffer.concat([this.pdfs[1], Buffer.from('\n')])));

    const [reference] = listReferences([accepted]);
    // A reference that is constant, or made from our request, is the same for a second copy.
    const { effectKey, document } = first;
    const isTelling =
      reference !== undefined &&
      !listReferences(together).includes(reference) &&
      ![effectKey, document.filename.replace('.pdf', ''), document.digest.slice(-32)].some((ours) =>
        reference.includes(ours),
      );
    const judgeRepeat = async (request: Sending<unknown>, outcomes: Outcome[]): Promise<Verdict> => {
      const references = listReferences(outcomes);
      const last = outcomes.at(-1) ?? accepted;
      const copies = await this.countCopies(request);
      if (references.length > 1)
        return ['broken', `one key made separate documents: ${references.join(', ')}`];
      if (copies > 1) return ['broken', `the look-up lists ${copies} documents under one key`];
      if (last.status !== 'accepted')
        return [
          'unproved',
          `the repeat got no receipt (${describe(last)}); if that means "already have it", say so in contract.replies`,
        ];
      if (isTelling || isTurnedAway(changed)) return ['held', 'the repeat got the first receipt'];
      return [
        'unproved',
        `the replies cannot tell one copy from two; count those of ${request.document.filename} at the destination`,
      ];
    };
    this.note('repeat', ...(await judgeRepeat(first, [accepted, repeat])));
    this.note('two at once', ...(await judgeRepeat(second, together)));
    this.note('changed payload', ...judgeChangedPayload(accepted, changed, isTelling));

    if (this.repeatAfterMs) {
      await sleep(sentAt + this.repeatAfterMs - Date.now());
      const verdict = await judgeRepeat(first, [accepted, await this.send(first)]);
      this.note(`repeat after ${formatDuration(this.repeatAfterMs)}`, ...verdict);
    }
    this.note(
      'window',
      'untested',
      `that keys are kept for all of ${formatDuration(windowMs)}; --repeat-after tries a part of it`,
    );
  }

  private async countCopies(request: Sending<unknown>): Promise<number> {
    const finding = this.trial.destination.contract.lookup && (await this.trial.lookup(request));
    return finding?.status === 'found' ? Number(finding.details?.copies ?? 1) : 0;
  }

  private async checkOverwrite(): Promise<void> {
    const one = this.trial.request(this.pdfs[0]);
    const rivals = [one, this.trial.request(this.pdfs[1], one.document.filename)];
    const outcomes = await this.trial.sendTogether(rivals);
    for (const [index, outcome] of outcomes.entries()) this.keep(rivals[index] ?? one, outcome);
    this.note('never overwrites', ...judgeRivals(outcomes));
  }

  /** Takes back every test document, and judges by the first. */
  private async checkWithdrawal(repeatable: boolean): Promise<void> {
    for (const [index, document] of this.documents.entries()) {
      const withdraw = (): Promise<Outcome> =>
        this.patiently(() => this.trial.withdraw(document.request, document.reference));
      const outcome = await withdraw();
      document.withdrawn = outcome.status === 'accepted';
      if (index) continue;
      this.note('withdrawal', document.withdrawn ? 'held' : 'broken', describe(outcome));
      if (!repeatable || !document.withdrawn) continue;
      const again = await withdraw();
      const same = again.status === 'accepted' && listReferences([outcome, again]).length < 2;
      this.note(
        'repeated withdrawal',
        same ? 'held' : 'broken',
        same ? 'it got the first receipt' : `it got another answer (${describe(again)})`,
      );
    }
  }

  private async send(request: Sending<unknown>): Promise<Outcome> {
    return this.keep(request, await this.patiently(() => this.trial.send(request)));
  }

  /** A rate limit is no verdict on the contract. Only what had no effect is tried again. */
  private async patiently(attempt: () => Promise<Outcome>): Promise<Outcome> {
    for (let tries = 1; ; tries++) {
      const outcome = await attempt();
      if (outcome.status !== 'no-effect' || outcome.kind !== 'transient' || tries === TRIES) return outcome;
      const waitMs = outcome.retryAfterMs ?? this.trial.destination.retry.initialMs;
      if (waitMs > MAX_PATIENCE_MS) return outcome;
      await sleep(waitMs);
    }
  }

  private keep(request: Sending<unknown>, outcome: Outcome): Outcome {
    if (outcome.status !== 'accepted') return outcome;
    const { reference } = outcome;
    const known = this.documents.some(
      (kept) => kept.request.effectKey === request.effectKey && kept.reference === reference,
    );
    if (!known) this.documents.push({ request, reference });
    return outcome;
  }

  private note(check: string, result: CheckResult['result'], detail: string): void {
    this.results.push({ check, result, detail });
  }
}
