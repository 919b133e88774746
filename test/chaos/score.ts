import { CONTRACTS } from './plan';

const DEDUPING = ['keyed', 'both'];
const hasArrived = (state) => state === 'delivered' || state === 'duplicated';

/** A receipt for something that the destination did not hold then, or "no effect" for something that it holds. */
function isFalse({ state, reference, held }, effects) {
  if (hasArrived(state)) return !held.some((effect) => effect.reference === reference);
  return ['failed', 'cancelled', 'skipped'].includes(state) && effects.length > 0;
}

/** Every answer must name one workflow, and at most one may say that it was the first. */
const answersDisagree = (answers) =>
  answers.some(
    ({ code, body }) => ![200, 201].includes(code) || body.workflowId !== answers[0].body.workflowId,
  ) || answers.filter(({ code }) => code === 201).length > 1;

/** The figures of a run, from each intent's `answers`, `verdicts`, `review` and `decision`, and its `effects`. */
export function score(intents) {
  const count = (holds) => intents.filter(holds).length;
  const sum = (amount, of = intents) => of.reduce((total, intent) => total + amount(intent), 0);
  const duplicates = ({ effects, decision }) =>
    Math.max(0, effects.length - (decision === 'authorize-duplicate' ? 2 : 1));
  const byContract = (name, amount) =>
    Object.fromEntries(
      CONTRACTS.map((contract) => [
        `${name} at ${contract}`,
        sum(
          amount,
          intents.filter((intent) => intent.contract === contract),
        ),
      ]),
    );
  return {
    intents: intents.length,
    effects: sum(({ effects }) => effects.length),
    duplicates: sum(duplicates),
    ...byContract('duplicates', duplicates),
    'authorised duplicates': count(
      ({ effects, decision }) => decision === 'authorize-duplicate' && effects.length > 1,
    ),
    'lost intents': count(({ effects, verdicts }) => !effects.length || !hasArrived(verdicts.at(-1)?.state)),
    'false verdicts': count(({ verdicts, effects }) => verdicts.some((verdict) => isFalse(verdict, effects))),
    'wrong answers to repeats': count(({ answers }) => answersDisagree(answers)),
    reviews: count(({ review }) => review),
    ...byContract('reviews', ({ review }) => (review ? 1 : 0)),
    'reviews inside window and budget': count(
      ({ contract, review }) => review && DEDUPING.includes(contract) && review !== 'budget-spent',
    ),
    'reviews that found the document': count(({ decision }) => decision === 'attach-receipt'),
    'reviews that had it sent again': count(({ decision }) => decision === 'authorize-duplicate'),
  };
}
