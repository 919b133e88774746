export const SECOND = 1000;
export const MINUTE = 60 * SECOND;

const START = Date.UTC(2030, 0, 1);
const settled = Promise.resolve();

/** True time, which jumps from one event to the next. */
export class Timeline {
  now = START;
  /** Latest first. It holds a few dozen at most. */
  #events = [];

  get elapsed() {
    return this.now - START;
  }

  /** Returns how to call the event off. */
  after(ms, fire) {
    const event = { at: this.now + ms, fire };
    const events = this.#events;
    let index = events.length;
    for (; index > 0 && events[index - 1].at <= event.at; index--) events[index] = events[index - 1];
    events[index] = event;
    return () => {
      event.fire = undefined;
    };
  }

  /** Resolves to true when nothing is left to happen, and to false when `limit` events were not enough. */
  run(limit) {
    return new Promise((resolve, reject) => {
      let left = limit;
      const step = () => {
        let event = this.#events.pop();
        while (event && !event.fire) event = this.#events.pop();
        if (!event || !left--) return resolve(!event);
        this.now = event.at;
        try {
          event.fire();
        } catch (error) {
          return reject(error);
        }
        settled.then(queueStep);
      };
      // A tick queued by a promise job runs once all promise jobs have, so the code under test is at rest.
      const queueStep = () => process.nextTick(step);
      settled.then(queueStep);
    });
  }
}
