import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { stringify } from 'yaml';
import { systemClock } from '../../protocol/clock';
import { effectKeyOf, workflowIdOf } from '../../protocol/identity';
import { StepJournals } from '../../store/journal';
import { useWebhook } from '../support/batches';
import { EVENT_SECRET, signed } from '../support/events';
import { rowsOf } from '../support/exports';
import { useGateway } from '../support/gateway';
import { eventually, gate } from '../support/waiting';
import { idOf, LETTER, statesOf, worldTest } from '../support/world';

const webhook = useWebhook();
const { world, gateway } = useGateway((config) => {
  const { destinations } = config;
  destinations.mail = { ...destinations.opaque, timeout: '3m', events: { secret: EVENT_SECRET } };
  destinations.post = { ...destinations.opaque, timeout: '3m' };
  config.notifications = webhook.settings();
});

const POST = { destination: 'post', fallbackFor: 'mail' };
const bounce = async (workflowId) =>
  (
    await gateway.call(
      'POST /v1/events/mail',
      signed({ effectKey: effectKeyOf(workflowId, 'mail', 1), status: 'bounced' }),
    )
  ).json.status;
const wentByPost = async (workflowId) => {
  await eventually(() => world.client.status(workflowId));
  return world.wait(workflowId, ({ state, steps }) => state === 'delivered' && steps[1].receipt);
};
const copies = (workflowId) => ['mail', 'post'].map((step) => world.effects(workflowId, step).length);
const heard = (workflowId) => webhook.about(workflowId).map(({ type, data }) => `${type} ${data.state}`);
const readTable = (name) => rowsOf(readFileSync(join(world.directory, name)));

test.concurrent('a refusal releases the fallback in the same run, which never reads as failed', async () => {
  const command = world.command(['mail:422', POST, { destination: 'keyed', after: ['mail'] }, 'lookup']);
  const reply = gate();
  world.fault(command, 'post', { after: reply.pass });
  const sending = world.cli('send', world.file('refused.json', command), '--wait');
  await reply.reached;
  expect(world.effects(idOf(command), 'keyed')).toEqual([]);
  reply.open();
  const { code, stdout } = await sending;
  expect([code, stdout]).toEqual([0, expect.stringContaining('It went by post, because mail failed.')]);
  expect([...copies(idOf(command)), world.effects(idOf(command), 'keyed').length]).toEqual([0, 1, 1]);
  expect((await webhook.heard(idOf(command), 'delivery.settled')).data.steps[1]).toMatchObject({
    fallbackFor: 'mail',
    fallbackCause: 'failed',
  });
  expect(heard(idOf(command))).toEqual(['delivery.settled delivered']);
});

test.concurrent('a late bounce opens a closed delivery again, and needs nobody', async () => {
  const command = world.command(['mail', POST]);
  const settled = await world.deliver(command);
  const { workflowId } = settled;
  expect([settled.state, statesOf(settled)]).toEqual(['delivered', { mail: 'delivered', post: 'standby' }]);
  await world.closed(workflowId);
  expect((await world.cli('status', workflowId)).stdout).toMatch(
    /post: standby.*\n +It goes only if mail bounces by 20/,
  );

  const reply = gate();
  world.fault(command, 'post', { after: reply.pass });
  await bounce(workflowId);
  await reply.reached;
  reply.open();
  await wentByPost(workflowId);
  await world.closed(workflowId);
  expect(copies(workflowId)).toEqual([1, 1]);
  await eventually(() => heard(workflowId).length === 3);
  expect(heard(workflowId).sort()).toEqual([
    'delivery.bounced delivering',
    'delivery.settled delivered',
    'delivery.settled delivered',
  ]);
  const { json } = await gateway.call(`GET /v1/deliveries/${workflowId}`);
  expect([json.state, json.attention]).toEqual(['delivered', undefined]);

  await world.cli('export', '--subject', world.subject, '--out', 'late.csv');
  expect(readTable('late.csv').filter(({ key }) => key === command.key)).toMatchObject([
    { step: 'mail', outcome: 'Bounced', overall: 'Delivered', fallbackFor: '' },
    {
      step: 'post',
      fallbackFor: 'mail',
      fallbackCause: 'bounced',
      details: 'It arrived. It is the fallback, used because mail bounced.',
    },
  ]);
});

test.concurrent.each(['closed', 'forgotten'])(
  'a bounce whose taker died is acted on when it is repeated, for a %s run',
  async (run) => {
    const { workflowId } = await world.deliver(world.command(['mail', POST]));
    await world.closed(workflowId);
    if (run === 'forgotten') await world.client.deleteRuns(workflowId);
    const { send } = await new StepJournals(world.store, workflowId, 'mail').refresh();
    await send.append(
      { type: 'report', generation: 1, report: { status: 'bounced' } },
      { clock: systemClock, attemptId: 'dead', onAppend() {}, onWriteError() {} },
    );
    expect(await Promise.all([bounce(workflowId), bounce(workflowId)])).toEqual([
      'already-recorded',
      'already-recorded',
    ]);
    await wentByPost(workflowId);
    expect(copies(workflowId)).toEqual([1, 1]);
  },
);

test.concurrent("an express sheet's rows get a run only for a late bounce, and are not sent again", async () => {
  const spec = stringify({
    subject: world.subject,
    key: 'letter-{row}',
    document: { template: 'letter', data: LETTER },
    deliveries: [
      { destination: 'mail', params: { fault: '{fault?}' } },
      { ...POST, fallbackWithin: '3d' },
    ],
  });
  const files = [
    world.file('rows.csv', 'row,fault\n1,\n2,422\n3,\n'),
    '--spec',
    world.file('rows.yaml', spec),
  ];
  const [quiet, refused, late] = [1, 2, 3].map((row) => workflowIdOf(world.subject, `letter-${row}`));
  const { code, json } = await world.cli('batch', ...files, '--express', '--wait', '--json');
  expect([code, json.counts]).toMatchObject([0, { delivered: 3 }]);
  for (const workflowId of [quiet, refused, late])
    expect(await world.client.status(workflowId)).toBeUndefined();

  await bounce(late);
  await wentByPost(late);
  await world.cli('batches', 'show', 'rows.csv', '--subject', world.subject, '--report', 'report.csv');
  expect(readTable('report.csv').map(({ outcome, note }) => [outcome, /It went.*/.exec(note)?.[0]])).toEqual([
    ['Delivered', undefined],
    ['Delivered', 'It went by post, because mail failed.'],
    ['Delivered', 'It went by post, because mail bounced.'],
  ]);
  expect((await world.cli('batch', ...files, '--retry-failed', '--wait')).code).toBe(0);
  expect([quiet, refused, late].map(copies)).toEqual([
    [1, 0],
    [0, 1],
    [1, 1],
  ]);
});

test.concurrent("a bounce during an express row's pass starts no run that would take another send for lost", async () => {
  const command = world.command(['mail', POST, { id: 'slow', destination: 'post' }]);
  const [workflowId, reply] = [idOf(command), gate()];
  world.fault(command, 'slow', { after: reply.pass });
  const sending = world.cli('batch', world.file('slow.jsonl', command), '--express', '--wait');
  await reply.reached;
  await eventually(async () => (await world.journal(workflowId, 'mail')).length === 2);
  await bounce(workflowId);
  expect(await world.client.status(workflowId)).toBeUndefined();
  reply.open();
  await Promise.all([sending, wentByPost(workflowId)]);
  expect([copies(workflowId), (await world.journal(workflowId, 'slow')).map(({ type }) => type)]).toEqual([
    [1, 1],
    ['claim', 'outcome'],
  ]);
});

worldTest(
  'a worker that is killed once a fallback has arrived causes no copy, by that way or the next',
  async (own) => {
    const commands = ['keyed', 'lookup', 'opaque'].map((destination) =>
      own.command([
        { id: 'first', destination: 'opaque', params: { fault: '422' } },
        { id: 'second', destination, fallbackFor: 'first' },
        { id: 'third', destination: 'keyed', fallbackFor: 'second' },
      ]),
    );
    const reply = gate();
    for (const command of commands) own.fault(command, 'second', { after: reply.pass });
    const victim = await own.spawnWorker();
    const ids = await Promise.all(commands.map(own.submit));
    await eventually(() => ids.every((id) => own.effects(id, 'second').length === 1));
    expect((await victim.kill()).signal).toBe('SIGKILL');
    reply.open();

    await own.startWorker();
    const statuses = await Promise.all(ids.map((id) => own.wait(id)));
    expect(statuses.map(({ state, steps }) => [state, steps[1].receipt?.via, steps[2].state])).toEqual([
      ['delivered', 'replay', 'standby'],
      ['delivered', 'lookup', 'standby'],
      ['needs-review', undefined, 'standby'],
    ]);
    for (const id of ids)
      expect(['first', 'second', 'third'].map((step) => own.effects(id, step).length)).toEqual([0, 1, 0]);
  },
);
