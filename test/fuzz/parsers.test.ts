// `npm run fuzz`. FUZZ_SEED chooses other inputs, and FUZZ_SCALE=20 tries twenty times as many, and larger ones.
import fc from 'fast-check';
import { isInvalidInput } from '../../protocol/problems';
import { excessGrowth, type Shape } from './growth';
import { ATS_AND_COMMAS, MARKS, PARSERS, type Parser, VALUE_PARSERS } from './parsers';

const seed = Number(process.env.FUZZ_SEED ?? 1);
const scale = Number(process.env.FUZZ_SCALE ?? 1);
const INPUTS = 500 * scale;
const RANDOM_SHAPES = 15 * scale;
const MAX_SIZE = scale > 1 ? 2 ** 17 : 2 ** 15;
/** A hundred problems of a usual length, many times over. */
const MAX_REFUSAL_CHARACTERS = 100_000;

jest.setTimeout(120_000 * scale);

/** Lets the documented refusal pass, and no other error. */
function tolerating<Input>(parse: (input: Input) => unknown, refuses = false) {
  return (input: Input) => {
    try {
      parse(input);
    } catch (error) {
      if (!refuses || !isInvalidInput(error)) throw error;
      const { length } = JSON.stringify(error.problems);
      if (!error.problems.length || length > MAX_REFUSAL_CHARACTERS)
        throw new Error(`A refusal of ${length} characters`);
    }
  };
}

function texts({ samples, pieces }: Parser) {
  const run = fc.array(fc.constantFrom(...pieces), { maxLength: 12 }).map((some) => some.join(''));
  const damaged = fc
    .tuple(fc.constantFrom(...samples), fc.nat(), fc.nat(4), run)
    .map(([sample, place, cut, added]) => {
      const at = place % (sample.length + 1);
      return sample.slice(0, at) + added + sample.slice(at + cut);
    });
  return fc.oneof(run, damaged, damaged, fc.string({ unit: 'binary' }));
}

function shapesFor({ pieces, shapes = [] }: Parser): Shape[] {
  const piece = fc.constantFrom(...pieces);
  const end = fc.oneof(fc.constant(''), piece);
  const pump = fc.array(piece, { minLength: 1, maxLength: 2 }).map((some) => some.join(''));
  const random = fc.record({
    prefix: end,
    pumps: fc.array(pump, { minLength: 1, maxLength: 2 }),
    suffix: end,
  });
  return [
    ...shapes,
    ...pieces.flatMap((one) => [{ pumps: [one] }, { prefix: '1', pumps: [one], suffix: 'x' }]),
    ...fc.sample(random, { seed, numRuns: RANDOM_SHAPES }),
  ];
}

describe.each(Object.entries(PARSERS))('%s', (_, parser) => {
  const parse = tolerating(parser.parse, parser.refuses);

  test('is read or refused, with no other error', () => {
    for (const sample of parser.samples) parser.parse(sample);
    fc.assert(fc.property(texts(parser), parse), { seed, numRuns: INPUTS });
  });

  test('has a cost that grows no faster than its size', () =>
    expect(
      shapesFor(parser).flatMap(
        (shape) => excessGrowth(parse, shape, MAX_SIZE / (parser.slowness ?? 1)) ?? [],
      ),
    ).toEqual([]));
});

const pathsIn = (value: unknown): string[][] => [
  [],
  ...Object.entries(value && typeof value === 'object' ? value : {}).flatMap(([name, item]) =>
    pathsIn(item).map((path) => [name, ...path]),
  ),
];

function withValueAt(value: any, [name, ...rest]: string[], replacement: unknown) {
  if (name === undefined) return replacement;
  const item = withValueAt(value[name], rest, replacement);
  return Array.isArray(value) ? value.with(Number(name), item) : { ...value, [name]: item };
}

describe.each(Object.keys(VALUE_PARSERS))('the %s', (name) => {
  test('is read or refused with any JSON in any place', () => {
    const [parse, sample] = VALUE_PARSERS[name];
    parse(sample);
    const odd = [
      '{"toString":1}',
      '{"__proto__":{}}',
      '{"$rows":null}',
      '[[]]',
      '1e308',
      '"\\ud800"',
      '"constructor"',
    ];
    const values = fc.oneof(
      fc.jsonValue(),
      fc.constantFrom(...odd).map((text) => JSON.parse(text)),
    );
    const check = tolerating(parse, true);
    fc.assert(
      fc.property(fc.constantFrom(...pathsIn(sample)), values, (path, value) =>
        check(withValueAt(sample, path, value)),
      ),
      { seed, numRuns: 2 * INPUTS },
    );
  });
});

describe('the search for growth', () => {
  test.each([
    ['normalising without a limit', (text) => text.normalize('NFC'), MARKS],
    ['a pattern that backtracks', (text) => /@.*[,;\s].*@/s.test(text), ATS_AND_COMMAS],
  ])('finds %s', (_, parse, shape) => expect(excessGrowth(parse, shape, 2 ** 17)).toMatch(/ms at/));

  test('passes work that is slow but linear', () => {
    const slow = (text: string) => [...text].map(() => new Intl.Locale('de').maximize());
    expect(excessGrowth(slow, MARKS, MAX_SIZE)).toBeUndefined();
  });
});
