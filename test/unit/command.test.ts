import { parseRetryAfter } from '../../destinations/retry-after';
import { commandDigest, parseCommand } from '../../protocol/command';
import { safeFilename } from '../../protocol/filename';
import { effectKeyOf, workflowIdOf } from '../../protocol/identity';

test.each([
  ['acme', 'inv-1042', 'delivery-13c54023bf02a856f8731ee62985ce53', 'afff0f21a12060cd008daf70ca923070'],
  ['a:b', 'c', 'delivery-a69a2448cd3d201fefdc93351d720fb2', 'c4677dc0c13d7f5a0c6f0f4e31db6502'],
  ['a', 'b:c', 'delivery-8609d893f7be2051b901851d951c8ed6', '1871e0b49fa2658f5838ea1baca65566'],
  ['acme', 'fäktura-1', 'delivery-b08fb8a1474b1c68c020128ed71b6e09', 'c1a5afa0fc160b4e781ce669950304f0'],
  [
    'acme',
    'fa\u0308ktura-1',
    'delivery-b08fb8a1474b1c68c020128ed71b6e09',
    'c1a5afa0fc160b4e781ce669950304f0',
  ],
])('subject %s and key %s have their published identities', (subject, key, workflowId, effectKey) => {
  expect([workflowIdOf(subject, key), effectKeyOf(workflowId, 'partner', 1)]).toEqual([
    workflowId,
    effectKey,
  ]);
});

const data = { name: 'Zoë', lines: [{ amount: 1 }, { amount: 2 }] };
const base = {
  subject: 'acme',
  key: 'k',
  deadline: '2026-12-01T09:30:00Z',
  document: { template: 'invoice', data },
  deliveries: [{ destination: 'a' }, { destination: 'b', after: ['a'] }],
};
const withData = (other) => ({ ...base, document: { template: 'invoice', data: other } });
const digest = (command) => commandDigest(parseCommand(command));

test.each([
  [
    'keys in another order, and 1.0 for 1',
    withData(JSON.parse('{"lines":[{"amount":1.0},{"amount":2e0}],"name":"Zoë"}')),
  ],
  ['decomposed text', withData({ ...data, name: 'Zoe\u0308' })],
  ['other metadata and confirmedAt', { ...base, metadata: { a: 1 }, confirmedAt: '2026-01-01T00:00:00Z' }],
  ['the deadline in another zone', { ...base, deadline: '2026-12-01T10:30:00.000+01:00' }],
  [
    'deliveries reordered, with defaults spelled out',
    {
      ...base,
      deliveries: [
        { id: 'b', destination: 'b', after: ['a', 'a'] },
        { destination: 'a', after: [], params: {} },
      ],
    },
  ],
])('a command with %s is the same command', (_, command) => {
  expect(digest(command)).toBe(digest(base));
});

test.each([
  ['lines reordered', withData({ ...data, lines: data.lines.toReversed() })],
  ['one amount changed', withData({ ...data, lines: [{ amount: 1 }, { amount: 3 }] })],
  ['an order dropped', { ...base, deliveries: [{ destination: 'a' }, { destination: 'b' }] }],
  ['another deadline', { ...base, deadline: '2026-12-02T09:30:00Z' }],
])('a command with %s is another command', (_, command) => {
  expect(digest(command)).not.toBe(digest(base));
});

const nested = (depth) => (depth ? { a: nested(depth - 1) } : 1);
const many = (count) => Array.from({ length: count }, (_, n) => ({ id: `d${n}`, destination: 'a' }));

test.each([
  [
    withData(JSON.parse('{"n":9007199254740993}')),
    'document.data.n: is a number that JSON cannot hold exactly (the limit is 2^53); send it as a string',
  ],
  [withData({ when: new Date() }), 'document.data.when: is not a JSON value'],
  [withData({ text: '\ud83d' }), 'document.data.text: holds half of a character'],
  [withData(JSON.parse('{"__proto__":1}')), 'has a field named __proto__'],
  [withData(nested(31)), 'is nested more than 32 levels deep'],
  [withData({ text: 'é'.repeat(600_000) }), 'is larger than the limit of 1 MiB'],
  [{ ...base, deliveries: many(21) }, 'deliveries: must hold at most 20 deliveries'],
  [{ ...base, deliveries: [] }, 'deliveries: must name at least one destination'],
  [{ ...base, key: 1042 }, 'key: must be text; put it in quotes'],
  [{ ...base, key: 'k'.repeat(256) }, 'key: must be at most 255 characters'],
  [{ ...base, subject: undefined }, 'subject: is required'],
  [{ ...base, deadline: '2026-12-01 09:30' }, 'deadline: must be a date and time with its zone'],
  [
    { ...base, deliveries: [{ destination: 'a', url: 'x' }] },
    'deliveries[0].url: is not a known field; remove it or use one of: id, destination, after, params',
  ],
  [
    { ...base, document: { template: 'invoice' } },
    'document: needs either "template" and "data", or "upload" alone',
  ],
  [
    { ...base, deliveries: [{ destination: 'a' }, { destination: 'a' }] },
    'deliveries[1].id: "a" is used twice',
  ],
  [{ ...base, deliveries: [{ destination: 'generate' }] }, '"generate" is reserved'],
  [
    { ...base, deliveries: [{ destination: 'a', after: ['z'] }] },
    'deliveries[0].after: "z" is not a delivery of this command',
  ],
  [
    {
      ...base,
      deliveries: [
        { destination: 'a', after: ['b'] },
        { destination: 'b', after: ['a'] },
      ],
    },
    'makes a cycle among a, b',
  ],
  [{ ...base, deliveries: [{ destination: 'a', after: ['a'] }] }, 'makes a cycle among a'],
  [{ ...base, corrects: workflowIdOf('acme', 'k') }, 'corrects: names this same request'],
])('a bad command is refused with its field and remedy (%#)', (command, message) => {
  expect(() => parseCommand(command)).toThrow(message);
});

test('a command at each limit is taken', () => {
  for (const command of [
    withData(nested(30)),
    withData({ text: 'x'.repeat(1_048_000) }),
    { ...base, deliveries: many(20) },
  ]) {
    expect(parseCommand(command).key).toBe('k');
  }
});

test.each([
  ['Rechnung Müller’s łódź.PDF', 'Rechnung Müller’s łódź.pdf'],
  ['../2026/a\r\nBcc: x', '-2026-a Bcc- x.pdf'],
  ['請'.repeat(200), `${'請'.repeat(83)}.pdf`],
  [' .pdf', 'fallback.pdf'],
])('the file name %j becomes %j', (requested, name) => {
  expect(safeFilename(requested, 'fallback')).toBe(name);
});

test.each([
  ['120', 120_000],
  ['2147484', 86_400_000],
  [String(Date.parse('2026-12-01T09:31:00Z') / 1000), 60_000],
  [String(Date.parse('2026-12-01T09:31:00Z')), 60_000],
  [String(Date.parse('2026-12-01T09:29:00Z') / 1000), undefined],
  ['Wed, 01 Dec 2027 09:31:00 GMT', 86_400_000],
  ['Tue, 01 Dec 2026 09:31:00 GMT', 60_000],
  ['Tue Dec  1 09:31:00 2026', 60_000],
  ['Tue, 01 Dec 2026 09:29:00 GMT', undefined],
  ['-3', undefined],
  ['soon 2030', undefined],
])('Retry-After: %s asks for %s ms', (header, wait) => {
  expect(parseRetryAfter(header, Date.parse('2026-12-01T09:30:00Z'))).toBe(wait);
});
