import { planOf } from '../chaos/plan';
import { score } from '../chaos/score';

const one = { reference: 'r-1' };
const two = { reference: 'r-2' };
const answer = (code, workflowId = 'w') => ({ code, body: { workflowId } });
const sound = {
  contract: 'keyed',
  answers: [answer(201), answer(200)],
  effects: [one],
  verdicts: [{ state: 'delivered', reference: 'r-1', held: [one] }],
};
const faultsOf = (intent) =>
  Object.keys(score([sound])).filter((name) => score([{ ...sound, ...intent }])[name] > score([sound])[name]);

test('a sound intent counts as one intent and one effect, and nothing else', () => {
  expect(Object.entries(score([sound])).filter(([, count]) => count)).toEqual([
    ['intents', 1],
    ['effects', 1],
  ]);
});

test.each([
  ['a second effect', { effects: [one, two] }, ['effects', 'duplicates', 'duplicates at keyed']],
  [
    'a third effect after one was authorised',
    { effects: [one, two, two], decision: 'authorize-duplicate' },
    expect.arrayContaining(['duplicates']),
  ],
  ['an intent that Temporal does not know', { verdicts: [] }, ['lost intents']],
  ['an intent that stays open', { verdicts: [{ state: 'waiting' }] }, ['lost intents']],
  [
    'a receipt for nothing',
    { effects: [], verdicts: [{ state: 'delivered', held: [] }] },
    ['lost intents', 'false verdicts'],
  ],
  [
    'a receipt for another document',
    { verdicts: [{ state: 'delivered', reference: 'r-2', held: [one] }] },
    ['false verdicts'],
  ],
  [
    'a failure before an effect',
    { verdicts: [{ state: 'failed', held: [] }, ...sound.verdicts] },
    ['false verdicts'],
  ],
  ['two first answers', { answers: [answer(201), answer(201)] }, ['wrong answers to repeats']],
  ['two workflows', { answers: [answer(201), answer(200, 'other')] }, ['wrong answers to repeats']],
  [
    'a needless review',
    { review: 'no-contract' },
    ['reviews', 'reviews at keyed', 'reviews inside window and budget'],
  ],
])('the chaos run counts %s', (_, intent, counted) => {
  expect(faultsOf(intent)).toEqual(counted);
});

test('a seed gives one plan, in which even a short run kills and freezes each kind of process, unmounts the store and harms the index', () => {
  expect(planOf(7, 200)).toEqual(planOf(7, 200));
  expect(planOf(7, 200)).not.toEqual(planOf(8, 200));
  expect(new Set(planOf(7, 200).faults.map(({ role, how }) => `${how} ${role}`)).size).toBe(9);
});
