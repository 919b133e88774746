import { letterTo, useGateway } from '../support/gateway';

const { gateway } = useGateway();

test.each([
  ['the replacement character', '', 'a\ufffdb'],
  ['a byte-order mark', '\ufeff', 'ab'],
])('UTF-8 with %s is read as it was written', async (key, start, note) => {
  const body = letterTo('keyed', undefined, { metadata: { note } });
  const first = await gateway.call('POST /v1/deliveries', { key, body: start + JSON.stringify(body) });
  const escaped = JSON.stringify(body).replace('\ufffd', '\\ufffd');
  const repeat = await gateway.call('POST /v1/deliveries', { key, body: escaped });
  expect([first.status, repeat.status]).toEqual([201, 200]);
});
