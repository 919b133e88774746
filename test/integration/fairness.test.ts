// One subject's flood of large requests, and another subject's letter. Nothing is timed: the tests count who goes first.
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { request } from 'node:http';
import { createGatewayWorld, letterTo, openGateway, type TestGateway, TOKENS } from '../support/gateway';
import { eventually } from '../support/waiting';
import type { World } from '../support/world';

const FLOOD = 16;
const { data } = require('../../examples/lost-replies.json').document;
const invoiceOf = (lines: number, more = {}) => ({
  template: 'invoice',
  data: {
    ...data,
    items: Array.from({ length: lines }, (_, line) => ({
      description: `Consulting and support, item ${line}`,
      quantity: '3',
      unitPrice: '19.99',
      taxRate: '19',
    })),
    ...more,
  },
});
const LARGEST = invoiceOf(10_000);

let world: World;
let gateway: TestGateway;
beforeAll(async () => {
  world = await createGatewayWorld();
  gateway = await openGateway(world);
});
afterAll(async () => {
  await gateway?.stop();
  await world?.close();
});

const begin = (method: string, path: string, headers = {}) =>
  request(gateway.url + path, {
    method,
    agent: false,
    headers: { authorization: `Bearer ${TOKENS.both}`, 'content-type': 'application/json', ...headers },
  }).on('error', () => {});

const letter = () =>
  gateway.call('POST /v1/deliveries', { as: 'stranger', key: randomUUID(), body: letterTo('opaque') });

test.each<[string, () => object]>([
  ['/v1/previews/message', () => ({ document: LARGEST, message: 'default' })],
  ['/v1/warnings', () => LARGEST],
])("a flood of the largest invoices at %s lets another subject's letter pass", async (path, make) => {
  await letter();
  const body = Buffer.from(JSON.stringify(make()));
  const statuses: number[] = [];
  const flood = Array.from({ length: FLOOD }, () =>
    begin('POST', path, {
      'idempotency-key': randomUUID(),
      'content-length': body.length,
      expect: '100-continue',
    }).on('response', (response) => statuses.push(response.resume().statusCode!)),
  );
  await Promise.all(flood.map((each) => once(each, 'continue')));
  // The last bytes go together, so that the gateway has all of the flood before it begins on any.
  await Promise.all(flood.map((each) => new Promise((sent) => each.write(body.subarray(0, -1), sent))));
  await letter();
  for (const each of flood) each.end(body.subarray(-1));

  expect((await letter()).status).toBe(201);
  expect(statuses.length).toBeLessThanOrEqual(3);
  await eventually(() => statuses.length >= 2);
  expect(statuses.filter((status) => status >= 300)).toEqual([]);
  for (const each of flood) each.destroy();
});

test('a large document is checked, composed and rendered as a small one is', async () => {
  const post = (path, body) => gateway.call(`POST /v1/${path}`, { body });
  const [small, large] = await Promise.all(
    [1, 300].map(async (lines) => ({
      problems: (await post('previews', invoiceOf(lines, { currency: 'euros' }))).json.problems,
      warnings: (await post('warnings', invoiceOf(lines, { reference: ' ' }))).json.warnings,
      subject: (await post('previews/message', { document: invoiceOf(lines), message: 'default' })).json
        .subject,
      start: (await post('previews', invoiceOf(lines))).bytes.toString('latin1', 0, 5),
    })),
  );
  expect(small).toMatchObject({
    problems: [{ field: 'document.data.currency' }],
    warnings: [{ field: 'document.data.reference' }],
    subject: expect.stringContaining(data.number),
    start: '%PDF-',
  });
  expect(large).toEqual(small);
});

test('sheets count from their first byte, and a caller that hangs up leaves its place', async () => {
  const columns = (as = 'both') => gateway.call('POST /v1/batches/columns', { as, body: 'no form' });
  const unfinished = Array.from({ length: 4 }, () =>
    begin('POST', '/v1/batches/columns', { 'content-length': 1000, expect: '100-continue' }),
  );
  await Promise.all(unfinished.map((each) => once(each, 'continue')));
  expect(await columns()).toMatchObject({ status: 429, headers: { 'retry-after': '5' } });
  expect((await columns('stranger')).status).toBe(400);
  for (const each of unfinished) each.destroy();
  await eventually(async () => (await columns()).status === 400);
});
