import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { stringify } from 'yaml';
import { resendRig } from '../support/stand-ins/resend';
import { s3Rig } from '../support/stand-ins/s3';
import { serveHttp, useClosing } from '../support/stand-ins/serving';
import { sftpRig, sshKey } from '../support/stand-ins/sftp';
import { smtpRig } from '../support/stand-ins/smtp';
import { textOf } from '../support/temporal-text';
import { statesOf, worldTest } from '../support/world';

const closing = useClosing();

worldTest(
  'an e-mail that only some recipients take is sent once, and leaves the delivery partly delivered',
  async (world) => {
    const relay = await closing(smtpRig());
    world.configure(({ destinations }) => Object.assign(destinations, { mail: relay.settings }));
    await world.startWorker();
    const to = ['ana@example.com', '550@example.com', '450@example.com'];
    const file = world.file('command.json', world.command([{ destination: 'mail', params: { to } }]));

    const { code, json } = await world.cli('send', file, '--wait', '--json');
    expect([code, json.state, json.steps[0].state]).toEqual([1, 'partly-delivered', 'delivered']);
    expect(json.steps[0].receipt.details).toMatchObject({
      accepted: [to[0]],
      refused: [{ address: to[1] }, { address: to[2] }],
    });
    expect((await world.cli('status', json.workflowId)).stdout).toContain(to[2]);
    expect(await world.act(json, 'resume')).toMatchObject({ status: 'rejected' });
    expect(relay.messages.map(({ recipients }) => recipients)).toEqual([[to[0]]]);
  },
);

worldTest('a worker does not start on an S3 server that ignores conditional writes', async (world) => {
  const [honest, careless] = await Promise.all([closing(s3Rig()), closing(s3Rig('ignored'))]);
  // A store that has its id already is proved again, since the server behind it may have changed.
  const first = await world.spawnWorker({
    Z29C_CONFIG: world.file('honest.yaml', stringify({ store: honest.bucket })),
  });
  await first.kill();
  careless.objects.set('store.json', honest.objects.get('store.json')!);
  world.configure((config) => Object.assign(config, { store: careless.bucket }));

  const { code, stdout, stderr } = await world.cli('worker');
  expect([code, stdout.includes('ready')]).toEqual([2, false]);
  expect(stderr).toContain('the server overwrote an object that it was told not to');
  expect([...careless.objects.keys()]).toEqual(['store.json']);
});

worldTest(
  'no secret reaches the history, the store, a log or a message, even when a destination quotes it',
  async (world) => {
    // Every secret holds this word, whichever way it comes into the config.
    const MARK = 'hush';
    const echo = await closing(
      serveHttp(({ url, headers }) => {
        const said = `You sent ${headers.authorization} and ${url.search}`;
        return url.pathname === '/takes'
          ? [201, said, { location: `/documents/1${url.search}` }]
          : [401, said];
      }),
    );
    const [smtp, sftp, s3, resend] = await Promise.all(
      [smtpRig, sftpRig, s3Rig, resendRig].map((rig) => closing<any>(rig())),
    );
    s3.rules.push(({ headers }) => [
      403,
      `<Error><Code>InvalidToken</Code><Message>${headers['x-amz-security-token']}</Message></Error>`,
    ]);
    resend.script.push([401, { message: `No such key: re_${MARK}_resend` }]);
    const key = sshKey('ec', `${MARK}-passphrase`).pem;
    world.file('bank.key', key);
    world.file('password', `${MARK}/from a file\n`);
    world.file(
      'custom.js',
      'exports.send = (_, { options }) => { throw new Error(JSON.stringify(options)); };',
    );
    Object.assign(world.env, { TOKEN: `${MARK}-from-the-environment` });
    const retry = { max: '1h' };
    const quoting = {
      header: { type: 'http', url: echo.url, headers: { Authorization: 'Bearer ${TOKEN}' }, retry },
      query: { type: 'http', url: `${echo.url}/?api_key=${MARK}%2Fwritten-out`, retry },
      smtp: { ...smtp.settings, password: '${file:password}', retry },
      resend: { ...resend.settings, apiKey: `re_${MARK}_resend`, retry },
      s3: { ...s3.settings, secretAccessKey: '${TOKEN}', sessionToken: `${MARK}-session`, retry },
      module: { type: 'module', module: './custom.js', options: { login: { password: `${MARK}-module` } } },
      location: { type: 'http', url: `${echo.url}/takes?token=\${TOKEN}` },
    };
    const silent = {
      sftp: { ...sftp.settings, privateKey: '${file:bank.key}', passphrase: `${MARK}-passphrase`, retry },
    };
    world.configure((config) => Object.assign(config, { destinations: { ...quoting, ...silent } }));
    const worker = await world.spawnWorker();

    const deliveries = Object.keys({ ...quoting, ...silent }).map((destination) => ({
      destination,
      ...(['smtp', 'resend'].includes(destination) && { params: { to: 'ana@example.com' } }),
    }));
    const id = await world.submit(world.command(deliveries));
    const status = await world.wait(id, ({ steps }) =>
      steps.every(({ state }) => !['waiting', 'sending', 'checking'].includes(state)),
    );
    expect(statesOf(status)).toMatchObject({
      sftp: 'blocked',
      module: 'outcome-unknown',
      location: 'delivered',
    });
    for (const step of Object.keys(quoting))
      expect([step, JSON.stringify(await world.journal(id, step))]).toEqual([
        step,
        expect.stringContaining('[secret]'),
      ]);

    const commands = [
      ['status', id],
      ['evidence', id, '--json'],
      ['check-destination', 'header', '--yes'],
    ];
    const printed = await Promise.all(commands.map((args) => world.cli(...args)));
    const store = readdirSync(join(world.directory, 'store'), { recursive: true, withFileTypes: true });
    const places = {
      history: textOf(await world.handle(id).fetchHistory()),
      description: textOf((await world.handle(id).describe()).raw),
      store: store
        .filter(({ name }) => name.endsWith('.json'))
        .map(({ parentPath, name }) => readFileSync(join(parentPath, name)))
        .join(),
      log: textOf(await worker.kill()),
      messages: textOf(printed),
    };
    expect([places.history, places.store, places.messages]).toEqual(
      Array(3).fill(expect.stringContaining('[secret]')),
    );
    expect(places.log).toContain(id);
    const leaks = (text: string) => text.includes(MARK) || text.includes(key.split('\n').at(-4)!);
    expect(Object.keys(places).filter((place) => leaks(places[place]))).toEqual([]);
  },
);
