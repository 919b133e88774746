// Runs the simulation, and holds each sentence about each status against what the destinations really hold.
// `node -r ./test/support/typescript.js test/support/check-words.ts SEEDS` prints the tally as JSON.
import { join } from 'node:path';
import { loadProduct } from '../simulation/product';
import { World } from '../simulation/world';
import { ROOT } from './processes';

const built = (file) => require(join(ROOT, 'dist', file));
const { presentStatus } = built('protocol/present');
const { overallState } = built('protocol/states');
const { explain } = built('protocol/reasons');
const { deliverySummary, stepSummary } = built('protocol/words/summary');
const { tally: figuresOf } = built('protocol/figures');

/** What a reader takes each phrase to claim about one destination. It shares nothing with the product's words. */
const CLAIMS: [RegExp, (truth) => boolean][] = [
  [
    /(?<!whether |that )\b(it (had )?arrived|destination has the document|was delivered|^Delivered)/i,
    (t) => t.copies > 0,
  ],
  [
    /(?<!that )nothing (arrived|was sent)|before anything arrived|was not delivered, and/i,
    (t) => t.copies === 0,
  ],
  [/(?<!possibly |withdrawal )more than once/, (t) => t.copies > 1],
  [/^it arrived(, and|\.|;)|destination has the document|^Delivered$/i, (t) => t.copies === 1],
  [/^it may have arrived\./i, (t) => t.copies <= 1],
  [/destination has the document/, (t) => t.remaining > 0],
  [/(?<!whether it )was withdrawn|taken back|withdrawn$|had taken effect/i, (t) => t.withdrawals > 0],
  [/, and was withdrawn|taken back|^Withdrawn$/, (t) => t.remaining === 0],
  [/was not withdrawn|before it took effect|^Withdrawal (failed|cancelled)/, (t) => t.withdrawals === 0],
  [/(another|copy) remains|others remain/, (t) => t.remaining > 0],
  // Doubting an arrival for which there is a receipt invites a second copy.
  [/whether it arrived|^it may have arrived|an earlier attempt may have arrived\./i, (t) => !t.hasReceipt],
];

/** For the sentence of 0.1.0 that names no destination. */
const ONLY_SOME = /reached only some|^Partly delivered/;

/** What 0.1.0 said of a delivery, by its state alone. */
const OLD_TEXTS = {
  'needs-review': 'Nobody can know whether it arrived, so a person must decide.',
  delivered: 'Every destination has the document.',
  'partly-delivered': 'It reached only some of those that it was meant for.',
  unresolved: 'A reviewer closed it without knowing whether it arrived.',
  failed: 'It was not delivered, and will not be.',
  cancelled: 'It was stopped, and nothing arrived.',
  withdrawn: 'It was delivered, then taken back.',
};

/** Each sentence, with the steps that it is about. */
function sentencesOf(status): [string, string[]][] {
  const all = status.steps.map(({ id }) => id);
  const { label, text } = deliverySummary(status);
  const whole = text.split(/(?<=\.) /).map((sentence) => {
    const [, where, said] = /^At (.*?): (.*)$/.exec(sentence) ?? [];
    return [said ?? sentence, where && where !== 'every destination' ? where.split(', ') : all];
  });
  const each = status.steps.flatMap((step) => {
    const summary = stepSummary(step);
    return [summary.label, summary.text, step.reason, step.withdrawal?.reason].map((said) => [
      said,
      [step.id],
    ]);
  });
  // A label is about some step or other, unless there is only one.
  const labelled = all.length === 1 || ONLY_SOME.test(label) ? [[label, all]] : [];
  return [...labelled, ...whole, ...each];
}

const oldSentencesOf = ({ state, steps }): [string, string[]][] => [
  [OLD_TEXTS[state], steps.map(({ id }) => id)],
  ...steps.flatMap(({ id, reason, withdrawal }) =>
    [reason, withdrawal?.reason].map((each) => [each && explain({ code: each.code }), [id]]),
  ),
];

const asOldWorkersWrite = ({ doubts, resolvedBy, withdrawal, ...view }) => ({
  ...view,
  ...(withdrawal && { withdrawal: asOldWorkersWrite(withdrawal) }),
});

const tally = { statuses: 0, kinds: {}, untrue: {}, untrueOfOldStatuses: {}, untrueInOldWords: {} };

function truthAt(world, { id, receipt, reports = [] }) {
  const destination = world.destinations.get(id);
  const [sends, withdrawals] = [destination.held('send'), destination.held('withdrawal')];
  // A withdrawal with no reference goes by the document's name, and takes one copy.
  const taken = new Set(withdrawals.map(({ request }) => request.content.split(',').at(-1)));
  const left = sends.filter(({ reference }) => !taken.has(reference)).length;
  return {
    sends,
    withdrawalKeys: withdrawals.map(({ key }) => key),
    copies: sends.length,
    withdrawals: withdrawals.length,
    remaining: Math.max(0, left - Number(taken.has(''))),
    hasReceipt: Boolean(receipt),
    hasBounced: reports.some(({ status }) => status === 'bounced'),
  };
}

function check(world, views, seed) {
  const truths = Object.fromEntries(views.map((view) => [view.id, truthAt(world, view)]));
  const snapshotOf = (steps) => ({ steps, artifact: {}, state: overallState({ steps, artifact: {} }) });
  const judge = (sentences, untrue) => {
    for (const [sentence = '', ids] of sentences) {
      // What follows in brackets is about one attempt, in the adapter's words.
      const [said] = sentence.split(' (');
      const isFalse = ONLY_SOME.test(said)
        ? ids.every((id) => truths[id].hasReceipt && !truths[id].hasBounced)
        : CLAIMS.some(([phrase, holds]) => phrase.test(said) && !ids.every((id) => holds(truths[id])));
      if (isFalse) untrue[said] ??= seed;
    }
  };
  judge(oldSentencesOf(snapshotOf(views)), tally.untrueInOldWords);

  for (const [steps, untrue] of [
    [views, tally.untrue],
    [views.map(asOldWorkersWrite), tally.untrueOfOldStatuses],
  ]) {
    const status = presentStatus(world.workflowId, snapshotOf(steps));
    judge(sentencesOf(status), untrue);
    for (const step of status.steps) {
      const { sends, withdrawalKeys } = truths[step.id];
      const { withdrawal, keysInDoubt = [] } = step;
      const references = [step.receipt, ...(step.duplicates ?? [])].map((receipt) => receipt?.reference);
      // A status of 0.1.0 does not say whether the attempt that it shows as under way has been claimed.
      const underWay = (effect) =>
        untrue !== tally.untrue && effect.state === 'sending' ? [effect.effectKey] : [];
      const named = [...keysInDoubt, ...underWay(step)];
      const unlisted = sends.filter(
        ({ key, reference }) => !references.includes(reference) && !named.includes(key),
      );
      // A reviewer's receipt stands for one copy, whichever they saw. If that one's key is listed, it covers another.
      const seen =
        step.receipt?.via === 'manual' && sends.find(({ reference }) => reference === step.receipt.reference);
      if (unlisted.length > (seen && named.includes(seen.key) ? 1 : 0))
        untrue['a copy has neither a receipt nor a key in doubt'] ??= seed;
      const unnamed = (key) => ![...(withdrawal.keysInDoubt ?? []), ...underWay(withdrawal)].includes(key);
      if (withdrawal && !withdrawal.receipt && withdrawalKeys.some(unnamed))
        untrue['a withdrawal has neither a receipt nor a key in doubt'] ??= seed;
      tally.kinds[stepSummary(step).kind] = true;
    }
    const { duplicatedSteps, possibleDuplicates, outcomes } = figuresOf([status]);
    const twice = status.steps.filter(
      (step) => truths[step.id].copies > 1 && step.state !== 'sending',
    ).length;
    if (twice > duplicatedSteps + possibleDuplicates || (twice && outcomes.delivered))
      untrue['the figures miss a second copy'] ??= seed;
    tally.kinds[deliverySummary(status).kind] = true;
  }
  tally.statuses++;
}

async function runSeed(product, seed) {
  const world: any = new World(product, seed, {}, undefined);
  const { oracle, reviewers, destinations } = world;
  const [stored, reported] = [oracle.stored.bind(oracle), oracle.reported.bind(oracle)];
  const entries = new Map<string, number>();
  const views = new Map();
  const asked = new Set();
  const askOnce = (action, { id }, fields = {}) => {
    if (asked.has(`${action} ${id}`)) return;
    asked.add(`${action} ${id}`);
    const order = { ...reviewers.order(action, id), ...fields };
    world.timeline.after(world.random.span(1, 20_000), () => reviewers.send(order));
  };
  oracle.stored = (key, ...rest) => {
    const [, id] = /\/(\w+)-[0-9a-f]{8}\.(send|withdrawal)/.exec(key) ?? [];
    entries.set(id, (entries.get(id) ?? 0) + 1);
    stored(key, ...rest);
  };
  // A view that the journal has overtaken is out of date, not untrue.
  const isCurrent = ({ id, revision }) => revision === 1 + (entries.get(id) ?? 0);
  oracle.reported = (view) => {
    reported(view);
    if (oracle.erased || !isCurrent(view)) return;
    views.set(view.id, view);
    const all = [...destinations.keys()].map((id) => views.get(id));
    check(
      world,
      all.every((each) => each && isCurrent(each)) ? all : [{ ...view, fallbackFor: undefined }],
      seed,
    );
    // The simulation's own reviewers seldom withdraw or cause a duplicate, and that is where words go wrong.
    const other = destinations
      .get(view.id)
      .held('send')
      .find(({ reference }) => reference !== view.receipt?.reference);
    if (view.state === 'outcome-unknown' && seed % 3 === 0)
      askOnce('authorize-duplicate', view, { stepRevision: view.revision, residualRisk: 'a second copy' });
    if (view.receipt && other && seed % 4 < 2)
      askOnce('link-duplicate', view, { reference: other.reference, evidence: 'seen' });
    if (view.receipt && seed % 2) askOnce('withdraw', view);
  };
  await world.run();
}

async function main() {
  Error.stackTraceLimit = 0;
  const product = loadProduct(join(ROOT, 'dist'));
  for (let seed = 1; seed <= Number(process.argv[2]); seed++) await runSeed(product, seed);
  console.log(JSON.stringify({ ...tally, kinds: Object.keys(tally.kinds).sort() }));
}

void main();
