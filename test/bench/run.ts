// npm run bench [-- PART...]. README.md lists the parts, and gives the method.

import { execFileSync } from 'node:child_process';
import { cpus } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { totalOf } from '../../dist/client/list';
import { startPostgres } from '../servers/postgres';
import { eventually } from '../support/waiting';
import { express, expressCost, expressScale, held } from './batches';
import { exportMemory } from './export';
import { fairness } from './fairness';
import { html } from './html';
import { blocked, memory, renders } from './isolation';
import { median, ratio, show, timed, times } from './measure';
import { cpuMs, createRig, memoryMb } from './rig';
import { searchPostgres, searchSqlite } from './search';
import { stops } from './stops';

const IN_FLIGHT = 32;
const ROUNDS = 3;
const PER_ROUND = 200;
const LONE_SAMPLES = 31;
/** A delivery is alone only once the server has indexed the one before, and fired a burst's stale timeouts. */
const LONE_PAUSE_MS = 200;
const LEFTOVER_TIMERS_MS = 12_000;

async function throughput(rig, { deliver, server, worker }, count = PER_ROUND) {
  const used = () => [rig.sink.received, cpuMs(server.pid), cpuMs(worker.child.pid)];
  const before = used();
  const ms = await timed(() => times(count, deliver, IN_FLIGHT));
  const [received, serverMs, workerMs] = used().map((value, index) => value - before[index]);
  if (received !== count) throw new Error(`${count} deliveries, but the destination received ${received}`);
  return { rate: (count * 1000) / ms, serverMs: serverMs / count, workerMs: workerMs / count };
}

/** The contenders take turns, so that a drift in the machine falls on all of them. */
async function race(rig, contenders, rounds = ROUNDS) {
  const samples = contenders.map(() => ({ rounds: [], lone: [] }));
  for (const { deliver } of contenders) await times(PER_ROUND, deliver, IN_FLIGHT);
  for (let round = 0; round < rounds; round++) {
    for (const [index, contender] of contenders.entries()) {
      samples[index].rounds.push(await throughput(rig, contender));
    }
  }
  await sleep(LEFTOVER_TIMERS_MS);
  for (let turn = 0; turn < LONE_SAMPLES; turn++) {
    for (const [index, { deliver }] of contenders.entries()) {
      await sleep(LONE_PAUSE_MS);
      samples[index].lone.push(await timed(deliver));
    }
  }
  const results = [];
  for (const [index, { name, start }] of contenders.entries()) {
    const { rounds, lone } = samples[index];
    const [rate, serverMs, workerMs] = ['rate', 'serverMs', 'workerMs'].map((field) =>
      median(rounds.map((one) => one[field])),
    );
    const handle = await start();
    await handle.result();
    const events = (await handle.describe()).historyLength;
    show(
      name,
      `${rate.toFixed(1)}/s`,
      `lone ${median(lone).toFixed(0)} ms`,
      `${events} events`,
      `CPU each: server ${serverMs.toFixed(0)} ms, worker ${workerMs.toFixed(0)} ms`,
    );
    results.push({ rate, lone: median(lone), events });
  }
  return results as any[];
}

const PARTS = {
  async speed(rig) {
    const contenders = [await rig.bare(), await rig.z29c('z29c')];
    const [bare, ours] = await race(rig, contenders);
    ratio("throughput, over bare's", ours.rate / bare.rate, 'at least', 0.85);
    ratio("a lone delivery, over bare's", ours.lone / bare.lone, 'at most', 1.4);
    ratio('history events', ours.events, 'at most', 26);

    // On queues with no worker, so that a start is all that the server does.
    const idle = await rig.z29c('idle', { idle: true });
    const pairs = await times(400, async () => [
      await timed(idle.start),
      await timed(() => contenders[0].start('bare-idle')),
    ]);
    const [receipt, start] = [0, 1].map((side) => median(pairs.slice(100).map((pair) => pair[side])));
    show('a receipt, and a bare start', `${receipt.toFixed(1)} ms`, `${start.toFixed(1)} ms`);
    ratio('a receipt, over a bare start', receipt / start, 'at most', 1.3);
  },

  async local(rig) {
    const contenders = [
      await rig.z29c('as-shipped'),
      await rig.z29c('local-generation', { local: 'prepare' }),
      await rig.z29c('local-generation-and-send', { local: 'prepare,advance' }),
    ];
    await race(rig, contenders);
  },

  async reviews(rig) {
    const ours = await rig.z29c('reviews');
    const rate = async () =>
      median((await times(ROUNDS, () => throughput(rig, ours))).map((round: any) => round.rate));
    const addReviews = (count) =>
      times(count, async () => ours.client.wait((await ours.start('lossy')).workflowId), IN_FLIGHT);
    const waiting = () => totalOf(ours.client.temporal, { state: 'needs-review' });
    async function settle(count) {
      // Lists lag behind a burst.
      await eventually(async () => (await waiting()) === count, 600_000);
      await sleep(LEFTOVER_TIMERS_MS);
    }

    await times(PER_ROUND, ours.deliver, IN_FLIGHT);
    const withNone = await rate();
    let peak = 0;
    const watch = setInterval(() => {
      peak = Math.max(peak, memoryMb(ours.worker.child.pid));
    }, 2000);
    await addReviews(5000);
    await settle(5000);
    const withMany = await rate();
    clearInterval(watch);
    show('reviews waiting', await waiting());
    ratio('peak memory of worker and renderers, GB', peak / 1024, 'at most', 1);
    show('throughput with none and with 5,000', `${withNone.toFixed(1)}/s`, `${withMany.toFixed(1)}/s`);
    ratio('throughput with 5,000 reviews, over none', withMany / withNone, 'at least', 0.8);
  },

  async scale(rig) {
    const ours = await rig.z29c('scale');
    await times(PER_ROUND, ours.deliver, IN_FLIGHT);
    const thousands: any[] = await times(10, async () => ({
      ...(await throughput(rig, ours, 1000)),
      mb: memoryMb(ours.worker.child.pid),
    }));
    show('each thousand, per second', ...thousands.map(({ rate }) => rate.toFixed(0)));
    show('memory after each, MB', ...thousands.map(({ mb }) => mb));
    const overall = 10 / thousands.reduce((sum, { rate }) => sum + 1 / rate, 0);
    ratio('the rate of 10,000, over the first 1,000', overall / thousands[0].rate, 'at least', 0.8);
    const [storeKb] = execFileSync('du', ['-sk', join(rig.directory, 'store')], { encoding: 'utf8' }).split(
      '\t',
    );
    const [allKb] = execFileSync('du', ['-sk', rig.directory], { encoding: 'utf8' }).split('\t');
    show(
      'disk for each delivery, KB',
      `store ${(+storeKb / rig.sink.received).toFixed(0)}`,
      `Temporal ${((+allKb - +storeKb) / rig.sink.received).toFixed(0)}`,
    );
  },

  async index(rig) {
    const postgres = await startPostgres(rig.directory);
    const indexes = {
      none: { type: 'none' },
      SQLite: undefined,
      PostgreSQL: { type: 'postgres', url: await postgres.createDatabase() },
    };
    const contenders: any[] = [];
    for (const [name, index] of Object.entries(indexes)) {
      rig.configure({ index, store: { type: 'directory', path: `store-${name}` } });
      contenders.push(await rig.z29c(`index-${name}`));
    }
    const [without, ...others] = await race(rig, contenders, 7).finally(postgres.close);
    for (const [place, { rate }] of others.entries())
      ratio(
        `throughput with ${Object.keys(indexes)[place + 1]}, over none`,
        rate / without.rate,
        'at least',
        0.93,
      );
  },

  'search-sqlite': searchSqlite,
  'search-postgres': searchPostgres,
  stops,
  export: exportMemory,
  held,
  express,
  'express-cost': expressCost,
  'express-scale': expressScale,
  renders,
  html,
  fairness,
  blocked,
  memory,
};

async function main() {
  const asked = process.argv.slice(2);
  if (asked.some((name) => !PARTS[name])) throw new Error(`The parts are: ${Object.keys(PARTS).join(', ')}`);
  console.log(`${cpus().length} × ${cpus()[0].model}, Node ${process.version}`);
  for (const name of asked.length ? asked : Object.keys(PARTS)) {
    console.log(`\n${name}`);
    const rig = await createRig();
    await PARTS[name](rig).finally(rig.close);
  }
}

main();
