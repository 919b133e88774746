import { stringify } from 'yaml';
import { workflowIdOf } from '../../protocol/identity';
import { useClosing } from '../support/stand-ins/serving';
import { smtpError, smtpRig } from '../support/stand-ins/smtp';
import { eventually } from '../support/waiting';
import { LETTER, worldTest } from '../support/world';

const closing = useClosing();
const [ANA, BO] = ['ana@example.com', 'bo@example.com'];

/** A relay that defers Bo for as long as `greylist.isOn`. */
async function start(world) {
  const greylist = { isOn: true, deferrals: 0 };
  const relay = await closing(
    smtpRig({
      onRcptTo({ address }, _session, done) {
        if (address !== BO || !greylist.isOn) return done();
        greylist.deferrals++;
        done(smtpError(451, '4.7.1 Please try again later'));
      },
    }),
  );
  const mail = { ...relay.settings, retry: { initial: '200ms', max: '1m' } };
  world.configure(({ destinations }) => Object.assign(destinations, { mail }));
  await world.startWorker();
  return { greylist, sent: () => relay.messages.map(({ recipients }) => recipients) };
}

worldTest(
  'a mail that is cancelled while it waits for a deferred recipient reaches nobody',
  async (world) => {
    const { greylist, sent } = await start(world);
    const workflowId = await world.submit(
      world.command([{ destination: 'mail', params: { to: [ANA, BO] } }]),
    );
    const waiting = await world.wait(workflowId, ({ steps }) => steps[0]?.receipt || steps[0]?.reason);
    expect(waiting.steps[0].reason).toContain(`waits for ${BO}`);
    await world.act(waiting, 'cancel');
    await world.wait(workflowId, 'cancelled');
    greylist.isOn = false;
    await world.closed(workflowId);
    expect(sent()).toEqual([]);
  },
);

worldTest('an express row waits for a deferred recipient, and holds up no other row', async (world) => {
  const { greylist, sent } = await start(world);
  const spec = {
    subject: world.subject,
    key: '{number}',
    document: { template: 'letter', data: LETTER },
    deliveries: [{ destination: 'mail', params: { to: [ANA, '{other}'] } }],
  };
  const { code } = await world.cli(
    'batch',
    world.file('run.csv', `number,other\n1,${BO}\n2,cy@example.com`),
    ...['--spec', world.file('spec.yaml', stringify(spec)), '--express'],
  );
  expect(code).toBe(0);
  await eventually(() => greylist.deferrals > 1 && sent().length);
  expect(sent()).toEqual([[ANA, 'cy@example.com']]);
  greylist.isOn = false;
  await world.wait(workflowIdOf(world.subject, '1'), 'delivered');
  expect(sent().slice(1)).toEqual([[ANA, BO]]);
});
