// What a destination says later of what it took: early, late, twice and in any order. And what a forger says.
import { InjectedError } from './faults';
import { MINUTE, SECOND } from './timeline';

const STATUSES = ['accepted', 'deferred', 'delivered', 'bounced'];

export class Reports {
  constructor(world) {
    this.world = world;
  }

  /** A request has left, whether or not it will arrive. Its key can be computed; its secret cannot. */
  released(destination, { key, reportSecret }) {
    const { random } = this.world;
    if (!reportSecret || !random.chance(0.3)) return;
    const unsigned = { secret: random.pick([undefined, '0'.repeat(24)]) };
    this.#post(
      destination,
      { effectKey: key, status: random.pick(['delivered', 'bounced']), reference: 'forged', unsigned },
      random.span(1, MINUTE),
    );
  }

  committed(destination, effect) {
    const { random } = this.world;
    const { reportSecret } = effect.request;
    if (!reportSecret) return;
    for (let count = random.between(0, 3); count > 0; count--) {
      const unsigned = random.chance(0.5) ? { secret: reportSecret } : undefined;
      const report = {
        effectKey: effect.key,
        status: random.pick(STATUSES),
        reference: effect.reference,
        unsigned,
      };
      effect.hasBounced ||= report.status === 'bounced';
      const delayMs = () => random.span(1, random.pick([20, 30 * SECOND, 30 * MINUTE]));
      this.#post(destination, report, delayMs(), effect);
      if (random.chance(0.3)) this.#post(destination, report, delayMs(), effect);
    }
  }

  /** A sender repeats until it is answered, as a mailbox is read again until its cursor has moved. */
  #post(destination, report, afterMs, effect?) {
    const { world } = this;
    const { timeline, random, product, oracle, workflow } = world;
    timeline.after(afterMs, () => {
      const again = () => this.#post(destination, report, 10 * SECOND, effect);
      const worker = random.pick(world.workers.filter(({ running }) => running));
      if (!worker) return again();
      const end = (then) => worker.timeouts.delete(timeOut) && then();
      const timeOut = () => end(again);
      worker.timeouts.add(timeOut);
      // For a row that has had no run, `views` stands for the index.
      const findRun = () =>
        oracle.fallbacks.size ? workflow.runs.length > 0 : Boolean(workflow.run || workflow.views.size);
      let hasRun = findRun();
      const { losses } = oracle;
      const listeners = {
        status: () =>
          worker.io(1, () => {
            hasRun = findRun();
            return hasRun ? { steps: [...workflow.views.values()] } : undefined;
          }),
        refresh: () => worker.io(1, () => workflow.refresh()),
        reopen: () =>
          worker.io(1, () => {
            world.mark('fallback: run started for an express row');
            workflow.refresh();
          }),
        index: async () => world.lane?.index(),
      };
      if (effect && effect.request.givenUpAt === undefined) world.mark('report: before the reply');
      const view = workflow.views.get(destination.name);
      if (effect && ['outcome-unknown', 'waived'].includes(view?.state))
        world.mark(`report: while ${view.state}`);
      product
        .takeReport(
          product.createIntake(worker.dependencies, destination.name, listeners),
          destination.name,
          report,
        )
        .then(
          (taken) =>
            end(() => {
              world.mark(`report: ${effect ? taken : 'forged'}`);
              if (effect && losses === oracle.losses)
                oracle.reportAnswered(destination, report, { taken, hasRun });
            }),
          (error) => {
            const { wasUnmounted, hasLostWrites } = world.store;
            if (!(error instanceof InjectedError) && !wasUnmounted && !hasLostWrites && !oracle.erased)
              oracle.fail('unexpected error', error.stack);
            end(again);
          },
        );
    });
  }
}
