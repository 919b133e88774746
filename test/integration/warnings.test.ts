import { sampleOf } from '../support/documents';
import { useGateway } from '../support/gateway';

const { gateway, world } = useGateway();

it("gives a sender the warnings about a template's data", async () => {
  const ask = (changes, as = 'sender') =>
    gateway.call('POST /v1/warnings', {
      as,
      body: { template: 'invoice', data: { ...sampleOf('invoice'), ...changes } },
    });
  expect((await ask({ reference: ' ' })).json).toEqual({
    warnings: [{ field: 'document.data.reference', message: expect.stringContaining('is blank') }],
  });
  expect(await ask({ reference: ' ', date: 'soon' })).toMatchObject({ status: 200, json: { warnings: [] } });
  expect((await ask({}, 'reviewer')).status).toBe(403);
});

it('prints them in z29c send on standard error, sends all the same, and leaves one JSON value', async () => {
  const send = (changes) => {
    const document = { template: 'invoice', data: { ...sampleOf('invoice'), ...changes } };
    const file = world.file('command.json', world.command('keyed', { document }));
    return world.cli('send', file, '--wait', '--json');
  };
  const { code, stdout, stderr } = await send({ reference: ' ' });
  expect(stderr).toMatch(/^Warning: document\.data\.reference is blank.*\n$/);
  expect([code, JSON.parse(stdout).state]).toEqual([0, 'delivered']);
  expect(await send({})).toMatchObject({ code: 0, stderr: '' });
});
