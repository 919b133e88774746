import { execFileSync } from 'node:child_process';
import { cpSync, existsSync, mkdtempSync, readdirSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { startSandbox } from '../../apps/testkit';
import { ROOT, startProcess } from '../support/processes';
import { eventually } from '../support/waiting';
import { LETTER } from '../support/world';

const isRunningIn = (directory) => execFileSync('ps', ['-Aww', '-o', 'args']).includes(directory);

test.concurrent('two sandboxes keep one key apart, lose only the reply that was named, and leave nothing', async () => {
  const templates = mkdtempSync(join(process.env.TEST_SCRATCH!, 'templates-'));
  cpSync(join(ROOT, 'documents', 'templates', 'letter'), join(templates, 'notice'), { recursive: true });
  const options = {
    templates: relative('.', templates),
    destinations: { a: 'opaque', b: 'opaque' },
  } as const;
  const both = await Promise.all([startSandbox(options), startSandbox(options)]);
  const directories = both.map(({ env }) => dirname(env.Z29C_CONFIG));
  try {
    both[0].loseNextReply('b');
    expect(() => both[0].loseNextReply('c')).toThrow('has no "c"');
    const states: string[][] = [];
    for (const { client, effects } of both) {
      const deliveries = [{ destination: 'a' }, { destination: 'b', after: ['a'] }];
      const document = { template: 'notice', data: LETTER };
      const result: any = await client.submit({ subject: 'acme', key: 'k', document, deliveries });
      states.push((await client.wait(result.workflowId)).steps.map(({ state }) => state));
      expect([result.status, effects().map(({ destination }) => destination)]).toEqual([
        'accepted',
        ['a', 'b'],
      ]);
    }
    expect(states).toEqual([
      ['delivered', 'outcome-unknown'],
      ['delivered', 'delivered'],
    ]);
    expect(directories.map(isRunningIn)).toEqual([true, true]);
  } finally {
    await Promise.all([...both, ...both].map(({ stop }) => stop()));
  }
  expect(directories.filter((directory) => existsSync(directory) || isRunningIn(directory))).toEqual([]);
});

test.concurrent('a sandbox that cannot start says why, and one whose test is killed goes with it', async () => {
  const temporary = mkdtempSync(join(process.env.TEST_SCRATCH!, 'tmp-'));
  const program = `
    const { startSandbox } = require('z29c/testing');
    startSandbox({ config: { render: { timeout: 'soon' } } })
      .catch((error) => console.log(error.message))
      .then(() => startSandbox())
      .then(() => console.log('READY'));`;
  const env = { ...process.env, TMPDIR: temporary };
  const test = startProcess(process.execPath, ['-e', program], { cwd: ROOT, env });
  await test.prints('READY');
  expect(test.output.stdout).toMatch(/did not start.*render\.timeout/s);
  expect([readdirSync(temporary).length, isRunningIn(temporary)]).toEqual([1, true]);
  await test.kill();
  await eventually(() => !readdirSync(temporary).length && !isRunningIn(temporary));
});
