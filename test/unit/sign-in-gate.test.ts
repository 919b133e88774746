import { Rehearsal } from '../../apps/testkit';
import { SignInGate } from '../../destinations/sign-in-gate';
import { useClosing } from '../support/stand-ins/serving';
import { sftpRig } from '../support/stand-ins/sftp';
import { smtpRig } from '../support/stand-ins/smtp';

const closing = useClosing();
const BURST = 30;

/** Deliveries through one adapter, as in one worker, that all make their move at once. */
async function burst(rig, changes = {}) {
  const options = { params: rig.params, settings: { ...rig.settings, timeout: '20s', ...changes } };
  const all = await Promise.all(Array.from({ length: BURST }, () => Rehearsal.of(options)));
  for (const delivery of all) delivery.destination = all[0].destination;
  return (await Promise.all(all.map((delivery) => delivery.move()))).map(({ view }) => view);
}

describe.each([
  ['SMTP', smtpRig, (rig) => rig.logins.length],
  ['SFTP', sftpRig, (rig) => rig.seen.filter((request) => request === 'LOGIN').length],
])('a burst over %s', (_, start: () => Promise<any>, signIns) => {
  test('on wrong credentials signs in about as often as one send, and every step is blocked', async () => {
    const rig = await closing(start());
    const wrong = rig.wrongCredentials;
    await (await Rehearsal.of({ params: rig.params, settings: { ...rig.settings, ...wrong } })).move();
    const ofOne = signIns(rig);
    expect(ofOne).toBeGreaterThan(0);

    for (const view of await burst(rig, wrong))
      expect(view).toMatchObject({ state: 'blocked', reason: { code: 'credentials' } });
    // On a busy machine some may come only after the first refusal.
    expect(signIns(rig) - ofOne).toBeLessThanOrEqual(3 * ofOne);
    expect(rig.held()).toEqual([]);
  });

  test('on the right ones is all delivered', async () => {
    const rig = await closing(start());
    for (const view of await burst(rig)) expect(view.state).toBe('delivered');
    expect(rig.held()).toHaveLength(BURST);
  });
});

describe('the gate', () => {
  const fail = (error: string) => () => Promise.reject(error);
  const open = () => new SignInGate((error) => error === 'refused');
  const outcomes = async (...calls: Promise<unknown>[]) =>
    (await Promise.allSettled(calls)).map((call: any) => call.value ?? call.reason);

  test('shares no other failure than a refusal', async () => {
    const gate = open();
    expect(
      await outcomes(
        gate.pass(fail('cut')),
        gate.pass(async () => 'in'),
      ),
    ).toEqual(['cut', 'in']);
  });

  test('forgets a refusal at once', async () => {
    const gate = open();
    await expect(gate.pass(fail('refused'))).rejects.toBe('refused');
    expect(await gate.pass(async () => 'in')).toBe('in');
  });

  test('holds nobody up once a sign-in has worked, until one is refused', async () => {
    const gate = open();
    await gate.pass(async () => 'in');
    void gate.pass(() => new Promise(() => {}));
    await expect(gate.pass(fail('refused'))).rejects.toBe('refused');
    expect(
      await outcomes(
        gate.pass(fail('refused')),
        gate.pass(async () => 'in'),
      ),
    ).toEqual(['refused', 'refused']);
  });
});
