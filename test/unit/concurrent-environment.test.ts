import { setTimeout as sleep } from 'node:timers/promises';

test.concurrent('a concurrent test ends early', async () => {});

test.concurrent('and the one beside it can still load a module', async () => {
  await sleep(50);
  expect(require('../../config/loopback').isLoopback('localhost')).toBe(true);
});
