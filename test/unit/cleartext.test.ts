// Remote hosts are only named in settings that are read. Whatever connects does so to loopback.
import { once } from 'node:events';
import { createServer } from 'node:net';
import { TLSSocket } from 'node:tls';
import { readNotifications } from '../../activities/notify';
import { accessByGateway } from '../../client/checks';
import { temporalSettings } from '../../client/connection';
import { Config } from '../../config/config';
import { openPool } from '../../config/postgres';
import { startTracing } from '../../config/tracing';
import { openDestination } from '../../destinations/destinations';
import { smtpSettings } from '../../destinations/smtp/settings';
import { storeSettings } from '../../store/open-store';
import { loopbackCertificate } from '../support/stand-ins/certificate';
import { useClosing } from '../support/stand-ins/serving';

let mockIsRemote = false;
jest.mock('../../config/loopback', () => ({
  isLoopback: (host) => !mockIsRemote && jest.requireActual('../../config/loopback').isLoopback(host),
}));
jest.mock('../../config/open-telemetry', () => ({ openTracing: () => ({}) }));

const closing = useClosing();
const environment = { ...process.env, AWS_EC2_METADATA_DISABLED: 'true', PGSSLMODE: undefined };
beforeEach(() => {
  mockIsRemote = false;
  process.env = { ...environment };
});

const SAFE = 'https://partner.example/documents';
const from = 'billing@example.com';
const bucket = { type: 's3', bucket: 'documents', accessKeyId: 'id', secretAccessKey: 'secret' };
const destination = (d) => openDestination(new Config({ destinations: { d } }), 'd');
const withContract = (clause) => (url, more) =>
  destination({ type: 'http', url: SAFE, contract: { [clause]: { url: `${url}/{effectKey}` } }, ...more });

describe.each<[string, (url: string, more?: object) => any]>([
  ['destinations.d.url', (url, more) => destination({ type: 'http', url, ...more })],
  ['destinations.d.contract.lookup.url', withContract('lookup')],
  ['destinations.d.contract.withdraw.url', withContract('withdraw')],
  ['destinations.d.url', (url, more) => destination({ type: 'resend', url, from, apiKey: 're_1', ...more })],
  [
    'destinations.d.url',
    (url, more) => destination({ type: 'postmark', url, from, serverToken: 't', ...more }),
  ],
  ['destinations.d.endpoint', (endpoint, more) => destination({ ...bucket, endpoint, ...more })],
  [
    'destinations.d.oauth.tokenUrl',
    (tokenUrl, more) => {
      const oauth = { tokenUrl, clientId: 'id', clientSecret: 'secret' };
      return destination({ type: 'smtp', url: 'smtps://mail.example', from, user: from, oauth, ...more });
    },
  ],
  [
    'store.endpoint',
    (endpoint, more) =>
      new Config({ store: { ...bucket, endpoint, ...more } }).read(['store'], storeSettings),
  ],
  [
    'notifications.url',
    (url, more) =>
      readNotifications(new Config({ notifications: { url, secret: `whsec_${'a'.repeat(32)}`, ...more } })),
  ],
  ['gateway.url', (url, more) => accessByGateway({ url, token: 'a-token', ...more })],
])('%s (%#)', (field, load) => {
  test.each([
    'http://partner.example',
    'HTTP://192.0.2.1',
    'http://127.0.0.1.example',
    'http://localhost.example',
  ])('refuses %s with the line to add, and takes it with that line', async (url) => {
    await expect(async () => load(url)).rejects.toThrow(new RegExp(`${field}: .*add "insecure: true"`));
    expect(await load(url, { insecure: true })).toBeDefined();
  });

  test('needs no line for TLS or loopback, and names the same request with it', async () => {
    for (const url of [SAFE, 'http://127.0.0.1:1', 'http://localhost:1', 'http://[::1]:1']) {
      const { endpoint, fingerprint, contract } = await load(url);
      const allowed = await load(url, { insecure: true });
      expect([allowed.endpoint, allowed.fingerprint, allowed.contract]).toEqual([
        endpoint,
        fingerprint,
        contract,
      ]);
    }
  });
});

test('a remote relay may lack TLS only with that line', () => {
  const tlsWith = (more) =>
    smtpSettings.parse({ type: 'smtp', url: 'smtp://mail.example', from, ...more }).relay.tls;
  expect(() => tlsWith({ tls: 'optional' })).toThrow('insecure: true');
  expect([{}, { insecure: true }, { insecure: true, tls: 'required' }].map(tlsWith)).toEqual([
    'required',
    'optional',
    'required',
  ]);
});

test('a remote Temporal needs TLS, or the word that it has none', () => {
  const read = (TEMPORAL_ADDRESS, more = {}) =>
    temporalSettings({ TEMPORAL_ADDRESS, ...more }).connection.tls;
  expect(() => read('temporal.example:7233')).toThrow(/TEMPORAL_ADDRESS: .*TEMPORAL_TLS=false/);
  const stated = [{ TEMPORAL_TLS: 'false' }, { TEMPORAL_TLS: 'true' }, { TEMPORAL_API_KEY: 'key' }];
  expect(stated.map((more) => Boolean(read('temporal.example:7233', more)))).toEqual([false, true, true]);
  for (const address of ['localhost:7233', '[::1]:7233', '127.0.0.1']) expect(read(address)).toBeUndefined();
});

test("a collector's credentials are not sent in clear", () => {
  const warn = jest.fn();
  process.env.OTEL_EXPORTER_OTLP_ENDPOINT = 'http://collector.example:4318';
  process.env.OTEL_EXPORTER_OTLP_HEADERS = 'authorization=secret';
  expect(startTracing(warn)).toBeUndefined();
  expect(warn).toHaveBeenCalledWith(expect.stringContaining('OTEL_EXPORTER_OTLP_INSECURE=true'));
  process.env.OTEL_EXPORTER_OTLP_INSECURE = 'true';
  expect(startTracing(warn)).toBeDefined();
});

describe('PostgreSQL', () => {
  const TLS_REQUEST_BYTES = 8;

  /** Asks a server that keeps what it is told, and then hangs up. */
  async function query(search: string, certificate?: object) {
    let heard = '';
    const listen = (socket) =>
      socket
        .on('error', () => {})
        .once('data', (bytes) => {
          if (bytes.length !== TLS_REQUEST_BYTES) {
            heard += bytes;
            return socket.destroy();
          }
          socket.write(certificate ? 'S' : 'N');
          listen(certificate ? new TLSSocket(socket, { isServer: true, ...certificate }) : socket);
        });
    const server = await closing(createServer(listen));
    await once(server.listen(0, '127.0.0.1'), 'listening');
    const pool = openPool(`postgres://billing@127.0.0.1:${(server.address() as any).port}/d${search}`, {
      max: 1,
    });
    const { message } = await pool.query('select 1').catch((error) => error);
    return { message, isNamed: heard.includes('billing') };
  }

  test.each(['', '?application_name=a', '?host=127.0.0.1'])(
    'beyond loopback, a server with no TLS is told nothing ("%s")',
    async (search) => {
      mockIsRemote = true;
      expect(await query(search)).toEqual({
        message: expect.stringContaining('sslmode=disable'),
        isNamed: false,
      });
    },
  );

  test('beyond loopback, its certificate is checked', async () => {
    mockIsRemote = true;
    expect(await query('', loopbackCertificate())).toEqual({
      message: expect.stringContaining('sslrootcert=FILE'),
      isNamed: false,
    });
  });

  test('on loopback, or with sslmode=disable, no TLS is needed', async () => {
    expect((await query('')).isNamed).toBe(true);
    mockIsRemote = true;
    expect((await query('?sslmode=disable')).isNamed).toBe(true);
  });
});
