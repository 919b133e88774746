import { once } from 'node:events';
import { createServer } from 'node:https';
import { createServer as createTcpServer } from 'node:net';
import { Rehearsal } from '../../apps/testkit';
import { loopbackCertificate } from '../support/stand-ins/certificate';
import { CREATED, scriptedApi } from '../support/stand-ins/scripted-api';
import { QUICK, serveHttp, useClosing } from '../support/stand-ins/serving';

const closing = useClosing();
const api = scriptedApi(closing);

describe('faults', () => {
  test.each([301, 302, 303, 307, 308])('a %i is not followed, and the outcome is unknown', async (status) => {
    const { requests, delivery } = await api([[status, '', { location: '/elsewhere' }], CREATED]);
    expect((await delivery.run()).state).toBe('outcome-unknown');
    expect(requests).toHaveLength(1);
  });

  test('500 deliveries to a server that closes idle sockets at once leave no unknown', async () => {
    const { server, requests, url } = await api([CREATED]);
    // It offers to keep each connection, and drops it about when a client would use it again.
    let closed = 0;
    server.on('request', ({ socket }, response) => {
      response.setHeader('connection', 'keep-alive');
      response.on('finish', () => setTimeout(() => socket.destroy(), closed++ % 3));
    });
    const lane = async () => {
      const states: string[] = [];
      for (let count = 0; count < 100; count++)
        states.push((await (await Rehearsal.of({ settings: { type: 'http', url } })).run()).state);
      return states;
    };
    expect((await Promise.all([1, 2, 3, 4, 5].map(lane))).flat()).toEqual(Array(500).fill('delivered'));
    expect([requests.length, closed]).toEqual([500, 500]);
  });

  const inAnHour = () => new Date(Date.now() + 3_600_000).toUTCString();
  test.each<[string, () => string, number, number]>([
    ['seconds', () => '120', 120_000, 120_000],
    ['an HTTP date', inAnHour, 3_480_000, 3_600_000],
    ['more seconds than a timer holds', () => '2147484', 86_400_000, 86_400_000],
    ['a negative number', () => '-3', 30_000, 60_000],
    ['a past date', () => 'Wed, 21 Oct 2015 07:28:00 GMT', 30_000, 60_000],
    ['junk', () => 'soon', 30_000, 60_000],
  ])('a Retry-After of %s is never answered early', async (_, header, leastMs, mostMs) => {
    const { requests, delivery } = await api([[429, '', { 'retry-after': header() }], CREATED], () => ({
      retry: { initial: '1m' },
    }));
    const { view, plan } = await delivery.move();
    const waitMs = Date.parse(view.nextAttemptAt!) - Date.parse((await delivery.journal())[1].at);
    expect(waitMs).toBeGreaterThanOrEqual(leastMs);
    expect(waitMs).toBeLessThanOrEqual(mostMs);
    delivery.skip(plan.inMs! - 20_000);
    await delivery.move();
    expect(requests).toHaveLength(1);
    delivery.skip(20_000);
    expect((await delivery.move()).view.state).toBe('delivered');
  });

  test('a 5 MB error body leaves a short excerpt as evidence', async () => {
    const { delivery } = await api([[400, `No such account. ${'x'.repeat(5e6)}`]]);
    const { state, reason } = await delivery.run();
    expect([state, reason?.detail?.slice(0, 26)]).toEqual(['failed', 'HTTP 400: No such account.']);
    expect(JSON.stringify(await delivery.journal()).length).toBeLessThan(3000);
  });

  test('a certificate that is not trusted stops the send before its claim', async () => {
    const server = await closing(createServer(loopbackCertificate()).listen(0, '127.0.0.1'));
    if (!server.listening) await once(server, 'listening');
    const url = `https://127.0.0.1:${(server.address() as any).port}`;
    const delivery = await Rehearsal.of({ settings: { type: 'http', url, ...QUICK } });
    expect(await delivery.run()).toMatchObject({
      state: 'blocked',
      reason: { detail: expect.stringMatching(/self.signed/) },
    });
    expect((await delivery.journal()).map(({ type }) => type)).not.toContain('claim');
  });

  test('a handshake that stalls leaves no connection open', async () => {
    const closes: Promise<unknown>[] = [];
    const server = createTcpServer((socket) => closes.push(once(socket.resume(), 'close')));
    await once(server.listen(0, '127.0.0.1'), 'listening');
    const url = `https://127.0.0.1:${(server.address() as any).port}`;
    const delivery = await Rehearsal.of({ settings: { type: 'http', url, timeout: '300ms' } });
    expect((await delivery.move()).view.state).toBe('waiting');
    expect(await Promise.all(closes)).toHaveLength(1);
    server.close();
  });

  test('a reply that never comes is unknown at the timeout', async () => {
    const server = await closing(serveHttp(() => new Promise(() => {})));
    const delivery = await Rehearsal.of({
      settings: { type: 'http', url: server.url, timeout: '300ms', retry: { attempts: 50 } },
    });
    expect(await delivery.run()).toMatchObject({
      state: 'outcome-unknown',
      reason: { detail: 'no answer within 300ms' },
    });
  });

  test('a changed body stops a repeat, and a changed token does not', async () => {
    const settings = () => ({
      headers: { Authorization: 'Bearer first-token' },
      contract: { dedupe: { window: '1h' } },
    });
    const states: string[] = [];
    for (const change of [
      { body: 'json' },
      { key: { quoted: true } },
      { headers: { Authorization: 'Bearer second-token' } },
    ]) {
      const { delivery } = await api([[500], CREATED], settings);
      await delivery.move();
      await delivery.reconfigure(change);
      states.push((await delivery.run()).state);
    }
    expect(states).toEqual(['outcome-unknown', 'outcome-unknown', 'delivered']);
  });
});
