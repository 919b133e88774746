import { randomBytes } from 'node:crypto';
import { type Capability, destinationConformance, Rehearsal, samplePdf } from '../../apps/testkit';
import { loopbackCertificate } from '../support/stand-ins/certificate';
import { useClosing } from '../support/stand-ins/serving';
import { SMTP_CUTS } from '../support/stand-ins/smtp';
import { mailpitRig } from './mailpit';

const closing = useClosing();

const can: Capability[] = ['connect', 'credentials', 'filenames', 'any-type', 'several-files'];
for (const { name, run } of destinationConformance(can, mailpitRig)) test.concurrent(name, run);

test.each(SMTP_CUTS)('a cut %s leaves one copy', async (_, rule, state, padding) => {
  const rig = await closing(mailpitRig());
  const delivery = await Rehearsal.of({ ...rig, bytes: Buffer.concat([samplePdf(), randomBytes(padding)]) });
  const fired = rig.proxy.cutOnce(rule);
  expect((await delivery.run()).state).toBe(state);
  expect([fired(), (await rig.listed()).length]).toEqual([true, 1]);
});

test.each(['starttls', 'tls'] as const)(
  'a relay that demands %s takes the message, under its key',
  async (demand) => {
    const rig = await closing(mailpitRig({ ...loopbackCertificate(), demand }));
    const { state, effectKey } = await (await Rehearsal.of(rig)).run();
    expect(state).toBe('delivered');
    expect(await rig.messages()).toMatchObject([{ messageId: `<${effectKey}@example.com>` }]);
  },
);

test('a refused recipient is named, and the other gets the message', async () => {
  const rig = await closing(mailpitRig());
  const { receipt } = await (
    await Rehearsal.of({ ...rig, params: { to: ['ana@example.com', 'bo@example.org'] } })
  ).run();
  expect(receipt).toMatchObject({
    partial: true,
    details: { accepted: ['ana@example.com'], refused: [{ address: 'bo@example.org' }] },
  });
  expect(await rig.held()).toHaveLength(1);
});
