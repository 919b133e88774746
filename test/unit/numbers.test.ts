import { isSameNumber, spellNumber } from '../../store/index/tags';

const isSame = (ours, theirs, title = 'Invoice') =>
  isSameNumber(spellNumber({ title: 'Invoice', number: ours }), spellNumber({ title, number: theirs }));

it.each([
  ['00101', '101'],
  ['INV-0042', 'inv 42'],
  ['INV-0042', 'INV42'],
  ['#1001', '1.001'],
  ['2026-001', '2026/1'],
  ['2026-001', '2026001'],
  ['RE-７', 're7'],
  ['000', '0'],
])('takes %s and %s for one number', (ours, theirs) => {
  expect([isSame(ours, theirs), isSame(theirs, ours)]).toEqual([true, true]);
});

it.each<any>([
  ['2026-1-11', '2026-11-1'],
  ['101', '11'],
  ['100', '10'],
  ['A-1', 'B-1'],
  ['1-A', 'A-1'],
  ['-', '/'],
  ['101', '101', 'Credit note'],
])('keeps %s and %s apart', (ours, theirs, title = undefined) => {
  expect(isSame(ours, theirs, title)).toBe(false);
});
