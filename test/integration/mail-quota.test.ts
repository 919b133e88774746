import { useClosing } from '../support/stand-ins/serving';
import { smtpError, smtpRig } from '../support/stand-ins/smtp';
import { worldTest } from '../support/world';

const closing = useClosing();

worldTest(
  'a mail that meets a spent quota is blocked, and goes once when the quota is back',
  async (world) => {
    const quota = { left: 1 };
    const relay = await closing(
      smtpRig({
        onRcptTo: (_address, _session, done) =>
          done(quota.left-- > 0 ? undefined : smtpError(550, '5.4.5 Daily user sending quota exceeded')),
      }),
    );
    world.configure(({ destinations }) => Object.assign(destinations, { mail: relay.settings }));
    await world.startWorker();
    const to = ['ana@example.com', 'bo@example.com'];
    const workflowId = await world.submit(world.command([{ destination: 'mail', params: { to } }]));

    const { steps } = await world.wait(workflowId, 'blocked');
    expect([steps[0].reason, relay.messages]).toEqual([expect.stringContaining('quota is used up'), []]);
    quota.left = 100;
    await world.wait(workflowId, 'delivered');
    expect(relay.messages.map(({ recipients }) => recipients)).toEqual([to]);
  },
);
