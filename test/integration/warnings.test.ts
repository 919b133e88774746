import { sampleOf } from '../support/documents';
import { useGateway } from '../support/gateway';

const { gateway, world } = useGateway();

it("gives a sender the warnings about a template's data", async () => {
  const ask = (changes, as = 'sender') =>
    gateway.call('POST /v1/warnings', {
      as,
      body: { template: 'invoice', data: { ...sampleOf('invoice'), ...changes } },
    });
  expect((await ask({ taxRate: '0.2' })).json).toEqual({
    warnings: [{ field: 'document.data.taxRate', message: expect.stringContaining('less than 1%') }],
  });
  expect(await ask({ taxRate: '0.2', date: 'soon' })).toMatchObject({ status: 200, json: { warnings: [] } });
  expect((await ask({}, 'reviewer')).status).toBe(403);
});

it('prints them in z29c send on standard error, sends all the same, and leaves one JSON value', async () => {
  const send = (changes) => {
    const document = { template: 'invoice', data: { ...sampleOf('invoice'), ...changes } };
    const file = world.file('command.json', world.command('keyed', { document }));
    return world.cli('send', file, '--wait', '--json');
  };
  const { code, stdout, stderr } = await send({ taxRate: '0.2' });
  expect(stderr).toMatch(/^Warning: document\.data\.taxRate .*less than 1%.*\n$/);
  expect([code, JSON.parse(stdout).state]).toEqual([0, 'delivered']);
  expect(await send({})).toMatchObject({ code: 0, stderr: '' });
});
