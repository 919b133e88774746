import { isMailbox, mailParams } from '../../destinations/mail/params';

test.each([
  ['ana@example.com', true],
  [' Ana Lima <ana@example.com> ', true],
  ['"Lima, Ana; b@c" <ana@example.com>', true],
  ['ana@example.com; bo@example.com', false],
  ['ana@example', false],
  ['', false],
])('whether %j is one mailbox: %s', (text, expected) => {
  expect(isMailbox(text)).toBe(expected);
});

// At these sizes, a cost that grows faster than the text would outlast any run of the tests.
test.each([
  ['signs and then commas', '@'.repeat(500_000) + ','.repeat(500_000)],
  ['nothing but signs', '@'.repeat(1e6)],
  ['one sign and then spaces', `@${' '.repeat(1e6)}a`],
])('a megabyte of %s is refused', (_, to) => {
  expect(mailParams.safeParse({ to }).error?.issues).toMatchObject([
    { message: expect.stringContaining('must be one e-mail address') },
  ]);
});

test('a list past the limit gets one message, not one for each item', () => {
  expect(mailParams.safeParse({ to: Array(1000).fill('@') }).error?.issues).toMatchObject([
    { path: ['to'], message: 'must hold at most 50 addresses' },
  ]);
});
