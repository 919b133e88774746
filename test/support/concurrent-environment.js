// From the end of one test until the start of the next, jest refuses to load a module, even though concurrent tests
// still run. They may need one: an adapter, the index and undici's parser are all loaded on first use.
// So a test that no other will follow does not end before those beside it.
const { EventEmitter, once } = require('node:events');
const { TestEnvironment } = require('jest-environment-node');

module.exports = class extends TestEnvironment {
  /** How many tests of the concurrent group are sure to start yet. */
  queued = 0;
  running = new Set();
  events = new EventEmitter();

  async handleTestEvent({ name, test, tests }, { testNamePattern, hasFocusedTests }) {
    if (name === 'concurrent_tests_start') {
      this.queued = testNamePattern || hasFocusedTests ? 0 : tests.filter(({ mode }) => !mode).length;
    } else if (name === 'test_fn_start') {
      this.queued--;
      this.running.add(test);
    } else if (
      ['test_fn_success', 'test_fn_failure', 'test_done'].includes(name) &&
      this.running.delete(test)
    ) {
      // A test whose `beforeAll` failed has no other end than `test_done`.
      if (!this.running.size) this.events.emit('idle');
      else if (this.queued <= 0) await once(this.events, 'idle');
    }
  }
};
