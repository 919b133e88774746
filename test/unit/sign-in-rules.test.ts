import { People } from '../../apps/gateway/oidc/people';
import { oidcSettings } from '../../apps/gateway/oidc/settings';
import { HOUR } from '../../protocol/duration';

const BY_ADDRESS = { claim: 'email', value: 'Cy@example.org', subject: 'other', roles: ['sender'] };
const BY_GROUP = { value: 'billing', subject: 'acme', roles: ['sender'] };
const BY_ROLE = { claim: 'roles', value: 'Approver', subject: 'acme', roles: ['approver'] };
const cy = { email: 'cy@example.org' };
const overage = { _claim_names: { groups: 'src1' }, _claim_sources: { src1: {} } };

function signIn(rules, idToken, userInfo?) {
  const settings = { issuer: 'https://login.example', clientId: 'z29c', clientSecret: 'x'.repeat(24), rules };
  const people = new People(oidcSettings.parse(settings));
  const session = people.openSession({ idToken: { sub: '1', ...idToken }, userInfo }, Date.now() + HOUR);
  return 'refusal' in session ? session.refusal : people.bySession(session.cookie)!.caller;
}

test.each<[string, object[], object, unknown, string]>([
  ['a verified address', [BY_ADDRESS], { ...cy, email_verified: true }, {}, 'other'],
  ['one that is verified in words', [BY_ADDRESS], {}, { ...cy, email_verified: 'true' }, 'other'],
  ['one whose domain Entra has verified', [BY_ADDRESS], { ...cy, xms_edov: true }, cy, 'other'],
  ['one that the user info verifies', [BY_ADDRESS], cy, { ...cy, email_verified: true }, 'other'],
  ['one of which nothing is said', [BY_ADDRESS], cy, cy, 'unverified'],
  [
    'one beside another that is verified',
    [BY_ADDRESS],
    cy,
    { email: 'eve@example.org', email_verified: true },
    'unverified',
  ],
  ['one that is said to be unverified', [BY_ADDRESS], { ...cy, xms_edov: false }, {}, 'no-name'],
  ['an unverified address, with a group', [BY_ADDRESS, BY_GROUP], { ...cy, groups: ['billing'] }, {}, 'acme'],
  ['no group that fits', [BY_GROUP], { ...cy, groups: [] }, {}, 'no-role'],
  ['too many groups', [BY_GROUP], { ...cy, ...overage }, {}, 'too-many-groups'],
  ['too many, said by "hasgroups"', [BY_GROUP], { ...cy, hasgroups: true }, {}, 'too-many-groups'],
  [
    "too many, before another subject's rule",
    [BY_GROUP, BY_ADDRESS],
    { ...cy, xms_edov: true, ...overage },
    {},
    'too-many-groups',
  ],
  [
    'too many, with a role of the same subject',
    [BY_GROUP, BY_ROLE],
    { ...cy, ...overage, roles: ['Approver'] },
    {},
    'acme',
  ],
  ['too many, which the user info lists', [BY_GROUP], { ...cy, ...overage }, { groups: ['billing'] }, 'acme'],
  ['no user info, and all in the ID token', [BY_GROUP], { ...cy, groups: ['billing'] }, 'refused', 'acme'],
  [
    'no user info, and no groups',
    [BY_GROUP, BY_ADDRESS],
    { ...cy, email_verified: true },
    'refused',
    'provider',
  ],
  ['no user info, and no name', [BY_GROUP], { groups: ['billing'] }, 'refused', 'provider'],
])('%s', (_, rules, idToken, userInfo, expected) => {
  const caller = signIn(rules, idToken, userInfo);
  expect(typeof caller === 'string' ? caller : caller.subject).toBe(expected);
});

test('a person is the same under a new name, and another under the same one', () => {
  const [first, renamed, namesake] = [cy, { email: 'new@example.org' }, { ...cy, sub: '2' }].map(
    (claims) => (signIn([BY_GROUP], { ...claims, groups: ['billing'] }) as any).id,
  );
  expect([renamed === first, namesake === first]).toEqual([true, false]);
});
