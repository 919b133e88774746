import { InjectedError } from './faults';
import { MINUTE, SECOND } from './timeline';

/** The moment between a claim's last check and the first byte of its request. */
const LAST_MOMENT_WEIGHT = 8;

const noEffect = (kind, message) => ({ status: 'no-effect', kind, message });
const ERROR_500 = { status: 'unknown', message: 'HTTP 500' };
const REFUSALS = {
  500: ERROR_500,
  429: noEffect('transient', 'HTTP 429'),
  401: noEffect('credentials', 'HTTP 401'),
  422: noEffect('refused', 'HTTP 422'),
};

/**
 * A destination and the network before it. It keeps its contract to the millisecond and does the worst
 * that the contract leaves open: it forgets a key as the window ends, and hides an effect until `settle`.
 */
export class Destination {
  /** What really happened: `{ kind, key, endpoint, content, reference, at }`. */
  effects = [];
  /** Counts changes of contract. A promise covers the requests of the era in which it was made, and later ones. */
  era = 0;
  #since = { dedupe: 0, lookup: 0, connection: 0 };
  #spell;

  constructor(world, name, hasFallback) {
    const { random } = world;
    this.world = world;
    this.name = name;
    this.timeoutMs = random.pick([2, 10, 30]) * SECOND;
    this.retry = { attempts: random.between(2, 5), initialMs: random.pick([1, 20]) * SECOND, maxMs: MINUTE };
    this.claimsItself = random.chance(0.6);
    this.needsApproval = random.chance(0.05);
    this.heedsAbort = random.chance(0.8);
    this.settleMs = random.pick([1, 15, 90]) * SECOND;
    this.windowMs = random.chance(0.5) ? random.pick([70, 150, 600]) * SECOND : undefined;
    this.lookup = random.pick([undefined, undefined, 'proves absence', 'proves absence', 'may miss']);
    this.reportWaitMs = random.chance(hasFallback ? 0.7 : 0.3)
      ? random.pick([0, 20, 300]) * SECOND
      : undefined;
    /** So many sends are refused besides the faults, so that fallbacks often get their turn. */
    this.refusals = hasFallback && random.chance(0.2) ? 2 : 0;
    /** The operator's config, which a worker reads when it starts. */
    this.settings = { endpoint: 'first', fingerprint: 'first', removed: false };
  }

  held(kind) {
    return this.effects.filter((effect) => effect.kind === kind);
  }

  /** What the product's config gives for this destination, to a worker that starts now. */
  configuredFor(worker) {
    const { name, retry, timeoutMs, windowMs, lookup, settleMs, claimsItself } = this;
    const { endpoint, fingerprint, removed } = this.settings;
    if (removed) return undefined;
    const promises = { version: `v${this.era}`, clockSkewMs: this.world.skewMs, dedupeWindowMs: windowMs };
    const line = { worker, endpoint, era: this.era, windowMs, lookup };
    const cause = (kind, shipment, call, ...content) =>
      this.#call(
        {
          ...line,
          kind,
          key: shipment.effectKey,
          reportSecret: shipment.reportSecret,
          content: [endpoint, fingerprint, ...content].join(),
        },
        call,
      );
    return {
      name,
      endpoint,
      fingerprint,
      retry,
      timeoutMs,
      needsApproval: this.needsApproval,
      contract: {
        ...promises,
        reportWaitMs: this.reportWaitMs,
        lookup: lookup && { settleMs, provesAbsence: lookup === 'proves absence', source: endpoint },
      },
      withdrawal: { contract: promises },
      parseParams: (params) => params,
      redact: (text) => text,
      adapter: {
        endpoint,
        claimsItself,
        send: (sending, call) => cause('send', sending, call, sending.params.text, sending.document.bytes),
        withdraw: (withdrawing, call) => cause('withdrawal', withdrawing, call, withdrawing.reference),
        lookup: ({ effectKey }, { signal }) => this.#lookUp(line, effectKey, signal),
      },
    };
  }

  /** Settles as `start` decides, or with an error when the call's time is up. */
  #waitFor(worker, signal, start) {
    return new Promise((resolve, reject) => {
      const fail = () => reject(new InjectedError('no reply'));
      const reply = (ms, answer) => {
        const slow = ms >= this.timeoutMs;
        if (slow && this.heedsAbort) signal.aborted ? fail() : signal.addEventListener('abort', fail);
        worker.after(ms, answer ? () => resolve(answer) : fail);
      };
      start(reply);
    });
  }

  #tooLongMs() {
    return this.timeoutMs + this.world.random.span(1, 10 * MINUTE);
  }

  async #call(request, { claim, signal }) {
    const { worker } = request;
    const { faults, timeline, oracle } = this.world;
    if (this.claimsItself) {
      const fault = await worker.io(1, () => faults.strike('connect'));
      if (fault === 'connection refused') throw new InjectedError(fault);
      // The connection is made after all, and the adapter asks for its claim.
      if (fault) await this.#waitFor(worker, signal, (reply) => reply(this.#tooLongMs(), true));
      await claim();
    }
    request.checkedAt = timeline.now;
    oracle.released(this, request);
    this.world.reports.released(this, request);
    await worker.io(LAST_MOMENT_WEIGHT, () => {});
    try {
      const answer = await this.#waitFor(worker, signal, (reply) => this.#transmit(request, reply));
      return await worker.io(LAST_MOMENT_WEIGHT / 2, () => answer);
    } finally {
      request.givenUpAt = timeline.now;
    }
  }

  /** Some faults last, so that budgets run out and windows lapse. */
  #nextFault() {
    const { faults, random, timeline } = this.world;
    if (timeline.now < this.#spell?.until) return this.#spell.fault;
    const fault = faults.strike('request');
    if (fault && random.chance(0.15))
      this.#spell = { fault, until: timeline.now + random.span(SECOND, 4 * MINUTE) };
    return fault;
  }

  #transmit(request, reply) {
    const { random, timeline, oracle } = this.world;
    const fault = this.#nextFault() ?? (this.refusals-- > 0 ? '422' : undefined);
    const silenceMs = () => (random.chance(0.7) ? random.between(1, 50) : this.#tooLongMs());
    if (fault === '422') oracle.refused(this);
    if (fault === '429' && random.chance(0.5))
      return reply(5, { ...REFUSALS[429], retryAfterMs: random.span(SECOND, 3 * MINUTE) });
    // As a relay that defers one of a mail's recipients.
    if (fault === '429' && random.chance(0.5)) return reply(5, { ...REFUSALS[429], deferred: true });
    if (fault in REFUSALS) return reply(5, REFUSALS[fault]);
    if (fault === 'request lost') return reply(silenceMs());
    if (fault === 'request delayed') {
      reply(silenceMs());
      const limitMs = random.pick([this.timeoutMs, this.settleMs, 10 * MINUTE]);
      return timeline.after(Math.ceil(limitMs * Math.sqrt(random.fraction())), () => this.#arrive(request));
    }
    const answer = this.#arrive(request);
    if (fault === 'reply lost') return reply(silenceMs());
    if (fault === 'commit then 500') return reply(5, ERROR_500);
    return reply(fault === 'reply late' ? this.#tooLongMs() : random.between(2, 200), answer);
  }

  /** The guarantees assume that `timeout` and `settle` cover a request. One that would outlive them never arrives. */
  #outlivedItsMargin({ windowMs, lookup, checkedAt, givenUpAt }) {
    const { now } = this.world.timeline;
    if (windowMs && now >= checkedAt + this.timeoutMs) return true;
    return lookup === 'proves absence' && now >= givenUpAt + this.settleMs;
  }

  #arrive(request) {
    const { timeline, oracle, random } = this.world;
    const { kind, key, endpoint, era } = request;
    if (this.#outlivedItsMargin(request) || era < this.#since.connection) return undefined;
    oracle.arrived(this, request);
    const known = this.#find(endpoint, key, this.#since.dedupe);
    if (known && timeline.now < known.at + this.windowMs) {
      this.world.mark('repeat dropped');
      return { status: 'accepted', reference: known.reference };
    }
    const reference = `${this.name}-${this.effects.length + 1}`;
    const effect = {
      kind,
      key,
      endpoint,
      era,
      reference,
      request,
      at: timeline.now,
      shy: random.chance(0.4),
    };
    this.effects.push(effect);
    oracle.committed(this, effect);
    this.world.reports.committed(this, effect);
    return { status: 'accepted', reference };
  }

  #find(endpoint, key, since) {
    return this.effects.findLast(
      (effect) => effect.key === key && effect.endpoint === endpoint && effect.era >= since,
    );
  }

  async #lookUp({ worker, endpoint }, key, signal) {
    const { faults, timeline } = this.world;
    const fault = faults.strike('lookup');
    if (fault === 'look-up fails') throw new InjectedError(fault);
    const finding = await worker.io(LAST_MOMENT_WEIGHT / 2, () => {
      const effect = this.#find(endpoint, key, this.#since.lookup);
      const settled = timeline.now >= effect?.request.givenUpAt + this.settleMs;
      const visible = effect && (!effect.shy || (settled && this.lookup === 'proves absence'));
      return visible ? { status: 'found', reference: effect.reference } : { status: 'absent' };
    });
    return fault ? this.#waitFor(worker, signal, (reply) => reply(this.#tooLongMs(), finding)) : finding;
  }

  /** The destination begins to promise more, but knows nothing of the keys that it saw before. */
  strengthen() {
    this.era++;
    if (!this.windowMs) this.#since.dedupe = this.era;
    if (!this.lookup) this.#since.lookup = this.era;
    this.windowMs ??= 10 * MINUTE;
    this.lookup = 'proves absence';
  }

  /** The destination ends its promises. The caller stops every worker that still relies on them. */
  weaken() {
    this.#since.connection = ++this.era;
    this.windowMs = undefined;
    this.lookup = undefined;
  }
}
