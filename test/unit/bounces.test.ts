// From what a server or a provider says, through the journal, to whom a mail would go again.
import { MemoryStore } from '../../apps/testkit/memory-store';
import { loadDelivery } from '../../delivery/load';
import { takeReport } from '../../delivery/take-report';
import { toReports } from '../../destinations/postmark/events';
import { readReports } from '../../destinations/resend/events';
import { findAttention } from '../../protocol/attention';
import { findSubject, readCause } from '../../protocol/bounce-causes';
import { systemClock } from '../../protocol/clock';
import { effectKeyOf } from '../../protocol/identity';
import { presentStatus } from '../../protocol/present';
import { findMissed } from '../../protocol/recipients';
import { registerKey } from '../../store/report-keys';
import { CLAIM, deliveryFiles, outcome } from '../support/exports';

// biome-ignore format: a table
test.each([
  ['550 5.1.1 <spam@example.com>: Recipient address rejected', 'no-mailbox', 'address'],
  ['550 5.4.1 Recipient address rejected: Access denied.', 'no-mailbox', 'address'],
  ['554 5.7.1 No such user!', 'no-mailbox', 'address'],
  ['5.4.4 Host or domain name not found', 'no-domain', 'address'],
  ['550 5.2.1 This account has been disabled', 'mailbox-closed', 'address'],
  ['550 5.1.8 <billing@example.com>: Sender address rejected: Domain not found', 'sender-refused', 'sender'],
  ['550 5.1.1 <billing@example.com>: Sender address rejected: User unknown', 'sender-refused', 'sender'],
  ['550 5.7.26 Rejected by the DMARC policy', 'sender-refused', 'sender'],
  ['550 5.4.5 Daily sending quota exceeded', 'sender-refused', 'sender'],
  ['552 5.3.4 Message too big', 'too-large', 'message'],
  ['554 5.7.1 Recipient address rejected: Access denied', 'content-refused', 'message'],
  ['552 Over quota (#5.1.1)', 'mailbox-full', 'receiver'],
  ['550 5.2.1 The user is receiving mail at a rate that prevents delivery', 'unreachable', 'receiver'],
  ['4.4.1 Connection timed out', 'unreachable', 'receiver'],
  ['450 4.1.1 User unknown', 'unknown', undefined],
  ['Host not found, try again', 'unknown', undefined],
  ['host 5.1.1.9 said: no', 'unknown', undefined],
])('%j is %s, about the %s', (reply, cause, about) => {
  expect([readCause(reply), findSubject(cause)]).toEqual([cause, about]);
});

const [ANA, BO] = ['ana@example.com', 'bo@example.com'];
const gone = (more = {}) => ({ status: 'bounced', detail: '550 5.1.1 User unknown', ...more });

/** Its state, the next step, and whom it missed. A dead address has a cross. */
async function tell(to: string[], reports: object[], stored: object[] = []) {
  const store = new MemoryStore();
  const entries = stored.map((report) => ({ v: 2, type: 'report', generation: 1, report }));
  const { workflowId, files } = deliveryFiles('key', {
    params: { to },
    journal: [CLAIM, outcome({}), ...entries],
  });
  for (const [key, bytes] of files) await store.putIfAbsent(key, bytes);
  await registerKey(store, workflowId, 'mail', 1);
  const intake: any = {
    store,
    destinations: { get: async () => undefined },
    checkStore() {},
    listeners: { status() {}, index() {} },
    writer: () => ({ clock: systemClock, attemptId: 'intake', onAppend() {}, onWriteError() {} }),
  };
  const effectKey = effectKeyOf(workflowId, 'mail', 1);
  for (const report of reports)
    expect(await takeReport(intake, 'mail', { ...report, effectKey } as any)).toBe('recorded');
  const status = presentStatus(workflowId, ((await loadDelivery(intake, workflowId)) as any).snapshot);
  const missed = findMissed(status.steps[0], { to }).map(
    ({ address, isDead }) => `${address.split('@')[0]}${isDead ? '†' : ''}`,
  );
  const result = [status.state, findAttention(status)?.next ?? [], missed].flat().join(' ');
  return { result, reports: status.steps[0].reports };
}

const UNCLEAR = 'partly-delivered check-bounce';

// biome-ignore format: a table
test.each([
  ['one of two', [ANA, BO], [gone({ recipient: BO })], 'partly-delivered fix-address bo†'],
  ['our sender', [ANA], [gone({ recipient: ANA, detail: '550 5.1.8' })], 'bounced send-again ana'],
  ['no known cause', [ANA], [gone({ recipient: ANA, detail: '550 No' })], 'bounced send-again ana'],
  ['nobody, of one', [ANA], [gone()], 'bounced fix-address ana†'],
  ['nobody, of two', [ANA, BO], [gone()], UNCLEAR],
  ['nobody, and then both', [ANA, BO], [gone(), gone({ recipient: ANA }), gone({ recipient: BO })], 'bounced fix-address ana† bo†'],
  ['nobody, and one of two', [ANA, BO], [gone(), gone({ recipient: ANA })], 'partly-delivered fix-address ana†'],
  ['a mail that went on to another', [ANA], [gone({ aliases: ['cy@example.net'] })], UNCLEAR],
  ['a member of a list', ['accounts@example.com'], [gone({ recipient: BO, aliases: ['accounts@example.com'] })], UNCLEAR],
  ['a forward', [ANA], [gone({ recipient: 'ana@example.net', aliases: [ANA] })], UNCLEAR],
  ['the same person on an inner host', [ANA], [gone({ recipient: 'ana@mx.example.com', aliases: [ANA] })], 'bounced fix-address ana†'],
  ['a domain in ASCII', ['ana@bücher.example', BO], [gone({ recipient: 'ana@xn--bcher-kva.example' })], 'partly-delivered fix-address ana†'],
  ['someone, with no token', [ANA], [gone({ recipient: ANA, unsigned: {} })], 'delivered check-bounce'],
])('a bounce about %s', async (_, to, reports, expected) => {
  expect((await tell(to, reports)).result).toBe(expected);
});

test('an unclear bounce blames nobody, and keeps the address for whoever looks into it', async () => {
  const [report] = (await tell([ANA], [gone({ recipient: 'cy@example.net' })])).reports!;
  expect(report).toMatchObject({ unclear: true, detail: 'cy@example.net: 550 5.1.1 User unknown' });
  expect(report.recipient).toBeUndefined();
});

test('a bounce that release 0.2.0 stored is given its cause as it is read', async () => {
  const detail = '550 5.1.8 Sender address rejected: Domain not found';
  expect(await tell([ANA], [], [{ status: 'bounced', recipient: ANA, detail }])).toMatchObject({
    result: 'bounced send-again ana',
    reports: [{ cause: 'sender-refused', about: 'sender' }],
  });
  expect((await tell([ANA, BO], [], [gone()])).result).toBe(UNCLEAR);
});

// biome-ignore format: a table
test.each([
  ['Permanent', 'General', undefined, 'bounced fix-address ana†'],
  ['Permanent', 'Suppressed', undefined, 'bounced fix-address ana†'],
  ['Permanent', 'General', 'smtp; 550 5.7.26 DMARC', 'bounced send-again ana'],
  ['Transient', 'MailboxFull', undefined, 'bounced send-again ana'],
  ['Transient', 'General', 'smtp; 550 5.4.4 Invalid domain', 'bounced send-again ana'],
  ['Transient', 'General', null, 'delivered'],
  ['Undetermined', 'Undetermined', undefined, UNCLEAR],
])("Resend's %s %s bounce with the code %s", async (type, subType, code, expected) => {
  const bounce = { type, subType, message: 'The provider sent a bounce message.', diagnosticCode: [code ?? null] };
  const data = { email_id: 'id', to: [ANA], tags: { z29c: 'key' }, bounce };
  const body = Buffer.from(JSON.stringify({ type: 'email.bounced', data }));
  expect((await tell([ANA], readReports({ headers: {}, body }))).result).toBe(expected);
});

test.each([
  ['HardBounce', undefined, 'bounced fix-address ana†'],
  ['HardBounce', '550 5.1.8', 'bounced send-again ana'],
  ['SoftBounce', undefined, 'bounced send-again ana'],
  ['DnsError', 'Domain not found', 'bounced send-again ana'],
  ['SpamNotification', undefined, UNCLEAR],
])("Postmark's %s with the details %s", async (Type, Details, expected) => {
  const event: any = { RecordType: 'Bounce', Type, Details, Email: ANA, Description: 'ex: account disabled' };
  expect((await tell([ANA], toReports(event, 'key'))).result).toBe(expected);
});
