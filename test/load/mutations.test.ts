import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { MUTATIONS, mutate } from '../simulation/mutations';
import { ROOT } from '../support/processes';
import { simulate } from '../support/simulate';

const scratch = mkdtempSync(join(tmpdir(), 'z29c-mutants-'));
afterAll(() => rmSync(scratch, { recursive: true, force: true }));

test.each(MUTATIONS)('without $rule, the simulation finds: $violation', async (mutation) => {
  const build = mkdtempSync(join(scratch, 'build-'));
  mutate(ROOT, build, mutation);

  const mutant = await simulate('--build', build, '--until', mutation.violation);
  const failure = mutant.tally.failures.find(({ kind }) => kind === mutation.violation);
  expect(failure).toBeDefined();
  expect(mutant.code).toBe(1);

  const seed = String(failure.seed);
  expect((await simulate('--build', build, '--seed', seed)).tally.violations[mutation.violation]).toBe(1);
  expect((await simulate('--seed', seed)).tally.failures).toEqual([]);
});

test('a mutation whose text has left the build is an error, not a pass', () => {
  const stale = { rule: 'a rule', edits: [['protocol/rules/decide.js', 'text that is not there', '']] };
  expect(() => mutate(ROOT, mkdtempSync(join(scratch, 'build-')), stale)).toThrow('Update the mutation');
});
