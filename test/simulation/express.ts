// Stands in for a batch's chunk in the express lane: the row has a first pass, and a run only if that leaves it open.
import { MINUTE, SECOND } from './timeline';
import { isOpen } from './workflow';

export class ExpressLane {
  constructor(world) {
    this.world = world;
    this.command = world.workflow.command;
  }

  get row() {
    return { workflowId: this.world.workflowId, digest: this.world.product.digestOf(this.command) };
  }

  start() {
    const { random, timeline, workflow } = this.world;
    if (random.chance(0.4)) {
      const raceWith = random.pick([this.command, this.command, this.world.rivalOf(this.command)]);
      timeline.after(random.between(0, 80), () => {
        if (workflow.run || workflow.views.size) return;
        this.world.mark("express: raced by a plain client's start");
        workflow.command = raceWith;
        workflow.start();
      });
    }
    this.#pass(0);
  }

  /** Like any activity, it is tried again while an execution that Temporal gave up on keeps running. */
  #pass(failures) {
    const { random, timeline, workers } = this.world;
    const again = (ms = Math.min(MINUTE, 2 ** failures * SECOND)) =>
      timeline.after(ms, () => this.#pass(failures + 1));
    const worker = random.pick(workers.filter(({ running }) => running));
    if (!worker) return again();
    const end = (then) => worker.timeouts.delete(timeOut) && then();
    const timeOut = () => end(() => again(1));
    worker.timeouts.add(timeOut);
    this.world.execute(worker, 'firstPass', { command: this.command, startedAt: timeline.now }).then(
      (result) => end(() => this.#finish(result)),
      () => end(again),
    );
  }

  /** Shows what the store holds, while no run does. */
  async index() {
    const { product, store, workflow, workflowId, workers, timeline } = this.world;
    const sources = { store: store.direct, destinations: { get: async (name) => workers[0].config[name] } };
    const loaded = await product.loadDelivery(sources, workflowId, timeline.now);
    if (!workflow.runs.length && workflow.views.size)
      for (const view of loaded?.snapshot?.steps ?? []) workflow.publish(view);
  }

  #finish({ status, snapshot }) {
    const { workflow, operators } = this.world;
    if (workflow.run || status === 'erased') return;
    if (status === 'refused') workflow.command = this.world.rivalOf(this.command);
    if (status === 'refused' || snapshot.steps.some(isOpen)) {
      this.world.mark('express: given a run');
      return workflow.start();
    }
    this.world.mark('express: settled with no run');
    for (const view of snapshot.steps)
      if (!(view.revision < workflow.views.get(view.id)?.revision)) workflow.publish(view);
    // A report that came during the pass has written a later row.
    void this.index();
    operators.noticeClosed();
  }
}
