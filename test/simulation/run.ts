// `npm run simulate`. test/README.md explains it.
import { existsSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { Command } from 'commander';
import { wholeNumber } from '../support/flags';
import { ROOT } from '../support/processes';
import { FAULTS } from './faults';
import { VIOLATIONS } from './oracle';
import { loadProduct } from './product';
import { World } from './world';

const SEEDS_PER_CHECKPOINT = 10_000;
const FAILURES_SHOWN = 5;
/** A run of this many seeds that never met one of `EXPECTED_MARKS` has stopped testing it, and fails. */
const SEEDS_FOR_COVERAGE = 20_000;
const EXPECTED_MARKS = [
  ...Object.values(FAULTS).flat(),
  ...['move', 'edit request', 'remove', 'strengthen', 'weaken'].map((change) => `config: ${change}`),
  ...[
    'delivered',
    'bounced',
    'duplicated',
    'failed',
    'cancelled',
    'skipped',
    'waived',
    'withdrawn',
    'standby',
    'erased',
  ].map((end) => `end: ${end}`),
  ...['response', 'replay', 'lookup', 'manual'].map((via) => `receipt: ${via}`),
  ...['applied', 'already-applied', 'rejected', 'key-conflict'].map((status) => `verdict: ${status}`),
  ...['no-contract', 'window-expired', 'budget-spent', 'config-changed', 'not-found', 'stopped-in-doubt'].map(
    (code) => `review: ${code}`,
  ),
  ...['approval', 'paused', 'scheduled'].map((hold) => `hold: ${hold}`),
  ...['pause', 'resume', 'cancel'].map((action) => `batch: ${action}`),
  ...['given a run', 'settled with no run', "raced by a plain client's start"].map(
    (what) => `express: ${what}`,
  ),
  ...[
    'recorded',
    'already-recorded',
    'forged',
    'before the reply',
    'while outcome-unknown',
    'while waived',
    'of a duplicate',
  ].map((what) => `report: ${what}`),
  ...['writes lost', 'noticed', 'accepted', 'express row run again'].map((what) => `restore: ${what}`),
  ...['failed', 'bounced', 'waived'].map((cause) => `fallback: arrived, as the step before it ${cause}`),
  'fallback: run started for an express row',
  'review: store-restored',
  'missing volume noticed',
  'repeat dropped',
  'retry planned',
  'authorised duplicate',
  'late news announced',
];

const options = new Command('npm run simulate --')
  .option('--seeds <count>', 'how many seeds to run', wholeNumber, 20_000)
  .option('--million', 'run a million')
  .option('--from <seed>', 'the first seed', wholeNumber, 1)
  .option('--seed <seed>', 'run this one, and print all that happens', wholeNumber)
  .option('--checkpoint <file>', 'keep the tally here, and go on from it; delete it when the code changes')
  .option('--until <violation>', 'stop at the first violation of this kind')
  .option('--build <folder>', 'the build to test', join(ROOT, 'dist'))
  .option('--json', 'print the tally as JSON')
  .parse()
  .opts();

const traced = options.seed !== undefined;
const from = options.seed ?? options.from;
const seeds = traced ? 1 : options.million ? 1_000_000 : options.seeds;
const product = loadProduct(options.build);
// Stacks for the injected errors would take a fifth of the time.
if (!traced) Error.stackTraceLimit = 0;

function startingTally() {
  const { checkpoint } = options;
  if (!checkpoint || !existsSync(checkpoint)) {
    const violations = Object.fromEntries(VIOLATIONS.map((kind) => [kind, 0]));
    return {
      from,
      seeds: 0,
      failed: 0,
      cpuSeconds: 0,
      violations,
      failures: [],
      marks: { executions: 0, effects: 0 },
    };
  }
  const kept = JSON.parse(readFileSync(checkpoint, 'utf8'));
  if (kept.from !== from) throw new Error(`${checkpoint} began at seed ${kept.from}; pass that as --from`);
  return kept;
}

const tally = startingTally();
const cpuSecondsBefore = tally.cpuSeconds;
function checkpoint() {
  const { user, system } = process.cpuUsage();
  tally.cpuSeconds = Math.round(cpuSecondsBefore + (user + system) / 1e6);
  if (!options.checkpoint) return;
  writeFileSync(`${options.checkpoint}.tmp`, JSON.stringify(tally));
  renameSync(`${options.checkpoint}.tmp`, options.checkpoint);
}

let world;
// It would have ended a real worker.
process.on('unhandledRejection', (error) =>
  world.oracle.fail('unexpected error', `unhandled: ${error.stack}`),
);

async function runSeeds() {
  while (tally.seeds < seeds && !tally.violations[options.until]) {
    const seed = from + tally.seeds++;
    world = new World(product, seed, tally.marks, traced && !options.json ? console.log : undefined);
    const violations = await world.run();
    await nextTurn();
    if (violations.length) tally.failed++;
    for (const kind of new Set(violations.map((violation) => violation.kind))) {
      if (tally.violations[kind]++ < FAILURES_SHOWN)
        tally.failures.push({ seed, ...violations.find((violation) => violation.kind === kind) });
    }
    if (tally.seeds % SEEDS_PER_CHECKPOINT) continue;
    checkpoint();
    if (!options.json) console.error(`${tally.seeds} of ${seeds} seeds, ${tally.failed} failed`);
  }
  checkpoint();
}

function report() {
  const unmet = tally.seeds < SEEDS_FOR_COVERAGE ? [] : EXPECTED_MARKS.filter((mark) => !tally.marks[mark]);
  process.exitCode = tally.failed || unmet.length ? 1 : 0;
  if (options.json) {
    console.log(JSON.stringify({ ...tally, unmet }));
  } else {
    const table = (counts) =>
      counts.map(([name, count]) => `${String(count).padStart(10)}  ${name}`).join('\n');
    if (!traced) console.log(`What happened:\n${table(Object.entries(tally.marks).sort())}\n`);
    console.log(`Seeds with a violation:\n${table(Object.entries(tally.violations))}\n`);
    for (const { seed, kind, message } of tally.failures)
      console.log(`${kind}: ${message}\n  npm run simulate -- --seed ${seed}`);
    if (unmet.length) console.log(`Never happened, so never tested: ${unmet.join(', ')}`);
    console.log(`Seeds ${from} to ${from + tally.seeds - 1} took ${tally.cpuSeconds} s of CPU.`);
    console.log(`simulation: ${tally.seeds - tally.failed} passed, ${tally.failed} failed`);
  }
}

void runSeeds().then(report, (error) => {
  console.error(`Seed ${from + tally.seeds - 1} broke the simulation itself:`, error);
  process.exitCode = 1;
});
