// Who holds a token, and so who counts as another person. company-sign-in.test.ts has those who sign in at a provider.
import { randomUUID } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { parse } from 'yaml';
import { Config } from '../../config/config';
import { sheetForm, specFor } from '../support/batches';
import { letterTo, openGateway, type TestGateway, useGateway } from '../support/gateway';
import { eventually } from '../support/waiting';

const { world } = useGateway();

async function withRules<Result>(rules: object[], use: (call: TestGateway['call']) => Promise<Result>) {
  const access = rules.map((rule) => ({ subject: world.subject, roles: ['sender', 'approver'], ...rule }));
  const config = new Config({ ...parse(readFileSync(world.configFile, 'utf8')), access }, world);
  const gateway = await openGateway(world, { config });
  return use(gateway.call).finally(gateway.stop);
}

/** A delivery and a stored batch that wait for approval. The function that it returns tries to approve both. */
async function sendHeld(call: TestGateway['call'], as: string) {
  const name = randomUUID();
  const body = letterTo('opaque', undefined, { approval: true });
  const { workflowId } = (await call('POST /v1/deliveries', { as, key: name, body })).json;
  const spec = readFileSync(specFor(world), 'utf8');
  const form = sheetForm(`${name}.csv`, `number,amount,to,fault\n${name},10,opaque,`, { spec, hold: 'true' });
  const { digest } = (await call('POST /v1/batches', { as, key: name, body: form })).json.batch;
  const { artifact } = await world.wait(workflowId, ({ steps }) => steps[0].hold);
  return async (later: TestGateway['call'], approver: string) => {
    const approve = async (path, seen) =>
      (
        await later(`POST /v1/${path}/actions`, {
          as: approver,
          key: randomUUID(),
          body: { action: 'approve', ...seen },
        })
      ).status;
    const statuses = [
      await approve(`deliveries/${workflowId}`, { artifactDigest: artifact!.digest }),
      await approve(`batches/${name}.csv`, { digest }),
    ];
    if (statuses[1] === 200)
      await eventually(async () => {
        const row = await world.client.findByKey(world.subject, `invoice-${name}`);
        return row?.state === 'delivered';
      }, 30_000);
    return statuses;
  };
}
const [REFUSED, APPROVED] = [
  [403, 409],
  [200, 200],
];

test.concurrent('a sender cannot approve under a new name, even after a rotation of their token', async () => {
  const [first, second] = [randomUUID(), randomUUID()];
  const token = `\${file:${world.file('flo.token', first)}}`;
  const approve = await withRules([{ token, name: 'Flo' }], async (call) => {
    const held = await sendHeld(call, first);
    world.file('flo.token', second);
    await eventually(async () => (await call('GET /v1/session', { as: second })).status === 200);
    return held;
  });
  expect(await withRules([{ token, name: 'Flo Newname' }], (call) => approve(call, second))).toEqual(REFUSED);
});

test.concurrent('two tokens with one id are one person, and two with one name need not be', async () => {
  const [laptop, phone, namesake] = [randomUUID(), randomUUID(), randomUUID()];
  const rules = [
    { token: laptop, name: 'Gus', id: 'gus' },
    { token: phone, name: 'Gus by phone', id: 'gus' },
    { token: namesake, name: 'Gus', id: 'gus-in-sales' },
  ];
  await withRules(rules, async (call) => {
    const approve = await sendHeld(call, laptop);
    expect([await approve(call, phone), await approve(call, namesake)]).toEqual([REFUSED, APPROVED]);
  });
});

test.concurrent("a batch's approval passes over what its author sent into it under an earlier name", async () => {
  const [own, other] = [randomUUID(), randomUUID()];
  const rules = (name) => [
    { token: own, name },
    { token: other, name: 'Ivy' },
  ];
  const body = letterTo('opaque', undefined, { approval: true, metadata: { batch: 'joined' } });
  const [mine, theirs] = await withRules(rules('Hal'), (call) =>
    Promise.all(
      [own, other].map(async (as) => {
        const { workflowId } = (await call('POST /v1/deliveries', { as, key: as, body })).json;
        await world.wait(workflowId, ({ steps }) => steps[0].hold);
        return workflowId;
      }),
    ),
  );
  await withRules(rules('Hal Newname'), async (call) => {
    const { digest } = await eventually(async () => {
      const { status, json } = await call('GET /v1/batches/joined', { as: own });
      return status === 200 && json;
    });
    const action = { action: 'approve', digest, seenAt: new Date().toISOString() };
    await call('POST /v1/batches/joined/actions', { as: own, key: 'approve', body: action });
    await world.wait(theirs, 'delivered');
    const status = await world.wait(mine);
    const verdict = await world.act(status, 'approve', { artifactDigest: status.artifact!.digest });
    expect(verdict).toMatchObject({ status: 'applied' });
  });
});

test.concurrent('two rules that could be one person are refused with the line to add', async () => {
  const [first, second] = [randomUUID(), randomUUID()];
  const start = (...names) =>
    withRules(
      names.map((name, index) => ({ token: [first, second][index], name })),
      async () => 'started',
    );
  await expect(start('Jo', 'Jo')).rejects.toThrow('Add "id: Jo"');
  await start('Jo');
  await expect(start('Jo Newname', 'Jo')).rejects.toThrow('Add "id: Jo"');
});
