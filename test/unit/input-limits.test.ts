import { describeFailure } from '../../apps/cli/failure';
import { printable } from '../../apps/cli/result';
import { toProblem } from '../../apps/gateway/problems';
import { parseAction } from '../../protocol/action';
import { parseCommand } from '../../protocol/command';
import { workflowIdOf } from '../../protocol/identity';
import { InvalidInputError, problemsOf } from '../../protocol/problems';

const command = (more = {}, body = 'Hello') => ({
  subject: 'acme',
  key: 'k',
  document: { template: 'letter', data: { body } },
  deliveries: [{ destination: 'mail' }],
  ...more,
});
const problemsIn = (input) => problemsOf(() => parseCommand(input));
const many = (count, make) => Array.from({ length: count }, (_, index) => make(index));
const marks = (count) => `a${'\u0301'.repeat(count / 2)}${'\u0323'.repeat(count / 2)}`;

describe('a long run of combining marks', () => {
  const message = expect.stringContaining('combining marks in a row');

  test('is refused in a value, a name and an action', () => {
    expect(problemsIn(command({}, marks(20_000)))).toEqual([{ field: 'document.data.body', message }]);
    expect(problemsIn(command({ metadata: { [marks(20_000)]: 1 } }))).toEqual([
      { field: 'metadata', message },
    ]);
    const action = { key: 'k', author: 'Ana', action: 'cancel', reason: marks(1000) };
    expect(problemsOf(() => parseAction(action))).toEqual([{ field: 'reason', message }]);
  });

  test('is judged alike by a client and by the worker that gets its normalised command', () => {
    expect(problemsIn(command({}, `x${'\u0344'.repeat(300)}`))).toMatchObject([{ message }]);
    const parsed = parseCommand(command({}, marks(512).repeat(3)));
    expect(parsed.document.data).toEqual({ body: marks(512).repeat(3).normalize('NFC') });
    expect(parseCommand(parsed)).toEqual(parsed);
  });

  test('keeps its identity in the longest key', () =>
    expect(workflowIdOf('acme', marks(254))).toBe(workflowIdOf('acme', marks(254).normalize('NFC'))));
});

describe('the problems of a refusal', () => {
  const unknownNames = (count) => many(count, (index) => `step-${index}`);

  test.each([
    ['40,000 unknown names in after', { deliveries: [{ destination: 'mail', after: unknownNames(40_000) }] }],
    [
      '20 unknown names in each after',
      { deliveries: many(20, (index) => ({ destination: `d${index}`, after: unknownNames(20) })) },
    ],
    ['100,000 bad deliveries', { deliveries: many(100_000, () => 0) }],
    ['40,000 unknown fields', Object.fromEntries(unknownNames(40_000).map((name) => [name, 0]))],
    ['an unknown field with a huge name', { ['x'.repeat(900_000)]: 0 }],
  ])('stay few and short for %s', (_, more) => {
    const problems = problemsIn(command(more));
    expect(problems.length).toBeGreaterThan(0);
    expect(problems.length).toBeLessThanOrEqual(101);
    expect(JSON.stringify(problems).length).toBeLessThan(30_000);
  });

  test('are capped by the gateway whoever found them, which says that there are more', () => {
    const { message, members } = toProblem(
      new InvalidInputError(
        'command',
        many(500, () => ({ field: 'x'.repeat(9000), message: 'no' })),
      ),
    );
    expect(members.problems).toHaveLength(101);
    expect(members.problems!.at(-1)!.message).toContain('more problems');
    expect(JSON.stringify([message, members]).length).toBeLessThan(70_000);
  });

  test('do not count one name that is repeated in after', () => {
    const deliveries = [{ destination: 'a' }, { destination: 'b', after: many(500, () => 'a') }];
    expect(parseCommand(command({ deliveries })).deliveries[1].after).toEqual(['a']);
  });
});

test.each(['\n', '\r', '\u2028'])('a line break (%j) in a message forges no line of the output', (end) => {
  const forged = `x${end}Erased 3 deliveries.`;
  const linesOf = (error) => printable(describeFailure(error).text).split(/[\n\r\u2028]/);
  expect(linesOf(new InvalidInputError('command', [{ field: forged, message: forged }]))).toHaveLength(2);
  expect(linesOf(new Error(forged))).not.toContain('Erased 3 deliveries.');
});
