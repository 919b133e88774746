import { compareAnswers } from './answers';
import { Batch } from './batch';
import { Destination } from './destination';
import { ExpressLane } from './express';
import { Faults, InjectedError } from './faults';
import { Operators } from './operators';
import { Oracle } from './oracle';
import { Random } from './random';
import { Reports } from './reports';
import { Restores } from './restore';
import { Reviewers } from './reviewers';
import { SimulatedStore } from './store';
import { MINUTE, SECOND, Timeline } from './timeline';
import { HEARTBEAT_TIMEOUT_MS, Worker } from './worker';
import { Workflow } from './workflow';

/** Many times what the longest sound run takes. */
const MAX_EVENTS = 50_000;
const KEY_WINDOW_MS = 30 * 24 * 60 * MINUTE;
const EXPRESS_SHARE = 0.25;
const CHECKPOINT_SHARE = 0.25;
const FALLBACK_SHARE = 0.2;
const STORE_ID = 'simulated';
const STORE_IDENTITY = Buffer.from(JSON.stringify({ v: 1, id: STORE_ID }));
const STEP_IDS = ['a', 'b', 'c'];
const LOSS_NOTICED =
  /lost its latest writes|store was restored|lost journal entries|does not hold this delivery|store was away|deleted while it was being written/;
const silent = { info() {}, warn() {} };

function chooseSteps(random) {
  if (!random.chance(FALLBACK_SHARE)) {
    const ids = STEP_IDS.slice(0, random.pick([1, 1, 1, 1, 1, 1, 1, 2, 2, 3]));
    return ids.map((id, index) => ({ id, after: ids.slice(0, index).filter(() => random.chance(0.6)) }));
  }
  const fallback = (fallbackFor) => ({ fallbackFor, fallbackWithin: random.pick(['7d', '7d', '1m']) });
  const third = random.pick([undefined, undefined, fallback('b'), { after: ['a'] }, {}]);
  return [{ id: 'a' }, { id: 'b', ...fallback('a') }, ...(third ? [{ id: 'c', ...third }] : [])];
}

function commandFor({ random, timeline }) {
  const deadline = random.chance(0.1) ? timeline.now + random.span(20, 5 * MINUTE) : undefined;
  const notBefore = random.chance(0.1) ? timeline.now + random.span(20, 5 * MINUTE) : undefined;
  return {
    subject: 'acme',
    key: 'invoice-1',
    document: { template: 'letter', data: { text: 'first' } },
    deliveries: chooseSteps(random).map((step) => ({
      destination: step.id,
      after: [],
      params: { text: 'first' },
      ...step,
    })),
    deadline: deadline && new Date(deadline).toISOString(),
    notBefore: notBefore && !(deadline <= notBefore) ? new Date(notBefore).toISOString() : undefined,
    approval: random.chance(0.08) || undefined,
    metadata: random.chance(0.3) ? { batch: 'run' } : undefined,
  };
}

/** One intent, from its start until everything has healed and come to rest. */
export class World {
  timeline = new Timeline();
  /** Those that take tasks. One that was replaced still finishes what it has. */
  workers = [];
  everyWorker = [];
  executing = 0;
  #ids = 0;

  /** `marks` counts what happened; `print`, if given, gets a line for each event of note. */
  constructor(product, seed, marks, print) {
    this.product = product;
    this.marks = marks;
    this.trace =
      print && ((line) => print(`${(this.timeline.elapsed / SECOND).toFixed(3).padStart(9)}  ${line}`));
    this.random = new Random(seed);
    this.skewMs = this.random.pick([0, 0, 3 * SECOND, 25 * SECOND]);
    const command = commandFor(this);
    this.workflowId = product.workflowIdOf(command.subject, command.key);
    if (this.random.chance(CHECKPOINT_SHARE)) this.restores = new Restores(this);
    this.faults = new Faults(this);
    this.oracle = new Oracle(this, command);
    this.store = new SimulatedStore(this);
    this.store.files.set(product.IDENTITY_KEY, STORE_IDENTITY);
    this.destinations = new Map(
      command.deliveries.map(({ id }) => [id, new Destination(this, id, this.oracle.fallbacks.has(id))]),
    );
    this.workflow = new Workflow(this, command);
    this.reviewers = new Reviewers(this);
    this.operators = new Operators(this);
    this.reports = new Reports(this);
    this.batch = new Batch(this);
    this.workers.push(this.#startWorker(), this.#startWorker());
  }

  /** Returns the violations. */
  async run() {
    if (this.random.chance(EXPRESS_SHARE)) this.lane = new ExpressLane(this);
    (this.lane ?? this.workflow).start();
    let cameToRest = await this.timeline.run(MAX_EVENTS);
    if (cameToRest && this.oracle.hasUnheardWithdrawal && !this.oracle.erased) {
      this.mark('withdrawal landed after its rejection, and resumed');
      this.workflow.refresh();
      cameToRest = await this.timeline.run(MAX_EVENTS);
    }
    this.oracle.finished(cameToRest);
    const { erased, violations, isMemoOwed } = this.oracle;
    if (!erased && !violations.length) await compareAnswers(this, isMemoOwed && !this.store.hasLostWrites);
    for (const { effects } of this.destinations.values()) this.marks.effects += effects.length;
    return this.oracle.violations;
  }

  nextId() {
    return ++this.#ids;
  }

  mark(name) {
    this.marks[name] = (this.marks[name] ?? 0) + 1;
    this.trace?.(`[${name}]`);
  }

  /** The other of the two commands that claim this key. */
  rivalOf(command) {
    const text = command.document.data.text === 'first' ? 'second' : 'first';
    return {
      ...command,
      document: { ...command.document, data: { text } },
      deliveries: command.deliveries.map((delivery) => ({ ...delivery, params: { text } })),
    };
  }

  replace(worker, afterMs) {
    this.timeline.after(afterMs, () => {
      const slot = this.workers.indexOf(worker);
      if (slot >= 0) this.workers[slot] = this.#startWorker();
    });
  }

  /** Runs one of the product's activities on a worker, and shows the oracle what it returns. */
  async execute(worker, activity, input) {
    const { product, workflowId, oracle } = this;
    const deps = worker.dependencies;
    const { losses } = oracle;
    this.marks.executions++;
    this.executing++;
    this.trace?.(
      `${worker.name} starts ${activity} ${input?.stepId ?? input?.actions?.map(({ action }) => action.action) ?? ''}`,
    );
    try {
      if (activity === 'erase') return await product.eraseDelivery(deps, workflowId);
      const result = await product[activity](deps, workflowId, input);
      const views =
        result.snapshot?.steps ??
        (result.reports ?? [result, ...(result.others ?? [])]).map(({ view }) => view);
      this.trace?.(
        `${worker.name} ends ${activity}: ${views.map(({ id, state }) => `${id} ${state}`).join(', ')}`,
      );
      const spansLoss = losses < oracle.losses;
      if ((activity === 'prepare' || activity === 'firstPass') && !spansLoss)
        oracle.prepared(input.command, result);
      for (const [index, verdict] of result.verdicts?.entries() ?? [])
        oracle.answered(input.actions[index], verdict);
      for (const view of views) oracle.reported(view, spansLoss);
      // The answer has yet to reach Temporal, and no heartbeat goes meanwhile.
      const endedAt = this.timeline.now;
      await worker.io(1, () => {});
      if (this.timeline.now - endedAt > HEARTBEAT_TIMEOUT_MS)
        throw new InjectedError('the answer came too late');
      return result;
    } catch (error) {
      this.trace?.(`${worker.name} fails ${activity}: ${error.message}`);
      const metMountPoint =
        this.store.wasUnmounted && /empty or not mounted|store was away/.test(error.message);
      if (metMountPoint) this.mark('missing volume noticed');
      const metLoss = this.store.hasLostWrites && LOSS_NOTICED.test(error.message);
      if (metLoss) this.mark('restore: noticed');
      if (!(error instanceof InjectedError) && !oracle.erased && !metMountPoint && !metLoss)
        oracle.fail('unexpected error', error.stack);
      throw error;
    } finally {
      this.executing--;
    }
  }

  #startWorker() {
    const worker = new Worker(this, `worker-${this.everyWorker.length + 1}`);
    const config = {};
    worker.config = config;
    for (const [name, destination] of this.destinations) config[name] = destination.configuredFor(worker);
    worker.dependencies = {
      store: this.store.reachedBy(worker),
      storeId: STORE_ID,
      clock: worker.clock,
      destinations: { get: async (name) => config[name] },
      documents: {
        inspect: async () => ({ problems: [], warnings: [] }),
        render: () => worker.io(1, () => this.#render()),
        message: async () => ({ status: 'stopped', isMissing: true }),
      },
      runs: {
        keyWindowMs: async () => KEY_WINDOW_MS,
        status: () => worker.io(1, () => ({ state: this.workflow.run ? 'delivering' : 'delivered' })),
        list: async function* () {},
        refresh: () => worker.io(1, () => this.#announce()),
        // Temporal forgets the key, and the sender repeats the command.
        deleteRuns: () => worker.io(1, () => this.workflow.start()),
      },
      log: silent,
      newAttemptId: () => `attempt-${this.nextId()}`,
    };
    const registry = this.restores?.registry((weight, operate) => worker.io(weight, operate));
    if (registry)
      worker.dependencies.checkpoints = new this.product.Checkpoints(
        worker.dependencies.store,
        registry,
        worker.clock,
        () => {},
      );
    this.everyWorker.push(worker);
    return worker;
  }

  #announce() {
    this.mark('late news announced');
    this.workflow.refresh();
  }

  /** No two renders agree, as if the template were edited all the time. */
  #render() {
    const fault = this.faults.strike('render');
    if (fault === 'render stops') return { status: 'stopped', cause: 'render-limit', message: fault };
    if (!fault)
      return {
        status: 'rendered',
        bytes: Buffer.from(`pdf ${this.nextId()}`),
        templateDigest: '',
        renderer: '',
      };
    for (const destination of this.destinations.values()) this.oracle.refused(destination);
    return { status: 'invalid-data', problems: [{ field: 'document.data', message: fault }] };
  }
}
