import { MINUTE, SECOND } from './timeline';

export const HEARTBEAT_TIMEOUT_MS = 10 * SECOND;
/** Longer than any dedupe window of the simulation. */
const MAX_FREEZE_MS = 20 * MINUTE;

/** One life of a worker process. It keeps the config that it started with. */
export class Worker {
  alive = true;
  frozenUntil = 0;
  /** How Temporal gives up on each activity that this worker has under way. */
  timeouts = new Set();

  constructor(world, name) {
    this.world = world;
    this.name = name;
    this.stepClock();
    this.clock = { now: () => world.timeline.now + this.aheadMs, after: (ms, fire) => this.after(ms, fire) };
  }

  get running() {
    return this.alive && this.frozenUntil <= this.world.timeline.now;
  }

  /** Clocks differ by no more than the contracts state, and often by exactly that. */
  stepClock() {
    const { random, skewMs } = this.world;
    this.aheadMs = random.pick([0, skewMs, random.between(0, skewMs)]);
  }

  /** A timer of this process: a crash drops it, and a freeze holds it, to fire in any order on waking. */
  after(ms, fire) {
    const { timeline, random } = this.world;
    const due = () => {
      if (this.running) fire();
      else if (this.alive)
        cancel = timeline.after(this.frozenUntil - timeline.now + random.between(0, 3), due);
    };
    let cancel = timeline.after(ms, due);
    return () => cancel();
  }

  /** Something that an activity awaits. `operate` takes effect at once; its result arrives a moment later. */
  io(weight, operate) {
    const { random, faults } = this.world;
    return new Promise((resolve, reject) => {
      const fault = this.running ? faults.strike('process', weight) : undefined;
      const early = fault && random.chance(0.5);
      const start = () => {
        let settle;
        try {
          const value = operate();
          settle = () => resolve(value);
        } catch (error) {
          settle = () => reject(error);
        }
        this.after(random.between(1, 4) + (fault && !early ? this.#suffer(fault) : 0), settle);
      };
      const delayMs = early ? this.#suffer(fault) : 0;
      if (this.running && !delayMs) start();
      else this.after(delayMs, start);
    });
  }

  crash() {
    this.alive = false;
    this.world.trace?.(`${this.name} dies`);
    this.#missHeartbeats(HEARTBEAT_TIMEOUT_MS);
    this.world.replace(this, this.world.random.span(SECOND, 5 * MINUTE));
  }

  /** Returns for how long the fault holds up this one operation. */
  #suffer(fault) {
    const { random, timeline, operators } = this.world;
    switch (fault) {
      case 'crash':
        this.crash();
        return 0;
      case 'freeze': {
        const ms = random.span(2 * SECOND, MAX_FREEZE_MS);
        this.frozenUntil = timeline.now + ms;
        this.world.trace?.(`${this.name} freezes for ${ms} ms`);
        if (ms > HEARTBEAT_TIMEOUT_MS) this.#missHeartbeats(HEARTBEAT_TIMEOUT_MS);
        return 0;
      }
      case 'stall':
        if (random.chance(0.7)) this.#missHeartbeats(random.span(1, HEARTBEAT_TIMEOUT_MS));
        return random.span(SECOND, MAX_FREEZE_MS);
      case 'second execution':
        this.#missHeartbeats(0);
        return random.span(1, 2 * SECOND);
      case 'volume away':
        this.world.store.unmount(random.span(1, MINUTE));
        return random.chance(0.3) ? random.span(1, MINUTE) : 0;
      case 'clock step':
        this.stepClock();
        return 0;
      default:
        operators.cause(fault);
        return random.chance(0.5) ? random.span(1, MINUTE) : 0;
    }
  }

  #missHeartbeats(ms) {
    for (const timeOut of this.timeouts) this.world.timeline.after(ms, timeOut);
  }
}
