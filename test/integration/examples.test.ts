import { readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import identities from '../../examples/identities.json';
import { effectKeyOf } from '../../protocol/identity';
import { workflowIdOf } from '../../workflows/start-delivery';
import { TOKENS, useGateway } from '../support/gateway';
import { ROOT, startProcess } from '../support/processes';
import { eventually } from '../support/waiting';
import { idOf } from '../support/world';

const { world, gateway } = useGateway();

const run = (program, name, ...args) => {
  const env = {
    ...world.env,
    Z29C_URL: gateway.url,
    Z29C_TOKEN: TOKENS.sender,
    PATH: `${dirname(process.env.TEST_TEMPORAL_CLI!)}:${process.env.PATH}`,
  };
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

test.concurrent('service.mjs, which has the config, does not spend its key on a mistake', async () => {
  const send = (destination) => run(process.execPath, 'service.mjs', world.subject, 'mistaken', destination);
  expect((await send('opaq')).stderr).toMatch(/InvalidInputError.*deliveries\[0\]\.destination/s);
  expect((await send('opaque')).stdout).toMatch(/^accepted \S+ delivered/);
});

test.concurrent("a service's own workflow bundles z29c/workflow, and delivers", async () => {
  const workflowId = idOf({ subject: world.subject, key: 'Müller-2' });
  const { stdout } = await run(process.execPath, 'workflow/run.mjs', world.subject, 'Müller-2', 'opaque');
  expect(stdout).toContain(JSON.stringify({ workflowId, alreadyStarted: false, state: 'delivered' }));
  expect(world.effects(workflowId, 'opaque')).toHaveLength(1);
});

test.concurrent('send.py, run twice, delivers once', async () => {
  const workflowId = idOf({ subject: world.subject, key: 'Łódź-1' });
  for (const status of ['accepted', 'already-accepted'])
    expect((await run('python3', 'send.py', 'Łódź-1', 'opaque')).stdout).toBe(`${status} ${workflowId}\n`);
  await world.wait(workflowId, 'delivered');
  expect(world.effects(workflowId, 'opaque')).toHaveLength(1);
  expect(await run('python3', 'send.py', 'other', 'nowhere')).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('destination'),
  });
});

test.concurrent('the identity vectors hold in the library, in a workflow and in Python', async () => {
  const script = `import json, send\nfor v in json.load(open('identities.json')): print(send.workflow_id(v['subject'], v['key']))`;
  const { stdout } = await startProcess('python3', ['-B', '-c', script], { cwd: join(ROOT, 'examples') })
    .ended;
  const expected = identities.map(({ workflowId }) => workflowId);
  expect(stdout.trim().split('\n')).toEqual(expected);
  expect(identities.map(idOf)).toEqual(expected);
  expect(identities.map(({ subject, key }) => workflowIdOf(subject, key))).toEqual(expected);
  expect(identities.map(({ workflowId, step }) => effectKeyOf(workflowId, step, 1))).toEqual(
    identities.map(({ effectKey }) => effectKey),
  );
});

test.concurrent.each(['shopify', 'stripe', 'quickbooks', 'xero'])(
  'the export of %s is delivered',
  async (name) => {
    const path = join(ROOT, 'examples/exports', name);
    const spec = readFileSync(`${path}.spec.yaml`, 'utf8').replace(
      'subject: acme',
      `subject: ${world.subject}`,
    );
    expect(
      await world.cli('batch', `${path}.csv`, '--spec', world.file(`${name}.yaml`, spec), '--wait', '--json'),
    ).toMatchObject({ code: 0, json: { new: 2, delivered: 2 } });
  },
);
