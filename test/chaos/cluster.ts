// Temporal, two workers and two gateways, as processes that can be killed and frozen, and the store's volume.

import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createWriteStream, mkdirSync, mkdtempSync, renameSync, rmSync, symlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { startTemporal } from '../../apps/cli/dev/temporal-server';
import { INDEX_FILE } from '../../store/layout';
import { lockSqlite, untilIndexed } from '../support/index-rows';

/** A rebuild gives way to sends, so beside a large batch it takes many minutes. */
const REBUILD_PATIENCE_MS = 30 * 60_000;
/** A process that comes back after it is killed. `launch` gives its `pid` and when it is `ready` and has `ended`. */
class Service {
  #faults = Promise.resolve();

  constructor(name, launch, cluster) {
    Object.assign(this, { name, launch, cluster });
  }

  async start() {
    const life = await this.launch();
    this.life = life;
    life.ended.then(() => {
      life.over = true;
      if (!life.killed) this.cluster.deaths.push(this.name);
    });
    if (this.cluster.stopped) return this.kill();
    await Promise.race([life.ready, life.ended]);
  }

  signal(name) {
    if (this.life && !this.life.over) process.kill(this.life.pid, name);
  }

  async kill() {
    if (!this.life) return;
    this.life.killed = true;
    this.signal('SIGKILL');
    await this.life.ended;
  }

  /** A fault waits for the one before it to end. */
  suffer({ how, ms }, fired) {
    this.#faults = this.#faults.then(async () => {
      if (this.cluster.stopped) return;
      fired();
      if (how === 'kill') await this.kill();
      else this.signal('SIGSTOP');
      await sleep(ms);
      if (this.cluster.stopped) return;
      if (how !== 'kill') this.signal('SIGCONT');
      // A worker that is starting holds the volume, and waits for Temporal.
      else if (this.name === 'temporal') await this.start();
      // It would refuse to start on an empty mount point.
      else await this.cluster.volume.whileMounted(() => this.start());
    });
    return this.#faults;
  }
}

/** The store's directory is a link, so that an empty one can take its place at a stroke, as when a volume goes away. */
class Volume {
  #turn = Promise.resolve();

  constructor(directory) {
    this.directory = directory;
    mkdirSync(join(directory, 'volume'));
    this.#mount('volume');
  }

  #mount(target) {
    symlinkSync(target, join(this.directory, 'next'));
    renameSync(join(this.directory, 'next'), join(this.directory, 'store'));
  }

  whileMounted(work) {
    const done = this.#turn.then(work);
    this.#turn = done.catch(() => {});
    return done;
  }

  suffer({ ms }, fired) {
    return this.whileMounted(async () => {
      fired();
      this.#mount(mkdtempSync(join(this.directory, 'mount-point-')));
      await sleep(ms);
      this.#mount('volume');
    });
  }
}

export class Cluster {
  /** Processes that ended although nobody killed them. */
  deaths = [];
  stopped = false;

  /** `programs.worker` and `programs.gateway` are Node's arguments; a gateway also gets `--port`. */
  constructor({ directory, temporalPort, gatewayPorts, programs, env, hasIndex }) {
    this.hasIndex = hasIndex;
    const launchNode = (name, args) => () => {
      const child = spawn(process.execPath, args, { cwd: directory, env: { ...this.env, ...env } });
      const log = createWriteStream(join(directory, `${name}.log`), { flags: 'a' });
      child.stdout.pipe(log);
      child.stderr.pipe(log, { end: false });
      log.on('error', () => {});
      const ready = new Promise((resolve) =>
        child.stdout.on('data', (text) => text.includes('ready') && resolve()),
      );
      return { pid: child.pid, ready, ended: once(child, 'exit') };
    };
    const launchTemporal = async () => {
      const server = await startTemporal({ port: temporalPort, directory });
      this.env = Object.fromEntries(Object.entries(server.env).filter(([name]) => !name.startsWith('Z29C_')));
      return { pid: server.pid, ready: true, ended: server.failed.catch(() => {}) };
    };
    const node = (name, args) => new Service(name, launchNode(name, args), this);
    this.volume = new Volume(directory);
    this.services = {
      temporal: [new Service('temporal', launchTemporal, this)],
      worker: [1, 2].map((number) => node(`worker-${number}`, programs.worker)),
      gateway: gatewayPorts.map((port, index) =>
        node(`gateway-${index + 1}`, [...programs.gateway, '--port', port]),
      ),
    };
  }

  async start() {
    const { temporal, worker, gateway } = this.services;
    await temporal[0].start();
    await Promise.all([...worker, ...gateway].map((service) => service.start()));
    if (this.deaths.length) throw new Error(`${this.deaths.join(' and ')} did not start`);
  }

  suffer(fault, fired) {
    if (fault.role === 'index') return this.#harmIndex(fault, fired);
    if (fault.role === 'store') return this.volume.suffer(fault, fired);
    const services = this.services[fault.role];
    return services[fault.which % services.length].suffer(fault, fired);
  }

  #indexTurn = Promise.resolve();

  /** `lock`: a writer freezes inside a transaction, and is then killed. The plain workflow has no index to harm. */
  #harmIndex({ how, ms }, fired) {
    const file = join(this.volume.directory, 'volume', INDEX_FILE);
    this.#indexTurn = this.#indexTurn.then(async () => {
      if (this.hasIndex) await untilIndexed(join(this.volume.directory, 'z29c.yaml'), REBUILD_PATIENCE_MS);
      const release = this.hasIndex && how === 'lock' && (await lockSqlite(file));
      if (this.hasIndex && how === 'delete') rmSync(dirname(file), { recursive: true, maxRetries: 3 });
      fired();
      await sleep(ms);
      if (release) await release();
    });
    return this.#indexTurn;
  }

  /** Sends every signal before it first waits, so it also serves a process that is about to exit. */
  stop() {
    this.stopped = true;
    return Promise.all(
      Object.values(this.services)
        .flat()
        .map((service) => service.kill()),
    );
  }
}
