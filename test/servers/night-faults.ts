// Four faults, each under a real worker, a real gateway and a real Prometheus that scrapes both.
import { execFileSync } from 'node:child_process';
import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { accessRules } from '../support/gateway';
import { freePort } from '../support/ports';
import { CLI } from '../support/processes';
import { imapRig } from '../support/stand-ins/imap';
import { proxied } from '../support/stand-ins/serving';
import { SMTP_PASSWORD, smtpError, smtpRig } from '../support/stand-ins/smtp';
import { eventually } from '../support/waiting';
import { createWorld } from '../support/world';
import { startPrometheus } from './prometheus';

const VOLUME_MB = 16;
const PATIENCE_MS = 280_000;

export async function openInstallation({ impatient }: { impatient: boolean }) {
  if (process.getuid?.() !== 0) throw new Error('These tests need root, to mount a small volume.');
  const relay = { password: SMTP_PASSWORD };
  const smtp = await smtpRig({
    onAuth: ({ username, password }, _, done) =>
      password === relay.password
        ? done(null, { user: username })
        : done(smtpError(535, '5.7.8 Authentication failed')),
  });
  const imap = await imapRig();
  const mailServer = await proxied(Number(new URL(imap.settings.url).port));
  const world = await createWorld((config, _, subject) => {
    config.access = accessRules(subject);
    config.destinations = {
      opaque: config.destinations.opaque,
      mail: {
        ...smtp.settings,
        mailbox: {
          ...imap.settings,
          url: `imap://127.0.0.1:${mailServer.proxy.port}`,
          every: impatient ? '1s' : '5s',
        },
      },
    };
  });
  const volume = join(world.directory, 'store');
  mkdirSync(volume);
  execFileSync('mount', ['-t', 'tmpfs', '-o', `size=${VOLUME_MB}m`, 'tmpfs', volume]);
  const [workerPort, gatewayPort] = [await freePort(), await freePort()];
  async function start(role: 'worker' | 'serve', port: number) {
    const started = world.spawn([CLI, role, '--port', String(port)]);
    await eventually(() =>
      fetch(`http://127.0.0.1:${port}/readyz`).then(
        ({ ok }) => ok,
        () => false,
      ),
    );
    return started;
  }
  const prometheus = await startPrometheus([workerPort, gatewayPort], { impatient });
  const installation = {
    world,
    smtp,
    mailServer,
    relay,
    volume,
    prometheus,
    worker: await start('worker', workerPort),
    gateway: await start('serve', gatewayPort),
    startWorker: async () => Object.assign(installation, { worker: await start('worker', workerPort) }),
    mail: () => world.command([{ destination: 'mail', params: smtp.params }]),
    doctor: async () => (await world.cli('doctor', '--json')).json,
    fires: (name: string) =>
      eventually(
        async () => (await prometheus.firing()).find(({ labels }) => labels.alertname === name),
        PATIENCE_MS,
      ),
    /** Both processes are scraped and know their health, and nothing fires. */
    isQuiet: () =>
      eventually(async () => {
        const sound = await prometheus.query('min by (instance) (z29c_health_known) == 1');
        return sound.length === 2 && !(await prometheus.query('ALERTS')).length;
      }),
    /** What the gateway has logged of one kind of trouble, once its last line says `until`. */
    logged: (name: string, until = 'trouble ended') =>
      eventually(() => {
        const lines = installation.gateway.output.stdout
          .split('\n')
          .filter((line) => line.includes(`"trouble":"${name}"`));
        return lines.at(-1)?.includes(until) && lines.map((line) => JSON.parse(line).msg);
      }),
    async close() {
      await Promise.all([
        prometheus.close(),
        world.close(),
        smtp.close(),
        imap.close(),
        mailServer.proxy.close(),
      ]);
      execFileSync('umount', ['--lazy', volume]);
    },
  };
  await installation.isQuiet();
  return installation;
}
export type Installation = Awaited<ReturnType<typeof openInstallation>>;

const ONCE = ['trouble began', 'trouble ended'];

async function expectReported({ doctor, logged }: Installation, name: string, cause: string, remedy: string) {
  const { ok, checks } = await doctor();
  expect([ok, checks]).toEqual([
    false,
    expect.arrayContaining([
      {
        name,
        status: 'failed',
        found: expect.stringContaining(cause),
        remedy: expect.stringContaining(remedy),
      },
    ]),
  ]);
  // An alert may come from the worker's reading alone, and a quick remedy would pass the gateway by.
  await logged(name, 'trouble began');
}

/** Each makes its fault, sees it reported everywhere, and follows the remedy. */
export const FAULTS: Record<string, (installation: Installation) => Promise<void>> = {
  async 'a wrong SMTP password'(installation) {
    const { world, relay, smtp, fires, logged } = installation;
    relay.password = 'changed overnight';
    const blocked = await world.deliver(installation.mail());
    expect(await fires('Z29cDestinationBlocked')).toMatchObject({
      annotations: { summary: '1 steps at mail are blocked: credentials' },
    });
    await expectReported(installation, 'blocked', '535 5.7.8 Authentication failed', 'Correct the password');
    relay.password = SMTP_PASSWORD;
    await world.wait(blocked.workflowId, 'delivered');
    expect([await logged('blocked'), smtp.messages.length]).toEqual([ONCE, 1]);
  },

  async 'a dead mailbox'(installation) {
    const { mailServer, prometheus, fires, logged } = installation;
    const readLast = async () =>
      Number((await prometheus.query('max(z29c_mailbox_last_read_timestamp_seconds)'))[0]?.value[1]) * 1000;
    const before = await eventually(readLast);
    const comeBack = await mailServer.goDown();
    const diedAt = Date.now();
    expect(await fires('Z29cMailboxNotRead')).toMatchObject({ labels: { destination: 'mail' } });
    const last = await eventually(readLast);
    expect(last >= before && last < diedAt + 3000).toBe(true);
    await expectReported(installation, 'mailboxes', 'ECONNREFUSED', 'Check that its server');
    await comeBack();
    expect(await logged('mailboxes')).toEqual(ONCE);
  },

  async 'a stopped worker'(installation) {
    const { world, fires, logged } = installation;
    await installation.worker.kill();
    // At once, while Temporal still lists it as a poller.
    await expectReported(installation, 'workers', 'none answers', 'z29c worker');
    const workflowId = await world.submit(world.command('opaque'));
    await fires('Z29cNoWorker');
    await eventually(async () => (await installation.prometheus.query('z29c_worker_answers == 0')).length);
    await installation.startWorker();
    await world.wait(workflowId, 'delivered');
    expect(await logged('workers')).toEqual(ONCE);
  },

  async 'a full disk'(installation) {
    const { world, volume, fires, logged } = installation;
    const filler = join(volume, 'filler');
    expect(() => writeFileSync(filler, Buffer.alloc((VOLUME_MB + 1) * 2 ** 20))).toThrow('ENOSPC');
    const workflowId = await world.submit(world.command('opaque'));
    await fires('Z29cStoreNotWritable');
    await expectReported(installation, 'store', 'it is full', 'Enlarge its volume');
    expect(world.effects(workflowId, 'opaque')).toEqual([]);
    rmSync(filler);
    await world.wait(workflowId, 'delivered');
    expect([await logged('store'), world.effects(workflowId, 'opaque').length]).toEqual([ONCE, 1]);
  },
};
