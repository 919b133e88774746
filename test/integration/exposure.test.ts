// What a gateway or a worker gives away once other machines can reach it. The servers here stay on loopback.
import { readFileSync } from 'node:fs';
import { Registry } from 'prom-client';
import { request } from 'undici';
import { parse } from 'yaml';
import { Config } from '../../config/config';
import { serveProbes } from '../../worker/probes';
import { createGatewayWorld, openGateway, TOKENS } from '../support/gateway';
import { freePort } from '../support/ports';
import type { World } from '../support/world';

let world: World;
beforeAll(async () => {
  world = await createGatewayWorld();
});
afterAll(() => world.close());

const configWith = (changes) =>
  new Config({ ...parse(readFileSync(world.configFile, 'utf8')), ...changes }, world);
const METRICS = { token: 'm'.repeat(24) };
const bearer = (token) => ({ authorization: `Bearer ${token}` });
const PROXIED = { 'x-forwarded-for': '192.0.2.1' };
const REMOTE = { host: 'documents.example' };

/** `fetch` would not send another Host. */
async function ask(url, route, headers = {}) {
  const [method, path] = route.split(' ');
  const reply = await request(url + path, { method, headers, reset: true });
  return {
    status: reply.statusCode,
    cookie: String(reply.headers['set-cookie']),
    text: await reply.body.text(),
  };
}

async function withGateway(changes, use) {
  const gateway = await openGateway(world, { config: configWith(changes) });
  try {
    return await use((route, headers) => ask(gateway.url, route, headers));
  } finally {
    await gateway.stop();
  }
}

test.each([
  ['on this machine', {}, {}, false, 200],
  ['under a public name', {}, REMOTE, true, 401],
  ['behind a proxy', {}, PROXIED, true, 401],
  ['behind a proxy that adds no header', {}, { origin: 'https://documents.example' }, true, 401],
  ['with a publicUrl', { publicUrl: 'https://documents.example' }, {}, true, 401],
  ['in a container', { publicUrl: 'http://127.0.0.1:8080' }, {}, false, 401],
  ['in a container behind a proxy', { publicUrl: 'http://127.0.0.1:8080' }, PROXIED, true, 401],
  ['allowed plain HTTP', { publicUrl: 'http://documents.example', insecure: true }, REMOTE, false, 401],
])('the cookie and the metrics of a gateway %s', (_, gateway, headers, isSecure, metrics) =>
  withGateway({ gateway }, async (call) => {
    const { status, cookie } = await call('PUT /v1/session', { ...headers, ...bearer(TOKENS.both) });
    expect([status, /; Secure/.test(cookie)]).toEqual([200, isSecure]);
    expect((await call('GET /metrics', headers)).status).toBe(metrics);
    expect((await call('GET /healthz', headers)).status).toBe(200);
  }),
);

test('a server on a public address sets a Secure cookie and keeps its metrics, whatever a request says of itself', () => {
  const { needsHttps } = require('../../apps/gateway/authenticate');
  const { gatewaySettings, isExposed } = require('../../apps/gateway/settings');
  const { createMetricsCheck } = require('../../config/metrics-access');
  const [settings, headers] = [gatewaySettings.parse({ host: '0.0.0.0' }), { host: '127.0.0.1:8080' }];
  expect(needsHttps(settings, { headers })).toBe(true);
  expect(createMetricsCheck(configWith({}), { exposed: isExposed(settings) })(headers)).toBe(false);
});

test('a publicUrl with no TLS is refused with the line to add', () =>
  expect(withGateway({ gateway: { publicUrl: 'http://documents.example' } }, () => {})).rejects.toThrow(
    'add "insecure: true"',
  ));

test('a short token works only from this machine', () =>
  withGateway(
    { access: [{ token: 'short', subject: 'acme', name: 'Ana', roles: ['sender'] }] },
    async (call) => {
      expect((await call('GET /v1/session', bearer('short'))).status).toBe(200);
      expect(await call('GET /v1/session', { ...bearer('short'), ...PROXIED })).toMatchObject({
        status: 401,
        text: expect.stringContaining('at least 24 characters'),
      });
    },
  ));

test("metrics go to the config's token alone, at a gateway and at a worker", async () => {
  const statuses = (call) =>
    Promise.all(
      [{}, PROXIED, bearer(TOKENS.both), { ...PROXIED, ...bearer(METRICS.token) }].map(
        async (headers) => (await call('GET /metrics', headers)).status,
      ),
    );
  async function atWorker(changes) {
    const port = await freePort();
    const config = configWith(changes);
    const stop = await serveProbes({
      config,
      port,
      host: '127.0.0.1',
      metrics: new Registry(),
      worker: () => undefined,
    });
    return statuses((route, headers) => ask(`http://127.0.0.1:${port}`, route, headers)).finally(stop);
  }
  expect(await atWorker({})).toEqual([200, 401, 200, 401]);
  expect(await atWorker({ metrics: METRICS })).toEqual([401, 401, 401, 200]);
  expect(await withGateway({ metrics: METRICS }, statuses)).toEqual([401, 401, 401, 200]);
});
