import { sampleOf } from '../support/documents';
import { useGateway } from '../support/gateway';

const { gateway } = useGateway();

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
