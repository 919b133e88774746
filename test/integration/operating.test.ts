import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, readFileSync, renameSync } from 'node:fs';
import { connect, createSecureServer } from 'node:http2';
import { join } from 'node:path';
import { Z29cClient } from '../../client/client';
import { faultyStore } from '../support/faulty-store';
import { freePort } from '../support/ports';
import { CLI, runCli } from '../support/processes';
import { eventually } from '../support/waiting';
import { idOf, worldTest } from '../support/world';

/**
 * Stands before the test's Temporal as a cluster's front would: it wants TLS, a client certificate and an API key.
 * `onCall` sees each call first, as "client METHOD" or "core METHOD", and returns true to refuse its key.
 */
async function secureFront({ directory }, onCall: (call: string) => boolean = () => false) {
  const [key, cert] = ['key.pem', 'cert.pem'].map((name) => join(directory, name));
  const subject = [
    '-subj',
    '/CN=temporal.test',
    '-addext',
    'subjectAltName=DNS:temporal.test',
    '-addext',
    'basicConstraints=CA:FALSE',
  ];
  execFileSync(
    'openssl',
    ['req', '-x509', '-newkey', 'rsa:2048', '-nodes', '-keyout', key, '-out', cert, ...subject],
    { stdio: 'ignore' },
  );
  const server = createSecureServer({
    key: readFileSync(key),
    cert: readFileSync(cert),
    ca: readFileSync(cert),
    requestCert: true,
  });
  const sessions = new Set<any>();
  server.on('session', (session) => {
    // Its handshake was under way when the server closed.
    if (!server.listening) return void session.destroy();
    const behind = connect(`http://${process.env.TEMPORAL_ADDRESS}`).on('error', () => {});
    sessions.add(session.on('error', () => {}).on('close', () => behind.destroy()));
    session.on('stream', (stream, headers) => {
      stream.on('error', () => {});
      const caller = headers['user-agent']?.includes('grpc-node') ? 'client' : 'core';
      const refused = onCall(`${caller} ${headers[':path']!.split('/').at(-1)}`);
      if (session.destroyed) return;
      if (refused || headers.authorization !== 'Bearer the-api-key') {
        return stream.respond(
          { 'content-type': 'application/grpc', 'grpc-status': '16', 'grpc-message': 'wrong API key' },
          { endStream: true },
        );
      }
      const request = behind.request({ ...headers, ':scheme': 'http' }).on('error', () => stream.destroy());
      const trailers = once(request, 'trailers').catch(() => [{}]);
      stream.on('close', () => request.close()).pipe(request);
      request.on('response', (reply) => {
        if (stream.destroyed) return;
        const ended = 'grpc-status' in reply;
        stream.respond(reply, { endStream: ended, waitForTrailers: !ended });
        if (!ended)
          request.pipe(
            stream.on('wantTrailers', async () => {
              const [sent] = await trailers;
              if (!stream.destroyed) stream.sendTrailers(sent);
            }),
          );
      });
    });
  });
  const port = await freePort();
  return {
    listen: () => once(server.listen(port, '127.0.0.1'), 'listening'),
    close() {
      server.close();
      for (const session of sessions) session.destroy();
    },
    env: {
      TEMPORAL_ADDRESS: `127.0.0.1:${port}`,
      TEMPORAL_API_KEY: 'the-api-key',
      TEMPORAL_TLS_SERVER_NAME: 'temporal.test',
      TEMPORAL_TLS_SERVER_CA_CERT_PATH: cert,
      TEMPORAL_TLS_CLIENT_CERT_PATH: cert,
      TEMPORAL_TLS_CLIENT_KEY_PATH: key,
    },
  };
}

worldTest(
  'over TLS with an API key, a worker waits for a Temporal that is away, and recovers by itself',
  async (world) => {
    const front = await secureFront(world);
    const port = await freePort();
    const probe = (path) =>
      fetch(`http://127.0.0.1:${port}/${path}`).then(async (reply) => [reply.status, await reply.json()]);
    const readiness = (name, value) => eventually(async () => (await probe('readyz'))[1][name] === value);
    const cli = (more, ...args) => runCli(args, { env: { ...world.env, ...front.env, ...more } });
    const worker = world.spawn([CLI, 'worker', '--port', `${port}`], front.env);
    try {
      await worker.prints('Temporal does not answer');
      expect([(await probe('healthz'))[0], (await probe('readyz'))[0]]).toEqual([200, 503]);
      expect(await cli({}, 'worker', '--port', `${port}`)).toMatchObject({
        code: 1,
        stderr: expect.stringContaining('choose another port'),
      });

      await front.listen();
      await readiness('status', 'ready');
      const command = world.command('opaque');
      const file = world.file('command.json', command);
      expect(await cli({ TEMPORAL_API_KEY: 'wrong' }, 'send', file)).toMatchObject({
        code: 1,
        stderr: expect.stringContaining('wrong API key'),
      });
      expect((await cli({}, 'send', file, '--wait')).code).toBe(0);

      front.close();
      await readiness('temporal', 'unavailable');
      const later = await world.submit(world.command('opaque'));
      await front.listen();
      await world.wait(later, 'delivered');

      renameSync(join(world.directory, 'store'), join(world.directory, 'unmounted'));
      await readiness('store', 'unavailable');
      renameSync(join(world.directory, 'unmounted'), join(world.directory, 'store'));
      await readiness('status', 'ready');
      expect(world.sandbox.effects()).toHaveLength(2);
    } finally {
      front.close();
    }
  },
);

worldTest('a worker outlasts a Temporal that goes away in any call of its start', async (world) => {
  const calls = [
    'client DescribeNamespace',
    'client DescribeSchedule',
    'client CreateSchedule',
    'core GetSystemInfo',
    'core DescribeNamespace',
  ];
  const cut: string[] = [];
  const front = await secureFront(world, (call) => {
    if (calls.includes(call) && !cut.includes(call) && cut.push(call)) front.close();
    return false;
  });
  await front.listen();
  const worker = world.spawn([CLI, 'worker'], front.env);
  try {
    for (const [index, call] of calls.entries()) {
      await eventually(() => cut[index]);
      expect(cut[index]).toBe(call);
      // It stays away for as long as the SDK retries by itself.
      worker.output.stdout = '';
      await worker.prints('Temporal does not answer');
      await front.listen();
    }
    await worker.prints('ready');
    expect((await world.deliver(world.command('opaque'))).state).toBe('delivered');
    expect((await worker.kill('SIGTERM')).code).toBe(0);
  } finally {
    front.close();
  }
});

worldTest(
  'a worker stops at a missing namespace, or a key that is refused late in its start',
  async (world) => {
    let refuses: (call: string) => boolean = () => false;
    const front = await secureFront(world, (call) => refuses(call));
    const stops = async (reason, more = {}) =>
      expect(await world.spawn([CLI, 'worker'], { ...front.env, ...more }).ended).toMatchObject({
        code: 1,
        stderr: expect.stringContaining(reason),
      });
    await front.listen();
    try {
      await stops('Namespace nowhere is not found', { TEMPORAL_NAMESPACE: 'nowhere' });
      let revoked = false;
      refuses = (call) => (revoked ||= call === 'core DescribeNamespace');
      await stops('UNAUTHENTICATED: wrong API key');
      refuses = (call) => call.startsWith('core');
      await stops('wrong API key');
    } finally {
      front.close();
    }
  },
);

worldTest('a full disk blocks a delivery before its claim, says so, and needs no restart', async (world) => {
  const store = faultyStore();
  await world.startWorker(store);
  const command = world.command('opaque');
  let full = true;
  store.onPut(idOf(command), async ({ type, write }) => {
    if (full && type)
      throw Object.assign(new Error('ENOSPC: no space left on device, write'), { code: 'ENOSPC' });
    return write();
  });
  await world.blockedBy(await world.submit(command), 'no space left on device');
  expect(world.sandbox.requests).toEqual([]);
  full = false;
  await world.wait(idOf(command), 'delivered');
  expect(world.sandbox.effects()).toHaveLength(1);
});

worldTest('doctor gives a remedy for each fault, and --fix creates the search attributes', async (world) => {
  const namespace = world.subject;
  await world.temporalCli('operator', 'namespace', 'create', '--namespace', namespace, '--retention', '24h');
  mkdirSync(join(world.directory, 'templates', 'broken'), { recursive: true });
  world.file('templates/broken/main.typ', '#nonsense');
  const config = world.file(
    'bad.yaml',
    'store: { type: directory, path: store }\ntemplates: templates\ndestinations: { a: { type: http } }',
  );
  const doctor = async (env, ...flags) => {
    const { code, json } = await runCli(['doctor', '--json', ...flags], { env: { ...world.env, ...env } });
    const faults = json.checks.filter(({ status }) => status === 'failed' || status === 'warning');
    for (const { remedy } of faults) expect(remedy).toBeTruthy();
    return { code, ...Object.fromEntries(faults.map(({ name, found }) => [name, found])) };
  };
  await eventually(
    async () => (await world.temporalCli('workflow', 'count', '--namespace', namespace)).code === 0,
  );

  expect(await doctor({ TEMPORAL_NAMESPACE: namespace }, '--config', config)).toEqual({
    code: 1,
    destinations: expect.stringContaining('destinations.a.url'),
    store: 'writable, and no worker has used it',
    templates: expect.stringContaining('broken'),
    retention: 'keys are known for 1d',
    'search attributes': 'missing: Z29cState, Z29cSubject, Z29cKey, Z29cBatch, Z29cDestinations',
    workers: expect.stringContaining('none answers'),
  });
  expect(await doctor({ TEMPORAL_NAMESPACE: namespace }, '--fix')).not.toHaveProperty(['search attributes']);
  // At once, although Temporal caches the attributes.
  const early = Z29cClient.fromEnvironment({}, { ...world.env, TEMPORAL_NAMESPACE: namespace });
  expect(await early.submit(world.command('opaque')).finally(() => early.close())).toMatchObject({
    status: 'accepted',
  });
  const listed = await world.temporalCli('operator', 'search-attribute', 'list', '--namespace', namespace);
  expect(listed.stdout).toMatch(/Z29cDestinations +KeywordList/);

  await world.startWorker();
  await world.deliver(world.command('opaque'));
  expect(await doctor({})).toEqual({ code: 0 });
});
