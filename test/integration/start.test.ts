import { cpSync, mkdtempSync, readdirSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { connect } from 'node:net';
import { join } from 'node:path';
import { checkpointNoted } from '../support/lost-writes';
import { freeTemporalPort } from '../support/ports';
import { CLI, runCli, startProcess } from '../support/processes';
import { eventually } from '../support/waiting';
import { LETTER } from '../support/world';

const listens = (port) =>
  new Promise((resolve) => {
    const socket = connect(port, '127.0.0.1', () => resolve(!!socket.destroy())).on('error', () =>
      resolve(false),
    );
  });

test('the demo shows one effect at each destination, leaves nothing running, and sends nothing a second time', async () => {
  const cwd = mkdtempSync(join(process.env.TEST_SCRATCH!, 'demo-'));
  const port = await freeTemporalPort();
  const env = { ...process.env, TEMPORAL_ADDRESS: undefined, TEMPORAL_PORT: String(port) };
  const start = () => startProcess(process.execPath, [CLI, 'dev', '--demo'], { cwd, env });
  const effects = () => readdirSync(join(cwd, '.z29c', 'sandbox')).filter((name) => name.endsWith('.json'));
  const anyListens = async () =>
    (await Promise.all([0, 1, 2, 1000].map((offset) => listens(port + offset)))).includes(true);

  const first = start();
  let second;
  try {
    await first.prints('Ctrl-C');
    expect(first.output.stdout).toMatch(/keyed +1 effect +delivered: recovered by replay/);
    expect(first.output.stdout).toMatch(/lookup +1 effect +delivered: recovered by look-up/);
    expect(first.output.stdout).toMatch(/opaque +1 effect +outcome-unknown: waiting for review/);
    expect(first.output.stdout).toContain(
      `http://127.0.0.1:${port + 1000}/namespaces/default/workflows/delivery-`,
    );
    expect(await runCli(['dev'], { cwd, env })).toMatchObject({
      code: 1,
      stderr: expect.stringContaining(`port ${port} is in use`),
    });
    expect((await first.kill('SIGINT')).code).toBe(0);
    expect(await anyListens()).toBe(false);

    second = start();
    await second.prints('Ctrl-C');
    expect(second.output.stdout).toContain('nothing was sent again');
    const resolving = /z29c (act .*)/.exec(second.output.stdout)![1];
    const resolved = await startProcess('sh', ['-c', `"$0" "$1" ${resolving}`, process.execPath, CLI], {
      cwd,
      env,
    }).ended;
    expect(resolved).toMatchObject({ code: 0, stdout: 'applied\n' });
    expect(effects()).toHaveLength(3);

    await second.kill('SIGKILL');
    await eventually(async () => !(await anyListens()));
  } finally {
    await Promise.all([first.kill(), second?.kill()]);
  }
});

test('on a restored or a lost store, dev keeps up the Temporal that the remedy needs', async () => {
  const cwd = mkdtempSync(join(process.env.TEST_SCRATCH!, 'restore-'));
  const env = {
    ...process.env,
    TEMPORAL_ADDRESS: undefined,
    TEMPORAL_PORT: String(await freeTemporalPort()),
  };
  const [store, backup] = [join(cwd, '.z29c', 'store'), join(cwd, 'backup')];
  const z29c = (...args: string[]) => runCli(args, { cwd, env });
  const command = {
    subject: 'acme',
    key: 'k',
    document: { template: 'letter', data: LETTER },
    deliveries: [{ destination: 'opaque' }],
  };
  writeFileSync(join(cwd, 'command.json'), JSON.stringify(command));
  async function whileDevSays(words: string, act: () => Promise<unknown>) {
    const dev = startProcess(process.execPath, [CLI, 'dev'], { cwd, env });
    try {
      await eventually(() => (dev.output.stdout + dev.output.stderr).includes('Ctrl-C'));
      expect(dev.output.stdout + dev.output.stderr).toContain(words);
      await act();
    } finally {
      await dev.kill('SIGINT');
    }
  }
  const send = async () => expect(await z29c('send', 'command.json', '--wait')).toMatchObject({ code: 0 });

  await whileDevSays('is ready', async () => {
    cpSync(store, backup, {
      recursive: true,
      filter: (path) => !/\/(index|probes)\b/.test(path.slice(store.length)),
    });
    await send();
    await checkpointNoted();
  });
  rmSync(store, { recursive: true });
  renameSync(backup, store);
  expect((await z29c('doctor', '--accept-restore')).stdout).toContain('the store was not accepted');
  await whileDevSays('--accept-restore', async () =>
    expect((await z29c('doctor', '--accept-restore')).stdout).toContain('Work goes on from this copy'),
  );
  await whileDevSays('is ready', send);
  expect(readdirSync(join(cwd, '.z29c', 'sandbox')).filter((name) => name.endsWith('.json'))).toHaveLength(1);

  rmSync(store, { recursive: true });
  await whileDevSays('--adopt-store', async () =>
    expect((await z29c('doctor', '--adopt-store')).stdout).toContain('adopted the store'),
  );
  await whileDevSays('is ready', async () => {});
}, 240_000);
