import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { digestOfBytes } from '../../protocol/identity';
import { freePort } from '../support/ports';
import { runCli } from '../support/processes';
import { collect, eventually } from '../support/waiting';
import { INVOICE, idOf, useWorld } from '../support/world';

const world = useWorld();

const send = (command, ...flags) => world.cli('send', world.file(`${command.key}.json`, command), ...flags);

test.concurrent('send, status, evidence and act take a delivery through a review, with their exit codes', async () => {
  const command = world.command('opaque:lose-reply');
  const workflowId = idOf(command);
  expect(await send(command, '--json')).toMatchObject({ code: 0, json: { status: 'accepted', workflowId } });
  const waited = await send(command, '--wait');
  expect(waited.code).toBe(3);
  expect(await send({ ...command, deadline: '2030-01-01T00:00:00Z' }, '--json')).toMatchObject({
    code: 1,
    json: { status: 'key-conflict' },
  });

  // The command that the status prints works once its blanks are filled in.
  const printed = /z29c (act \S+ attach-receipt .*)/
    .exec(waited.stdout)![1]
    .replace(/'<[A-Z ]+>'/g, 'filled')
    .split(' ');
  expect(await world.cli(...printed, '--json')).toMatchObject({ code: 0, json: { status: 'applied' } });
  expect(await world.cli('act', workflowId, 'cancel', '--key', 'c', '--author', 'me')).toMatchObject({
    code: 1,
    stdout: expect.stringContaining('rejected'),
  });
  const status = await world.cli('status', '--subject', command.subject, '--key', command.key, '--json');
  expect([status.code, status.json.state]).toEqual([0, 'delivered']);
  expect((await world.cli('evidence', workflowId)).stdout).toMatch(
    /claim .*\n.*outcome .*\n.*review .*\n.*attach-receipt by filled/,
  );
  expect(world.effects(workflowId, 'opaque')).toHaveLength(1);
});

test.concurrent('act --from decides each row at the revision that was seen, and is safe to run again', async () => {
  const metadata = { batch: 'month-end' };
  const [moved, ...others] = await Promise.all(
    [1, 2, 3].map(() => world.deliver(world.command('opaque:lose-reply', { metadata }))),
  );
  await eventually(
    async () => (await collect(world.client.list({ ...metadata, state: 'needs-review' }))).length === 3,
  );
  const list = world.file(
    'rows.json',
    (await world.cli('list', '--state', 'needs-review', '--batch', 'month-end', '--json')).stdout,
  );
  await world.act(moved, 'attach-receipt');

  const decide = async (...flags) => {
    const { code, json } = await world.cli(
      'act',
      '--from',
      list,
      'waive',
      '--author',
      'Ana',
      '--json',
      ...flags,
    );
    return [
      code,
      Array.isArray(json)
        ? [moved, ...others].map(({ workflowId }) => json.find((row) => row.workflowId === workflowId).status)
        : json,
    ];
  };
  expect(await decide()).toMatchObject([2, { error: { problems: [{ field: 'residualRisk' }] } }]);
  expect(await decide('--residual-risk', 'Small sums')).toEqual([1, ['rejected', 'applied', 'applied']]);
  expect(await decide('--residual-risk', 'Small sums')).toEqual([
    1,
    ['rejected', 'already-applied', 'already-applied'],
  ]);
  for (const { workflowId } of others) await world.wait(workflowId, 'unresolved');
});

test.concurrent('bad input names each field and its remedy, and records nothing', async () => {
  const document = { template: 'invoice', data: { ...INVOICE, currency: undefined } };
  const command = world.command([{ destination: 'nowhere' }, { destination: 'opaque', params: { a: [] } }], {
    document,
  });
  const { code, json } = await send(command, '--json');
  expect([code, json.error.problems.map(({ field }) => field)]).toEqual([
    2,
    ['document.data.currency', 'deliveries[0].destination', 'deliveries[1].params.a'],
  ]);
  expect(await world.client.status(idOf(command))).toBeUndefined();
  expect(await world.cli('status', idOf(command), '--json')).toMatchObject({
    code: 1,
    json: { error: { type: 'not-found' } },
  });
  expect(await world.cli('send', '--json', '--frobnicate')).toMatchObject({
    code: 2,
    json: { error: { type: 'usage' } },
  });
});

test.concurrent('a recorded key is answered even after its destination has left the config', async () => {
  const command = world.command('opaque');
  await world.deliver(command);
  const config = world.file('empty.yaml', 'store: { type: directory, path: elsewhere }');
  expect(await send(command, '--config', config, '--json')).toMatchObject({
    code: 0,
    json: { status: 'already-accepted' },
  });
});

test.concurrent('an existing PDF is uploaded, and arrives byte for byte', async () => {
  const rendered = await world.cli(
    'render',
    'invoice',
    world.file('data.json', INVOICE),
    '--out',
    'Own invoice.pdf',
  );
  expect(rendered.code).toBe(0);
  const command = world.command('opaque', { document: { file: 'Own invoice.pdf' } });
  expect((await send(command, '--wait')).code).toBe(0);
  const documentDigest = digestOfBytes(readFileSync(join(world.directory, 'Own invoice.pdf')));
  expect(world.effects(idOf(command), 'opaque')).toMatchObject([
    { documentDigest, filename: 'Own invoice.pdf' },
  ]);
  const notPdf = await send(world.command('opaque', { document: { file: world.file('text.pdf', 'Hello') } }));
  expect(notPdf).toMatchObject({ code: 2, stderr: expect.stringContaining('is not a PDF') });
});

test.concurrent('with Temporal away, send says to repeat under the same key', async () => {
  const command = world.command('opaque');
  const env = { ...world.env, TEMPORAL_ADDRESS: `127.0.0.1:${await freePort()}` };
  const { code, json } = await runCli(['send', world.file('away.json', command), '--json'], { env });
  expect([code, json.error]).toMatchObject([4, { type: 'recording-unknown', key: command.key }]);
});

test.concurrent("a destination's words cannot steer the terminal", async () => {
  const command = world.command('opaque');
  world.fault(command, 'opaque', {
    commit: false,
    reply: { status: 422, body: '\u001b[2Jcleared' },
  });
  const { stdout } = await send(command, '--wait');
  expect(stdout).toContain('[2Jcleared');
  expect(stdout).not.toContain('\u001b');
});

test.concurrent("status on a host that cannot open the store says that it shows only Temporal's copy", async () => {
  const { workflowId } = await world.deliver(world.command('keyed'));
  const config = world.file('no-secret.yaml', `store: { type: postgres, url: "\${Z29C_NO_SUCH_SECRET}" }`);
  expect(await world.cli('status', workflowId, '--config', config, '--json')).toMatchObject({
    code: 0,
    json: { state: 'delivered' },
    stderr: expect.stringMatching(/^Warning: only Temporal was asked.*Z29C_NO_SUCH_SECRET/),
  });
  expect((await world.cli('status', workflowId)).stderr).toBe('');
});
