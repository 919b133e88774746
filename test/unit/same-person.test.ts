import { isSamePerson } from '../../protocol/rules/same-person';

const ana = { name: 'Ana', identity: 'company:1' };

test.each([
  ['under a new name', { name: 'Ana Newname', identity: 'company:1' }, true],
  ['a namesake', { name: 'Ana', identity: 'company:2' }, false],
  ['a token under her name', { name: 'Ana', identity: 'token:2' }, true],
  ['a token under another', { name: 'Ben', identity: 'token:1' }, false],
  ['her name alone, as 0.2.0 stored it', { name: 'Ana' }, true],
  ['a service that gave no name', {}, false],
])('Ana and %s', (_, other, expected) =>
  expect([isSamePerson(ana, other), isSamePerson(other, ana)]).toEqual([expected, expected]),
);
