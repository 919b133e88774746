// `npm run chaos`. test/README.md explains it.
import { setMaxListeners } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Command, Option } from 'commander';
import { Sandbox } from '../../apps/testkit/sandbox/sandbox';
import { wholeNumber } from '../support/flags';
import { freePort, freeTemporalPort } from '../support/ports';
import { compareAnswers, countLeftOut } from './answers';
import { Cluster } from './cluster';
import { planOf } from './plan';
import { score } from './score';
import { SYSTEMS } from './systems';
import { Trial } from './trial';

const SHORT_INTENTS = 200;
const MUST_BE_ZERO = [
  'duplicates',
  'lost intents',
  'false verdicts',
  'wrong answers to repeats',
  'reviews inside window and budget',
  'rows unlike a fresh reindex',
  'left out of exports during faults',
  ...['statuses', 'a search', 'batch reports', 'batch counts', 'an export'].map((way) => `wrong in ${way}`),
];

const options = new Command('npm run chaos --')
  .option('--intents <count>', 'how many intents to send to each system', wholeNumber, 2000)
  .option('--express <count>', 'how many more to send to Z29C as rows of express batches', wholeNumber, 2000)
  .option('--short', `send ${SHORT_INTENTS} in each lane, with each kind of fault at least once`)
  .option('--seed <seed>', 'decides the faults and their moments', wholeNumber, 1)
  .option('--minutes <limit>', 'when to give up on a system', wholeNumber, 15)
  .addOption(new Option('--only <system>', 'run one system').choices(Object.keys(SYSTEMS)))
  .parse()
  .opts();
const [singles, rows] = options.short ? [SHORT_INTENTS, SHORT_INTENTS] : [options.intents, options.express];

let cluster;
// A frozen process would otherwise stay for ever.
process.on('exit', () => cluster?.stop());
for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, () => process.exit(1));

async function tryOut(system, directory) {
  const plan = planOf(options.seed, singles, system === SYSTEMS.plain ? 0 : rows);
  const began = Date.now();
  const seconds = () => Math.round((Date.now() - began) / 1000);
  const say = (line) => console.error(`${system.title}, ${seconds()} s: ${line}`);
  const signal = AbortSignal.timeout(options.minutes * 60_000);
  setMaxListeners(0, signal);
  const temporalPort = await freeTemporalPort();
  const gatewayPorts = [temporalPort + 1, temporalPort + 2];
  const sandbox = await Sandbox.start({ directory: join(directory, 'sandbox'), port: await freePort() });
  cluster = new Cluster({
    directory,
    temporalPort,
    gatewayPorts,
    ...(await system.setUp(directory, sandbox.url)),
  });
  const isOurs = system !== SYSTEMS.plain;
  const answers = isOurs ? { 'exports during faults': 0, 'left out of exports during faults': 0 } : {};
  const afterFault = async ({ role }) => {
    if (!isOurs || role !== 'worker') return;
    const leftOut = await countLeftOut(trial, (intent) => trial.effectsOf(intent).length);
    answers['left out of exports during faults'] += leftOut;
    answers['exports during faults']++;
  };
  const trial = new Trial({ plan, sandbox, cluster, gatewayPorts, signal, say, afterFault });

  const timeUp = new Promise((_, reject) => signal.addEventListener('abort', () => reject(signal.reason)));
  let index;
  const whole = async () => {
    await cluster.start();
    await trial.run();
    if (isOurs) Object.assign(answers, await compareAnswers(trial));
    index = await system.checkIndex?.(directory, cluster.env);
  };
  const trouble = await Promise.race([whole(), timeUp]).catch((error) =>
    signal.aborted ? `it did not finish in ${options.minutes} minutes` : error.message,
  );
  await cluster.stop();
  await sandbox.close();

  for (const intent of trial.intents) {
    const workflowId = intent.status?.workflowId;
    intent.effects = trial.effectsOf(intent);
    intent.review = workflowId && (await system.reviewOf(directory, workflowId));
  }
  const struck = Object.fromEntries(Object.entries(trial.struck).sort());
  const figures = {
    ...score(trial.intents),
    ...answers,
    ...index,
    'rows that a service submitted too': trial.intents.filter(({ batch, answers }) => batch && answers.length)
      .length,
    'requests by senders': trial.requests,
    ...struck,
    seconds: seconds(),
  };
  const processFaults = Object.entries(struck).filter(([name]) => !name.startsWith('network'));
  const checks = [
    [`finishes${trouble ? ` (${trouble})` : ''}`, !trouble],
    ['meets every planned fault', processFaults.reduce((sum, [, n]) => sum + n, 0) === plan.faults.length],
    [`has no process end by itself ${cluster.deaths.join(', ')}`.trim(), !cluster.deaths.length],
    ...(system === SYSTEMS.plain
      ? [['shows duplicates, so the faults bite', figures.duplicates > 0]]
      : [
          ...MUST_BE_ZERO.map((name) => [`has 0 ${name}`, figures[name] === 0]),
          ['is asked for an export while a worker is down', figures['exports during faults'] > 0],
          ['has a row for each intent', figures['rows in the index'] === plan.intents.length],
        ]),
  ];
  return { figures, checks };
}

async function main() {
  const table = {};
  const lines = [];
  const spent = [];
  for (const system of options.only ? [SYSTEMS[options.only]] : Object.values(SYSTEMS)) {
    const directory = mkdtempSync(join(tmpdir(), 'z29c-chaos-'));
    const { figures, checks } = await tryOut(system, directory);
    for (const [name, value] of Object.entries(figures))
      table[name] = { ...table[name], [system.title]: value };
    lines.push(...checks.map(([claim, holds]) => `${holds ? 'ok    ' : 'FAILED'} ${system.title} ${claim}`));
    if (checks.every(([, holds]) => holds)) spent.push(directory);
    else console.error(`The logs, store and database are kept in ${directory}`);
  }

  console.table(table);
  console.log(lines.join('\n'));
  const failed = lines.filter((line) => line.startsWith('FAILED')).length;
  console.log(`chaos: ${lines.length - failed} passed, ${failed} failed`);
  // Last, since a large run's files take minutes to delete.
  for (const directory of spent) rmSync(directory, { recursive: true, force: true, maxRetries: 3 });
  process.exit(failed ? 1 : 0);
}

void main();
