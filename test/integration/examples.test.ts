import { dirname, join } from 'node:path';
import { ROOT, startProcess } from '../support/processes';
import { eventually } from '../support/waiting';
import { idOf, useWorld } from '../support/world';

const world = useWorld();

const run = (program, name, ...args) => {
  const env = { ...world.env, PATH: `${dirname(process.env.TEST_TEMPORAL_CLI!)}:${process.env.PATH}` };
  return startProcess(program, [join(ROOT, 'examples', name), ...args], { env }).ended;
};

test.concurrent.each(['service.mjs', 'plain-client.mjs'])('%s, run twice, delivers once', async (name) => {
  const key = `Łódź "${name}"`;
  const workflowId = idOf({ subject: world.subject, key });
  for (const _ of [1, 2]) {
    const { code, stdout } = await run(process.execPath, name, world.subject, key, 'opaque');
    const [effect, ...more] = world.effects(workflowId, 'opaque');
    expect([code, stdout, more]).toEqual([
      0,
      expect.stringContaining(`${workflowId} delivered ${effect.reference}`),
      [],
    ]);
  }
});

test.concurrent('reviewer.sh finds, reads and resolves a review with the Temporal CLI alone', async () => {
  const { workflowId } = await world.deliver(world.command('opaque:lose-reply'));
  await eventually(async () => (await run('bash', 'reviewer.sh')).stdout.includes(workflowId));
  const [{ steps, artifact }] = JSON.parse((await run('bash', 'reviewer.sh', workflowId)).stdout).queryResult;
  const [{ reference }] = world.sandbox.effects(steps[0].effectKey);
  const { stdout } = await run(
    'bash',
    'reviewer.sh',
    workflowId,
    'opaque',
    `${steps[0].revision}`,
    artifact.digest,
    reference,
    'A "quoted" name',
  );
  expect(stdout).toContain('"applied"');
  expect((await world.wait(workflowId, 'delivered')).steps[0].receipt).toMatchObject({
    reference,
    author: 'A "quoted" name',
  });
});
