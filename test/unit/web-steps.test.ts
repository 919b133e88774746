import { keepSteps, listFallbackChoices, setFallback, tick } from '../../apps/web/send/steps';

const CHAIN = [
  { destination: 'peppol' },
  { destination: 'mail', fallbackFor: 'peppol', params: { to: 'ana@example.com' } },
  { destination: 'post', fallbackFor: 'mail', fallbackWithin: '3d' },
  { destination: 'archive', after: ['peppol'] },
];
const ticked = { steps: CHAIN, unticked: [] };
const spell = (steps) =>
  steps
    .map(({ destination, fallbackFor, after = [] }) =>
      [destination, fallbackFor && `for ${fallbackFor}`, ...after.map((id) => `after ${id}`)]
        .filter(Boolean)
        .join(' '),
    )
    .join(', ');

test.each([
  ['peppol', 'mail, post for mail, archive after mail'],
  ['mail', 'peppol, post for peppol, archive after peppol'],
  ['peppol mail post', 'archive'],
])('a copy without %s keeps the rest of the chain', (dropped, expected) =>
  expect(spell(keepSteps(CHAIN, ({ destination }) => !dropped.includes(destination)))).toBe(expected),
);

test('a step that is no fallback any more has no window either', () =>
  expect(keepSteps(CHAIN, ({ destination }) => destination === 'post')).toEqual([{ destination: 'post' }]));

test('unticking a step never turns its fallback into a send, and ticking it brings both back', () => {
  const without = tick(ticked, 'peppol', false);
  expect(spell(without.steps)).toBe('archive');
  expect(tick(without, 'peppol', true).steps.slice(1)).toEqual(CHAIN.slice(0, 3));
  expect(spell(tick(without, 'mail', true).steps)).toBe('archive, mail, post for mail');
});

test('a fallback that was taken off does not come back by itself, and keeps what was typed', () => {
  const plain = setFallback(ticked, 'peppol');
  expect(spell(plain.steps)).toBe('peppol, archive after peppol');
  expect(spell(tick(tick(plain, 'peppol', false), 'peppol', true).steps)).toBe('archive, peppol');
  expect(setFallback(plain, 'peppol', 'mail').steps.slice(2)).toEqual(CHAIN.slice(1, 3));
  expect(spell(setFallback(ticked, 'peppol', 'post').steps)).toBe(
    'peppol, archive after peppol, post for peppol',
  );
});

test.each([
  ['peppol', ['mail', 'post', 'fax']],
  ['post', ['fax']],
  ['archive', ['fax']],
])('%s is offered only fallbacks that the gateway takes', (id, expected) =>
  expect(listFallbackChoices(CHAIN, id, ['peppol', 'mail', 'post', 'archive', 'fax'])).toEqual(expected),
);
