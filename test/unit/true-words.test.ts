import { join } from 'node:path';
import { LABELS } from '../../protocol/words/summary';
import { startProcess } from '../support/processes';

const SUPPORT = join(__dirname, '..', 'support');
const SEEDS = Number(process.env.WORDS_SEEDS ?? 1200);
/** These are states of a run, and the simulation shows only its steps. */
const NOT_SIMULATED = ['recorded', 'preparing', 'interrupted', 'erased'];

let tally: any;
beforeAll(async () => {
  // In a process of its own, since jest's sandbox would slow it several times.
  const args = ['-r', join(SUPPORT, 'typescript.js'), join(SUPPORT, 'check-words.ts'), String(SEEDS)];
  const { stdout, stderr } = await startProcess(process.execPath, args).ended;
  if (!stdout) throw new Error(`The simulation did not finish:\n${stderr}`);
  tally = JSON.parse(stdout);
}, 300_000);

test('no sentence, key list or figure claims more than the simulated destinations hold', () => {
  expect(tally.untrue).toEqual({});
});

test('nor does any for a status with only the fields that 0.1.0 wrote', () => {
  expect(tally.untrueOfOldStatuses).toEqual({});
});

test('the simulation reaches every kind of summary', () => {
  expect([...tally.kinds, ...NOT_SIMULATED].sort()).toEqual(Object.keys(LABELS).sort());
});

test('the same check catches words that follow from the state alone', () => {
  expect(Object.keys(tally.untrueInOldWords)).toEqual(
    expect.arrayContaining([
      'It was delivered, then taken back.',
      'It reached only some of those that it was meant for.',
      'Nobody can know whether it arrived, so a person must decide.',
      'A reviewer closed it without knowing whether it arrived.',
      'Cancelled before anything arrived.',
    ]),
  );
});
