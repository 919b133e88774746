import { once } from 'node:events';
import { createServer } from 'node:https';
import tls from 'node:tls';
import { notify } from '../../activities/notify';
import { Rehearsal, samplePdf } from '../../apps/testkit';
import { MemoryStore } from '../../apps/testkit/memory-store';
import { Config } from '../../config/config';
import { Trial } from '../../destinations/trial';
import { initialiseStore, readStoreId } from '../../store/identity';
import { openStore, storeSettings } from '../../store/open-store';
import { loopbackCertificate } from '../support/stand-ins/certificate';
import { documentApiRig } from '../support/stand-ins/document-api';
import { forwardProxy } from '../support/stand-ins/forward-proxy';
import { resendRig } from '../support/stand-ins/resend';
import { s3Rig } from '../support/stand-ins/s3';
import { CREATED, scriptedApi } from '../support/stand-ins/scripted-api';
import { serveHttp, useClosing } from '../support/stand-ins/serving';

// Every server here is on loopback, which is never proxied, so it is made to pass for another host.
let mockIsLoopback = true;
jest.mock('../../config/loopback', () => ({ isLoopback: () => mockIsLoopback }));

const closing = useClosing();
const api = scriptedApi(closing);

beforeEach(() => {
  mockIsLoopback = true;
  for (const name of Object.keys(process.env)) if (/_proxy$/i.test(name)) delete process.env[name];
});

async function behindProxy(variable = 'HTTP_PROXY', start = 'http://') {
  const proxy = await closing(forwardProxy());
  process.env[variable] = start + proxy.address;
  mockIsLoopback = false;
  return proxy;
}

test.each<[string, () => Promise<any>]>([
  ['http', documentApiRig],
  ['resend', resendRig],
  ['s3', s3Rig],
])('%s goes through the proxy, and sends nothing while the proxy refuses', async (_, start) => {
  const rig = await closing(start());
  const delivery = await Rehearsal.of(rig);
  const { state, tunnels } = await behindProxy();
  state.refusal = 407;
  expect(await delivery.run()).toMatchObject({
    state: 'blocked',
    reason: { detail: expect.stringMatching(/Proxy.*407/) },
  });
  expect(new Set((await delivery.journal()).map(({ type }) => type))).toEqual(new Set(['miss']));

  state.refusal = undefined;
  tunnels.length = 0;
  delivery.skip(86_400_000);
  expect([(await delivery.run()).state, rig.held().length]).toEqual(['delivered', 1]);
  expect(tunnels).toHaveLength(rig.requests.length);
});

test('the claim is made once the tunnel stands, and nothing is written if it is refused', async () => {
  const { trial, request, requests } = await api([CREATED]);
  const { tunnels } = await behindProxy();
  let tunnelsAtClaim = 0;
  const outcome = await trial.send(request, async () => {
    tunnelsAtClaim = tunnels.length;
    throw new Error('no claim');
  });
  expect([outcome.status, tunnelsAtClaim]).toEqual(['no-effect', 1]);
  expect([(await trial.send(request)).status, requests.length]).toEqual(['accepted', 1]);
});

test('a proxy that never answers has had no effect', async () => {
  const { trial, request } = await api([CREATED], () => ({ timeout: '1s' }));
  (await behindProxy()).state.refusal = 'silence';
  expect(await trial.send(request)).toMatchObject({ status: 'no-effect', kind: 'transient' });
});

test('a reply that is lost in the tunnel is unknown, and the request is not repeated', async () => {
  const rig = await closing(documentApiRig({ keys: false }));
  const delivery = await Rehearsal.of(rig);
  const { tunnels } = await behindProxy();
  const lost = rig.loseReply();
  expect((await delivery.run()).state).toBe('outcome-unknown');
  expect([lost(), rig.held().length, tunnels.length]).toEqual([true, 1, 1]);
});

test("a proxy's 404 is not the absence of a document", async () => {
  const { trial, request } = await api([[404]], (url) => ({
    contract: { lookup: { url: `${url}/{effectKey}` } },
  }));
  (await behindProxy()).state.refusal = 404;
  expect((await trial.lookup(request)).status).toBe('cannot-tell');
});

test("HTTPS_PROXY gets its login, and the destination's certificate is checked before the claim", async () => {
  const certificate = loopbackCertificate();
  const logins: unknown[] = [];
  const server = createServer(certificate, (request, response) => {
    logins.push(request.headers['proxy-authorization']);
    request.resume().on('end', () => response.writeHead(201).end());
  });
  await once((await closing(server)).listen(0, '127.0.0.1'), 'listening');
  const target = `127.0.0.1:${(server.address() as any).port}`;
  const trial = new Trial(
    (await Rehearsal.of({ settings: { type: 'http', url: `https://${target}/` } })).destination,
  );
  const { tunnels } = await behindProxy('HTTPS_PROXY', 'http://ana:p%40ss@');
  expect(await trial.send(trial.request(samplePdf()))).toMatchObject({
    status: 'no-effect',
    message: expect.stringContaining('certificate'),
  });

  const { connect } = tls;
  const trusting = jest
    .spyOn(tls, 'connect')
    .mockImplementation((options: any) => connect({ ...options, ca: certificate.cert }));
  const outcome = await trial.send(trial.request(samplePdf())).finally(() => trusting.mockRestore());
  expect([outcome.status, logins]).toEqual(['accepted', [undefined]]);
  expect(tunnels).toEqual(Array(2).fill({ target, login: `Basic ${btoa('ana:p@ss')}` }));
});

test.each<[string, string, string, () => unknown, number]>([
  ['a name in lower case and no scheme', 'http_proxy', '', () => {}, 1],
  ['a host in NO_PROXY', 'HTTP_PROXY', 'http://', () => (process.env.NO_PROXY = 'example.com, 127.0.0.1'), 0],
  ['loopback', 'HTTP_PROXY', 'http://', () => (mockIsLoopback = true), 0],
  ['only a proxy for HTTPS', 'HTTPS_PROXY', 'http://', () => {}, 0],
  ['loopback and a SOCKS proxy', 'HTTP_PROXY', 'socks5://', () => (mockIsLoopback = true), 0],
])('with %s, a request is claimed and sent', async (_, variable, start, arrange, expected) => {
  const { delivery, requests } = await api([CREATED]);
  const { tunnels } = await behindProxy(variable, start);
  arrange();
  await delivery.run();
  expect((await delivery.journal()).map(({ type }) => type)).toEqual(['claim', 'outcome']);
  expect([requests.length, tunnels.length]).toEqual([1, expected]);
});

test('a SOCKS proxy blocks the step, and nothing goes round it', async () => {
  const { delivery, requests } = await api([CREATED]);
  await behindProxy('HTTP_PROXY', 'socks5://');
  expect(await delivery.run()).toMatchObject({
    state: 'blocked',
    reason: { detail: expect.stringContaining('HTTP_PROXY must name an HTTP proxy') },
  });
  expect(new Set((await delivery.journal()).map(({ type }) => type))).toEqual(new Set(['miss']));
  expect(requests).toEqual([]);
});

test('a notification goes through the proxy', async () => {
  const { url, requests } = await closing(serveHttp(() => [204]));
  const { tunnels } = await behindProxy();
  const config = new Config({ notifications: { url, insecure: true, secret: `whsec_${'a'.repeat(32)}` } });
  await notify(config, new MemoryStore(), {
    type: 'blocked',
    workflowId: `delivery-${'0'.repeat(32)}`,
  } as any);
  expect([requests.length, tunnels.length]).toEqual([1, 1]);
});

test('the S3 store goes through the proxy, and knows its own write when a reply is lost', async () => {
  const rig = await closing(s3Rig());
  const { tunnels } = await behindProxy();
  const store = await openStore(storeSettings.parse({ ...rig.bucket, insecure: true }), '.');
  expect(await initialiseStore(store)).toBe(await readStoreId(store));
  const lost = rig.loseReply();
  expect([await store.putIfAbsent('a.json', Buffer.from('a')), lost()]).toEqual([true, true]);
  expect(tunnels).not.toEqual([]);
});
