import fc from 'fast-check';
import { parseRetryAfter } from '../../destinations/retry-after';
import { actionDigest, parseAction } from '../../protocol/action';
import { ACTIONS } from '../../protocol/action-table';
import { commandDigest, parseCommand } from '../../protocol/command';
import { DAY, formatDuration, HOUR, MINUTE, parseDuration, SECOND } from '../../protocol/duration';
import { effectKeyOf, workflowIdOf } from '../../protocol/identity';
import { normaliseJson } from '../../protocol/json';
import { isInvalidInput } from '../../protocol/problems';
import { backoffMs, blockedWaitMs } from '../../protocol/rules/decide';
import { inDependencyOrder } from '../../protocol/step-order';

fc.configureGlobal({
  seed: Number(process.env.PROPERTY_SEED ?? 29),
  numRuns: Number(process.env.PROPERTY_RUNS ?? 150),
});

const holds = (...parts: any[]) => fc.assert((fc.property as any)(...parts));

/** Rich in letters that have more than one Unicode form. */
const text = fc.string({ unit: fc.constantFrom(...'ab:1 "\\äÅÅéệ한ﬁ😀', 'e\u0301', '\u0323'), maxLength: 8 });
const label = text.map((rest) => `k${rest}`);
const number = fc.oneof(fc.maxSafeInteger(), fc.double({ min: -1e9, max: 1e9, noNaN: true }));
const field = label.map((name) => name.normalize('NFC'));
const { json } = fc.letrec((tie) => ({
  json: fc.oneof(
    { maxDepth: 3 },
    fc.oneof(text, number, fc.boolean(), fc.constant(null)),
    fc.array(tie('json'), { maxLength: 3 }),
    fc.dictionary(field, tie('json'), { maxKeys: 3 }),
  ),
}));
const object = fc.dictionary(field, json, { maxKeys: 4 });
const time = fc.integer({ min: 0, max: Date.UTC(2100, 0, 1) / SECOND }).map((seconds) => seconds * SECOND);
const instant = time.map((ms) => new Date(ms).toISOString());
const junk = fc.anything({
  withBigInt: true,
  withDate: true,
  withMap: true,
  withBoxedValues: true,
  withNullPrototype: true,
  withTypedArray: true,
  withSparseArray: true,
  stringUnit: 'binary',
  maxDepth: 2,
});

const deliveries = fc
  .array(fc.record({ links: fc.array(fc.nat(), { maxLength: 3 }), params: object }), {
    minLength: 1,
    maxLength: 4,
  })
  .map((steps) =>
    steps.map(({ links, params }, index) => ({
      id: `step-${index}`,
      destination: 'partner',
      after: index ? links.map((link) => `step-${link % index}`) : [],
      params,
    })),
  );
const command = fc.record(
  {
    subject: label,
    key: label,
    document: fc.record({ template: fc.constant('letter'), data: object }),
    deliveries,
    confirmedAt: instant,
    deadline: instant,
    metadata: object,
  },
  { requiredKeys: ['subject', 'key', 'document', 'deliveries'] },
);
const digestOf = (input) => commandDigest(parseCommand(input));

/** The same value as another system might write it: decomposed text, and fields in the opposite order. */
function respelt(value) {
  if (typeof value === 'string') return value.normalize('NFD');
  if (Array.isArray(value)) return value.map(respelt);
  if (!value || typeof value !== 'object') return value;
  return Object.fromEntries(
    Object.entries(value)
      .reverse()
      .map(([name, item]) => [respelt(name), respelt(item)]),
  );
}

/** A copy with one field, at any depth, replaced. */
function withJunkAt(value, path: number[], replacement) {
  const names = value && typeof value === 'object' ? Object.keys(value) : [];
  if (!path.length || !names.length) return replacement;
  const name = names[path[0] % names.length];
  return Object.assign(Array.isArray(value) ? [...value] : { ...value }, {
    [name]: withJunkAt(value[name], path.slice(1), replacement),
  });
}
const spoilt = (valid) =>
  fc
    .tuple(valid, fc.array(fc.nat(), { maxLength: 4 }), junk)
    .map(([value, path, bad]) => withJunkAt(value, path, bad));

/** What is accepted must survive the store and Temporal, which hold it as JSON. */
function expectStableOrRefused(parse, input) {
  let parsed;
  try {
    parsed = parse(input);
  } catch (error) {
    if (!isInvalidInput(error)) throw error;
    expect(error.problems.length).toBeGreaterThan(0);
    return;
  }
  expect(parse(JSON.parse(JSON.stringify(parsed)))).toEqual(parsed);
}

describe('normalisation', () => {
  test('changes nothing the second time, and nothing that JSON keeps', () =>
    holds(fc.oneof(json, junk), (value) =>
      expectStableOrRefused((input) => normaliseJson('value', input), value),
    ));

  test('gives one value for every Unicode form and order of fields', () =>
    holds(json, (value) => {
      expect(normaliseJson('value', respelt(value))).toEqual(normaliseJson('value', value));
    }));

  test('refuses a number that JSON would round, wherever it stands', () =>
    holds(
      object,
      fc.double().filter((value) => !(Math.abs(value) <= Number.MAX_SAFE_INTEGER)),
      (rest, amount) => {
        expect(() => normaliseJson('value', [{ ...rest, amount }])).toThrow('send it as a string');
      },
    ));
});

describe("a command's digest", () => {
  test('ignores Unicode forms, the order of fields and of deliveries, the key, the confirmation and metadata', () =>
    holds(command, label, instant, object, (one, key, confirmedAt, metadata) => {
      const reordered = one.deliveries
        .toReversed()
        .map((step) => ({ ...step, after: step.after.toReversed() }));
      expect(digestOf(respelt({ ...one, key, confirmedAt, metadata, deliveries: reordered }))).toBe(
        digestOf(one),
      );
    }));

  test('ignores the zone in which a deadline is written', () =>
    holds(command, time, fc.integer({ min: 1, max: 9 }), (one, ms, hours) => {
      const local = new Date(ms + hours * HOUR).toISOString().replace('.000Z', `+0${hours}:00`);
      expect(digestOf({ ...one, deadline: local })).toBe(
        digestOf({ ...one, deadline: new Date(ms).toISOString() }),
      );
    }));

  test('changes with any one value of the data or the parameters', () =>
    holds(command, fc.array(fc.nat(), { maxLength: 4 }), (one, path) => {
      const changed = (value) => withJunkAt({ value }, [0, ...path], 'changed').value;
      const withData = (value) => ({ ...one, document: { ...one.document, data: { value } } });
      const withParams = (value) => ({ ...one, deliveries: [{ destination: 'partner', params: { value } }] });
      const { data } = one.document;
      expect(digestOf(withData(changed(data)))).not.toBe(digestOf(withData(data)));
      expect(digestOf(withParams(changed(data)))).not.toBe(digestOf(withParams(data)));
    }));

  test('changes with the order of a list, the subject, a destination and the deadline', () =>
    holds(command, fc.uniqueArray(fc.integer(), { minLength: 2 }), (one, lines) => {
      const base = { ...one, deadline: undefined, document: { template: 'letter', data: { lines } } };
      const variants = [
        base,
        { ...base, document: { template: 'letter', data: { lines: lines.toReversed() } } },
        { ...base, subject: `${one.subject}x` },
        { ...base, deliveries: one.deliveries.map((step) => ({ ...step, destination: 'other' })) },
        { ...base, deadline: '2030-01-01T00:00:00Z' },
      ];
      expect(new Set(variants.map(digestOf)).size).toBe(variants.length);
    }));
});

describe('identities', () => {
  test.each([
    ['acme', 'inv-1042', 'delivery-13c54023bf02a856f8731ee62985ce53', 'afff0f21a12060cd008daf70ca923070'],
    ['a:b', 'c', 'delivery-a69a2448cd3d201fefdc93351d720fb2', 'c4677dc0c13d7f5a0c6f0f4e31db6502'],
    ['a', 'b:c', 'delivery-8609d893f7be2051b901851d951c8ed6', '1871e0b49fa2658f5838ea1baca65566'],
    ['acme', 'fäktura-1', 'delivery-b08fb8a1474b1c68c020128ed71b6e09', 'c1a5afa0fc160b4e781ce669950304f0'],
  ])('of %s and %s are the published ones', (subject, key, workflowId, effectKey) => {
    expect(workflowIdOf(subject, key)).toBe(workflowId);
    expect(effectKeyOf(workflowId, 'partner', 1)).toBe(effectKey);
  });

  test('depend on where the subject ends and the key begins, and not on their Unicode form', () =>
    holds(label, label, label, (a, b, c) => {
      expect(workflowIdOf(a + b, c)).not.toBe(workflowIdOf(a, b + c));
      expect(workflowIdOf(respelt(a), respelt(b))).toBe(workflowIdOf(a, b));
    }));
});

describe('the parser of commands', () => {
  test('accepts a sound one, and puts each delivery after those that it waits for', () =>
    holds(command, (one) => {
      const ordered = inDependencyOrder(
        parseCommand({ ...one, deliveries: one.deliveries.toReversed() }).deliveries,
      );
      const ids = ordered.map(({ id }) => id);
      expect(ids).toHaveLength(one.deliveries.length);
      for (const [index, { after }] of ordered.entries())
        expect(ids.slice(0, index)).toEqual(expect.arrayContaining(after));
    }));

  test('names the problem with anything else, or accepts it in a form that it accepts again', () =>
    holds(spoilt(command), (input) => expectStableOrRefused(parseCommand, input)));

  test('treats an instant of any year and zone in the same way', () =>
    holds(
      command,
      fc.constantFrom('0000-01-01', '0001-01-01', '1969-12-31', '2024-02-29', '2026-02-29', '9999-12-31'),
      fc.constantFrom('00:00:00', '23:59:59.999999', '23:59:60', '24:00:00', '12:00'),
      fc.constantFrom('Z', '+14:00', '-12:00', '+23:59', '-00:00', '+0100', ''),
      (one, day, hour, zone) =>
        expectStableOrRefused(parseCommand, { ...one, deadline: `${day}T${hour}${zone}` }),
    ));
});

describe('the parser of signals', () => {
  const NEEDS = {
    'attach-receipt': {
      stepRevision: 3,
      artifactDigest: `sha256:${'0'.repeat(64)}`,
      evidence: 'Seen',
      reason: 'Same',
    },
    'authorize-duplicate': { stepRevision: 3, residualRisk: 'A second copy' },
    waive: { stepRevision: 3, residualRisk: 'No copy' },
    approve: { artifactDigest: `sha256:${'a'.repeat(64)}` },
    'link-duplicate': { reference: 'r-2', evidence: 'Seen' },
    dismiss: { reason: 'Phoned' },
  };
  const action = fc
    .record({ key: label, author: label, action: fc.constantFrom(...ACTIONS) })
    .map((common) => ({ ...common, ...NEEDS[common.action] }));

  test('gives a respelt action the same digest, and another author another', () =>
    holds(action, (one) => {
      const digest = actionDigest(parseAction(one));
      expect(actionDigest(parseAction(respelt(one)))).toBe(digest);
      expect(actionDigest(parseAction({ ...one, author: `${one.author}x` }))).not.toBe(digest);
    }));

  test('refuses an action that lacks any field which it needs, and names the field', () =>
    holds(action, fc.nat(), (one, index) => {
      const name = Object.keys(one)[index % Object.keys(one).length];
      expect(() => parseAction({ ...one, [name]: undefined })).toThrow(`${name}: `);
    }));

  test('names the problem with anything else, or accepts it in a form that it accepts again', () =>
    holds(spoilt(action), (input) => expectStableOrRefused(parseAction, input)));
});

describe('durations', () => {
  test('are read back as they were printed', () =>
    holds(fc.nat(36_500), fc.constantFrom(1, SECOND, MINUTE, HOUR, DAY), (amount, unit) => {
      expect(parseDuration(formatDuration(amount * unit))).toBe(amount * unit);
    }));

  test('are the sum of their parts', () =>
    holds(
      fc.array(fc.nat(999), { minLength: 5, maxLength: 5 }),
      fc.constantFrom('', ' '),
      ([d, h, m, s, ms], gap) => {
        const written = [`${d}d`, `${h}h`, `${m}m`, `${s}s`, `${ms}ms`].join(gap);
        expect(parseDuration(written)).toBe(d * DAY + h * HOUR + m * MINUTE + s * SECOND + ms);
      },
    ));

  test('are refused without a unit, with a sign, or with anything left over', () =>
    holds(
      fc.nat(),
      fc.constantFrom('#', '-#s', '+#s', '#s#', '#e3s', '#,5s', '#M', '#sec', 's#', '#s.'),
      (amount, form) => {
        expect(parseDuration(form.replaceAll('#', String(amount)))).toBeUndefined();
      },
    ));

  test('never make an invalid date', () =>
    holds(fc.stringMatching(/^(\d{1,20}(\.\d{1,12})? ?(ms|[smhd])){1,3}$/), (written) => {
      expect(new Date(Date.now() + (parseDuration(written) ?? 0)).getTime()).toBeGreaterThan(0);
    }));
});

describe('Retry-After', () => {
  const seconds = fc.oneof(
    fc.integer({ min: 1, max: 600 }),
    fc.integer({ min: 2_147_000, max: 300_000_000 }),
  );
  /** The three forms of RFC 9110. */
  function httpDates(ms: number) {
    const date = new Date(ms);
    const [weekday, day, month, year, clock] = date.toUTCString().replace(',', '').split(' ');
    const longDay = date.toLocaleDateString('en', { weekday: 'long', timeZone: 'UTC' });
    return [
      date.toUTCString(),
      `${longDay}, ${day}-${month}-${year.slice(2)} ${clock} GMT`,
      `${weekday} ${month} ${day.replace(/^0/, ' ')} ${clock} ${year}`,
    ];
  }
  const now = fc
    .integer({ min: Date.UTC(2025, 0, 1) / SECOND, max: Date.UTC(2039, 0, 1) / SECOND })
    .map((s) => s * SECOND);

  test('gives the same wait as seconds and in each form of date', () =>
    holds(now, seconds, (at, wait) => {
      for (const header of [String(wait), ` ${wait} `, ...httpDates(at + wait * SECOND)])
        expect([header, parseRetryAfter(header, at)]).toEqual([header, Math.min(wait * SECOND, DAY)]);
    }));

  test('gives nothing for a time that has passed, or a negative number', () =>
    holds(now, seconds, (at, ago) => {
      for (const header of [`-${ago}`, ...httpDates(at - ago * SECOND)])
        expect(parseRetryAfter(header, at)).toBeUndefined();
    }));

  test('gives nothing or a wait that ends on a valid date, whatever the header holds', () =>
    holds(
      now,
      fc.oneof(
        fc.string(),
        fc.stringMatching(/^\d{1,400}(\.\d+)?$/),
        fc.stringMatching(/^Mon, \d\d \w{3} \d{1,7} \d\d:\d\d:\d\d GMT$/),
      ),
      (at, header) => {
        expect(new Date(at + (parseRetryAfter(header, at) ?? 1)).getTime()).toBeGreaterThan(at);
      },
    ));
});

test('a backoff is never nothing and never passes its maximum, and a blocked step waits at least that long', () =>
  holds(
    fc.integer({ min: 1, max: HOUR }),
    fc.integer({ min: 1, max: DAY }),
    fc.integer({ min: 1, max: 5000 }),
    fc.uuid(),
    (initialMs, maxMs, tries, attemptId) => {
      const policy = { attempts: 8, initialMs, maxMs };
      expect(backoffMs(policy, tries, attemptId)).toBeGreaterThan(0);
      expect(backoffMs(policy, tries, attemptId)).toBeLessThanOrEqual(maxMs);
      expect(blockedWaitMs(policy, attemptId)).toBeGreaterThanOrEqual(maxMs);
    },
  ));
