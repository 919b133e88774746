// A volume that is not mounted looks like an empty directory, in which every document is unsent.
import { mkdirSync, readdirSync, renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { accessRules, openGateway } from '../support/gateway';
import { smtpRig } from '../support/stand-ins/smtp';
import { collect, eventually } from '../support/waiting';
import { idOf, type World, worldTest } from '../support/world';

const PDF = Buffer.from('%PDF-1.7\n%%EOF');

/** Returns how to mount it again, which gives what was written under the mount point. */
function unmount({ directory }: World) {
  const [store, volume] = ['store', 'volume'].map((name) => join(directory, name));
  renameSync(store, volume);
  mkdirSync(store);
  return () => {
    const written = readdirSync(store, { recursive: true });
    rmSync(store, { recursive: true });
    renameSync(volume, store);
    return written;
  };
}

worldTest('no mail goes while the volume is away, and one goes once it is back', async (world) => {
  let mount: (() => unknown) | undefined;
  const relay = await smtpRig({
    onConnect(_, done) {
      mount ??= unmount(world);
      done();
    },
  });
  world.configure((config) => {
    config.destinations.mail = relay.settings;
  });
  const worker = await world.spawnWorker();
  const workflowId = await world.submit(world.command([{ destination: 'mail', params: relay.params }]));
  await world.blockedBy(workflowId, 'empty or not mounted');
  expect(relay.messages).toHaveLength(0);

  expect(mount!()).toEqual([]);
  await worker.kill();
  await world.startWorker();
  await world.wait(workflowId, 'delivered');
  expect(relay.messages).toHaveLength(1);
  await relay.close();
});

worldTest('an outcome that meets the empty mount point is kept until the volume is back', async (world) => {
  await world.startWorker();
  const command = world.command('opaque');
  let mount: (() => unknown) | undefined;
  world.fault(command, 'opaque', {
    async after() {
      mount = unmount(world);
    },
  });
  const workflowId = await world.submit(command);
  await eventually(() => world.logs.some(({ msg }) => msg === 'journal write failed'), 30_000);
  expect(mount!()).toEqual([]);
  await world.wait(workflowId, 'delivered');
  expect((await world.journal(workflowId, 'opaque')).map(({ type }) => type)).toEqual(['claim', 'outcome']);
  expect(world.effects(workflowId, 'opaque')).toHaveLength(1);
});

worldTest('neither a gateway nor the command line takes an upload onto the mount point', async (world) => {
  world.configure((config) => {
    config.access = accessRules(world.subject);
  });
  const gateway = await openGateway(world);
  const mount = unmount(world);
  const upload = () => gateway.call('PUT /v1/uploads', { body: PDF });
  expect((await upload()).status).toBeGreaterThanOrEqual(500);
  const command = world.command('opaque', { document: { file: world.file('a.pdf', PDF) } });
  expect((await world.cli('send', world.file('command.json', command))).stderr).toContain(
    'empty or not mounted',
  );
  expect(await world.client.status(idOf(command))).toBeUndefined();

  expect(mount()).toEqual([]);
  expect((await upload()).status).toBe(200);
  await gateway.stop();
});

worldTest('nothing starts on an empty or another store, until an operator adopts it', async (world) => {
  world.configure((config) => {
    config.access = accessRules(world.subject);
  });
  await (await world.startWorker()).stop();
  const mount = unmount(world);
  await expect(world.startWorker()).rejects.toThrow(/empty or not mounted.*z29c doctor --adopt-store/);
  await expect(openGateway(world)).rejects.toThrow('empty or not mounted');
  expect(await collect(world.store.list(''))).toEqual([]);

  expect((await world.cli('doctor', '--adopt-store')).stdout).toContain('adopted the store');
  const worker = await world.startWorker();
  expect((await world.deliver(world.command('opaque'))).state).toBe('delivered');
  await worker.stop();
  mount();
  await expect(world.startWorker()).rejects.toThrow('but the one that Temporal knows is');
});

worldTest('an installation of 0.1.0, which noted no id, is known by its sweep', async (world) => {
  await (await world.startWorker()).stop();
  const noted = world.temporal.schedule.getHandle(`${world.env.Z29C_TASK_QUEUE}-store`);
  await noted.delete();
  const mount = unmount(world);
  await expect(world.startWorker()).rejects.toThrow('empty or not mounted');
  mount();
  await world.startWorker();
  expect((await noted.describe()).state.paused).toBe(true);
});
