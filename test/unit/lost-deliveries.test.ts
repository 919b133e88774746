import { effectKeyOf, withdrawalKeyOf } from '../../protocol/identity';
import { describeLoss } from '../../store/lost-deliveries';

const ID = `z29c-${'a'.repeat(32)}`;

function lostStep(withdrawal) {
  const step = {
    id: 'mail',
    revision: 5,
    state: 'delivered',
    attempts: 1,
    effectKey: effectKeyOf(ID, 'mail', 1),
  };
  const snapshot = { digest: `sha256:${'b'.repeat(64)}`, steps: [{ ...step, withdrawal }] };
  return describeLoss(ID, [{ snapshot, running: false, isIdle: false }]).steps[0];
}

// A store that kept the request and lost the end would otherwise carry out a withdrawal that a person has cancelled.
test.each(['failed', 'cancelled', 'sending'])(
  'a withdrawal that was last seen %s counts as lost',
  (state) => {
    const withdrawal = { state, attempts: 2, effectKey: withdrawalKeyOf(ID, 'mail', 1, 2) };
    expect(lostStep(withdrawal).withdrawalGeneration).toBe(2);
  },
);

test('a step that nobody withdrew has no lost withdrawal', () => {
  expect(lostStep(undefined).withdrawalGeneration).toBeUndefined();
});
