// One system's run under a plan: send and break things, heal, wait for rest, then review what is unknown.
import { setTimeout as sleep } from 'node:timers/promises';
import pMap from 'p-map';
import { scriptedFault } from '../../apps/testkit/sandbox/faults';
import { Gateways } from './gateways';

/** Intents between their first request and their arrival at the destination. */
const SENDERS = 24;
/** A sender moves on after this, since an intent that went to review may never arrive. */
const ARRIVAL_PATIENCE_MS = 20_000;
const LATER_MS = 5000;
const PARALLEL_READS = 8;
const POLL_PAUSE_MS = 1000;
/** Holds the reply while the fault that its request set off takes effect. */
const STRIKE_MS = 500;
/** A row's rival sets out when the row this far before it has arrived. */
const RACE_LEAD = 40;
const AT_REST = ['delivered', 'duplicated', 'failed', 'cancelled', 'needs-review'];

const commandOf = ({ key, contract }) => ({
  document: {
    template: 'letter',
    filename: `${key}.pdf`,
    data: { title: key, date: '2026-12-01', recipient: 'Example Customer', body: 'Hello.' },
  },
  deliveries: [{ destination: contract }],
});

export class Trial {
  /** By kind, the faults that really struck. */
  struck = {};
  requests = 0;
  #arrivals = 0;
  #rowsArrived = 0;
  #effects = { seen: 0, byFile: new Map() };
  #background = [];

  /** `afterFault` is called, and later waited for, as each process fault strikes. */
  constructor({ plan, sandbox, cluster, gatewayPorts, signal, say, afterFault }) {
    Object.assign(this, { plan, sandbox, cluster, signal, say, afterFault });
    this.gateways = new Gateways(gatewayPorts, signal);
    /** Each intent of the plan, with all that was answered about it. */
    this.intents = plan.intents.map((intent) => ({ ...intent, answers: [], verdicts: [] }));
  }

  async run() {
    const byFile = new Map(this.intents.map((intent) => [`${intent.key}.pdf`, intent]));
    const heal = this.sandbox.onRequest(({ headers }) => {
      const intent = byFile.get(/intent-\d+\.pdf/.exec(headers['content-disposition'])?.[0]);
      return intent && this.#faultFor(intent);
    });
    const rows = this.intents.filter(({ batch }) => batch);
    const singles = this.intents.filter(({ batch }) => !batch);
    await Promise.all([
      pMap(singles, (intent) => this.#send(intent), { concurrency: SENDERS }),
      this.#sendRows(rows),
    ]);
    await this.#waitFor(
      this.intents.filter(({ status }) => status?.state !== 'delivered'),
      AT_REST,
    );
    await Promise.all(this.#background);
    heal();
    this.say('healed');

    const unknown = await this.#waitFor(
      this.intents.filter(({ status }) => status?.state === 'needs-review'),
      AT_REST,
    );
    await pMap(unknown, (intent) => this.#review(intent), { concurrency: PARALLEL_READS });
    await this.#waitFor(unknown, ['delivered', 'duplicated']);
  }

  /** What the destination holds of an intent, by its file's name: a new key would not hide a second copy. */
  effectsOf({ key }) {
    const { byFile } = this.#effects;
    // The list itself, since a copy for each of 100,000 intents would take longer than the run.
    const { all } = this.sandbox.held;
    for (const effect of all.slice(this.#effects.seen))
      byFile.set(effect.filename, [...(byFile.get(effect.filename) ?? []), effect]);
    this.#effects.seen = all.length;
    return byFile.get(`${key}.pdf`) ?? [];
  }

  #count(fault) {
    this.struck[fault] = (this.struck[fault] ?? 0) + 1;
  }

  #inBackground(work) {
    // Its error comes out when the run waits for it.
    work.catch(() => {});
    this.#background.push(work);
  }

  #faultFor(intent) {
    intent.sent = (intent.sent ?? 0) + 1;
    const name = intent.sends[intent.sent - 1] ?? 'ok';
    const after = async () => {
      if (name !== 'ok') this.#count(`network ${name}`);
      if (intent.sent > 1) return sleep(intent.replyMs);
      intent.arrived?.();
      this.#arrivals++;
      if (intent.batch) this.#rowsArrived++;
      const due = this.plan.faults.filter(({ arrival }) => arrival === this.#arrivals);
      for (const fault of due) {
        const fired = () => {
          this.#count(`${fault.role} ${fault.how}`);
          this.say(`${this.#arrivals} arrived: ${fault.how} ${fault.role}`);
          this.#inBackground(this.afterFault(fault));
        };
        this.#inBackground(this.cluster.suffer(fault, fired));
      }
      return sleep(due.length ? STRIKE_MS : intent.replyMs);
    };
    return { ...scriptedFault(name, 1), after };
  }

  async #send(intent) {
    this.signal.throwIfAborted();
    const { key, gateway, habit, afterRows = 0 } = intent;
    while (this.#rowsArrived < afterRows) await sleep(POLL_PAUSE_MS / 4, undefined, { signal: this.signal });
    const request = { key, body: commandOf(intent), sent: () => this.requests++ };
    const submit = async (to) => intent.answers.push(await this.gateways.ask(to, '/v1/deliveries', request));
    const arrived = new Promise((resolve) => {
      intent.arrived = resolve;
    });
    await Promise.all([submit(gateway), habit === 'clicks twice' && submit(gateway + 1)]);
    if (habit === 'loses the answer') await submit(gateway + 1);
    await Promise.race([arrived, sleep(ARRIVAL_PATIENCE_MS, undefined, { ref: false })]);
    if (habit === 'asks again later') this.#inBackground(sleep(LATER_MS).then(() => submit(gateway)));
  }

  /** One batch after another, each uploaded twice. Their statuses are then read from the lists, a page at a time. */
  async #sendRows(rows) {
    for (const [index, row] of rows.entries()) {
      const lead = row.raced && rows[Math.max(0, index - RACE_LEAD)];
      const earlier = lead?.arrived;
      if (lead)
        lead.arrived = () => {
          earlier?.();
          this.#inBackground(
            this.gateways
              .ask(row.gateway, '/v1/deliveries', { key: row.key, body: commandOf(row) })
              .then((answer) => row.answers.push(answer)),
          );
        };
    }
    const batches = [...new Set(rows.map(({ batch }) => batch))];
    let before = 0;
    for (const [gateway, name] of batches.entries()) {
      const own = rows.filter(({ batch }) => batch === name);
      const body = new FormData();
      body.set(
        'file',
        new File(
          [own.map((row) => JSON.stringify({ key: row.key, ...commandOf(row) })).join('\n')],
          'rows.jsonl',
        ),
      );
      for (const [field, value] of Object.entries({ name, express: 'true' })) body.set(field, value);
      // The next is there before the last runs out, so that the lane is never idle.
      while (this.#rowsArrived < before * 0.9) await sleep(POLL_PAUSE_MS, undefined, { signal: this.signal });
      for (const turn of [0, 1]) {
        const { code, body: answer } = await this.gateways.ask(gateway + turn, '/v1/batches', {
          key: name,
          body,
        });
        if (code > 201) throw new Error(`The upload of ${name} was refused: ${answer.detail}`);
      }
      before += own.length;
    }
    for (const name of batches) {
      while (!(await this.gateways.ask(0, `/v1/batches/${name}`)).body.endedAt)
        await sleep(POLL_PAUSE_MS * 3, undefined, { signal: this.signal });
    }
    const byKey = new Map(rows.map((row) => [row.key, row]));
    for (let cursor = '', more = rows.length > 0; more; more = cursor !== '') {
      const { body } = await this.gateways.ask(
        0,
        `/v1/deliveries?limit=100&order=oldest&from=2000-01-01${cursor}`,
      );
      for (const status of body.deliveries)
        if (byKey.has(status.key)) this.#note(byKey.get(status.key), status);
      cursor = body.next ? `&cursor=${body.next}` : '';
    }
  }

  /** Reads statuses until each is in one of the states or is missing. Returns the intents that need review. */
  async #waitFor(intents, states) {
    for (let open = intents; open.length; ) {
      await pMap(open, (intent) => this.#read(intent), { concurrency: PARALLEL_READS });
      open = open.filter(({ status }) => status && !states.includes(status.state));
      if (open.length) await sleep(POLL_PAUSE_MS, undefined, { signal: this.signal });
    }
    return intents.filter(({ status }) => status?.state === 'needs-review');
  }

  async #read(intent) {
    const { code, body } = await this.gateways.ask(intent.gateway, `/v1/operations/${intent.key}`);
    this.#note(intent, code === 200 ? body : undefined);
  }

  #note(intent, status) {
    intent.status = status;
    if (!status) return;
    const [{ state, receipt }] = status.steps;
    intent.verdicts.push({ state, reference: receipt?.reference, held: this.effectsOf(intent) });
  }

  /** As a person would: look at the destination, then attach what is there or have it sent again. */
  async #review(intent) {
    const { workflowId, artifact, steps } = intent.status;
    const [effect] = this.effectsOf(intent);
    const seen = { stepRevision: steps[0].revision, evidence: 'Looked at the destination' };
    const body = effect
      ? {
          ...seen,
          action: 'attach-receipt',
          artifactDigest: artifact.digest,
          reference: effect.reference,
          reason: 'Same file',
        }
      : { ...seen, action: 'authorize-duplicate', residualRisk: 'A second copy' };
    const path = `/v1/deliveries/${workflowId}/actions`;
    const verdict = await this.gateways.ask(intent.gateway, path, { key: `review-${intent.key}`, body });
    if (verdict.code === 200) intent.decision = body.action;
  }
}
