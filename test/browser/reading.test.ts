// Nothing on a delivery's page, in a toast or in the figures is stale or false.
import type { Page } from 'playwright-core';
import { stringify } from 'yaml';
import { stateIs } from '../support/batch-pages';
import { patientDestination, steer } from '../support/batches';
import { button, gatewayWithIndex, inspect, useBrowser } from '../support/browser';
import { TOKENS } from '../support/gateway';
import { decide, toasts } from '../support/reviewing';
import { smtpRig } from '../support/stand-ins/smtp';
import { eventually, gate } from '../support/waiting';
import { LETTER } from '../support/world';

let relay: Awaited<ReturnType<typeof smtpRig>>;
beforeAll(async () => {
  relay = await smtpRig();
});
afterAll(() => relay.close());
const { world, gateway, visit, errors } = useBrowser((config) => {
  patientDestination(config);
  config.destinations.mail = relay.settings;
});

const STOP = 'Stop remaining work';
const squeezed = (text: string) => text.replace(/\s+/g, ' ');
const milestones = (page: Page) => page.getByRole('list', { name: 'Milestones' }).getByRole('listitem');
const decisions = (page: Page) => page.getByRole('region', { name: 'Decisions' });
const mailFrame = (page: Page) => page.frameLocator('iframe[title="The message"]');
const waitsForApproval = async (command) =>
  world.wait(await world.submit(command), ({ steps }) => steps[0].hold === 'approval');

test('a refused withdrawal is no success, and a refused send was never "First sent"', async () => {
  const status = await world.deliver(world.command('keyed'));
  const mend = world.sandbox.onRequest(() => ({ commit: false, reply: { status: 422, body: '' } }));
  await world.act(status, 'withdraw', { reason: 'Wrong amount' });
  const { steps } = await world.wait(
    status.workflowId,
    ({ steps }) => steps[0].withdrawal?.state === 'failed',
  );
  const refused = await world.deliver(world.command('keyed')).finally(mend);
  expect(world.effects(status.workflowId, 'keyed')).toHaveLength(1);

  const page = await visit(`/deliveries/${status.workflowId}`);
  await stateIs(page, 'Withdrawal failed');
  await decisions(page).getByText('Reason: Wrong amount').waitFor();
  const last = milestones(page).last();
  expect(await last.locator('time').getAttribute('datetime')).toBe(steps[0].withdrawal!.since);
  expect(await page.locator('.badge[data-tone="good"], .receipt[data-tone="good"]').count()).toBe(0);
  await inspect(page, 'delivery-withdrawal-refused');

  await page.goto(`/deliveries/${refused.workflowId}`);
  await page.getByText('History:').click();
  await page.getByText('Tried to send it').waitFor();
  expect(await milestones(page).nth(2).innerText()).toBe('Nothing sent');
});

test("an approver sees a mail's own HTML as a mail, and everyone sees who approved or refused, and why", async () => {
  const probe = `${gateway.url}/healthz?from-mail`;
  const html = `<meta http-equiv="refresh" content="0;url=${probe}"><h1 style="color:teal">Please pay</h1>
    <img alt="Logo" src="${probe}" onerror="document.body.remove()"><script>document.body.remove()</script>`;
  const params = { to: ['ana@example.com'], subject: 'Your invoice', html };
  const held = (more = {}) =>
    waitsForApproval(world.command([{ destination: 'mail', params }], { approval: true, ...more }));
  // Its approval changes neither its state nor its revision.
  const later = await held({ notBefore: '2090-01-01T00:00:00Z' });
  const sender = await visit(`/deliveries/${later.workflowId}`);
  const approver = await visit('/', 'approver');
  const answered: string[] = [];
  approver.on('response', (response) => answered.push(response.url()));
  await approver.goto(`/deliveries/${later.workflowId}`);
  await mailFrame(approver).getByRole('heading', { name: 'Please pay' }).waitFor();
  await approver.getByText('It has pictures from the web').waitFor();
  expect(await approver.getByRole('main').innerText()).not.toContain('<h1');
  await inspect(approver, 'delivery-own-html');
  expect(await mailFrame(approver).getByRole('heading').count()).toBe(1);
  expect(answered).not.toContain(probe);
  await decide(approver, 'Approve', { Reason: 'Matches the order' });
  await decisions(sender).getByText('Dee chose “Approve”').waitFor();
  await decisions(sender).getByText('Reason: Matches the order').waitFor();

  await approver.goto(`/deliveries/${(await held()).workflowId}`);
  await decide(approver, 'Cancel the delivery', { Reason: 'The <b>rate</b> is wrong' });
  await decisions(approver).getByText('Dee chose “Cancel”').waitFor();
  await decisions(approver).getByText('Reason: The <b>rate</b> is wrong').waitFor();
  await inspect(approver, 'delivery-refused');
  expect(relay.messages).toEqual([]);
  await Promise.all([sender.close(), approver.close()]);
  expect([...new Set(errors.splice(0))].sort()).toEqual([
    `Error: The content policy refused img-src ${probe}`,
    'Error: The content policy refused script-src-attr inline',
  ]);
});

test("a batch's approver sees its HTML as a mail, and a delivery shows what its batch decided about it", async () => {
  const spec = {
    subject: world.subject,
    key: 'letter-{name}',
    document: { template: 'letter', data: LETTER },
    deliveries: [
      {
        destination: 'mail',
        params: { to: ['bo@example.com'], subject: 'Hello', html: '<h1>Dear {name}</h1>' },
      },
    ],
  };
  const sheet = world.file('letters.csv', 'name\nBo');
  await world.cli('batch', sheet, '--spec', world.file('letters.yaml', stringify(spec)), '--hold');
  const page = await visit('/batches/show?name=letters.csv', 'approver');
  await mailFrame(page).getByRole('heading', { name: 'Dear Bo' }).waitFor();
  await steer(world, 'approve', 'letters.csv', '--reason', 'Read them all');
  const { workflowId } = await eventually(async () => {
    const { json } = await gateway.call('GET /v1/operations/letter-Bo');
    return json.state === 'delivered' && json;
  });
  const metadata = { batch: 'letters.csv' };
  const open = await waitsForApproval(world.command('keyed', { approval: true, metadata }));
  await steer(world, 'cancel', 'letters.csv', '--reason', 'Wrong month');

  await page.goto(`/deliveries/${workflowId}`);
  await decisions(page).getByText('Reason: Read them all').waitFor();
  expect(await decisions(page).innerText()).not.toContain('Cancel');
  await page.goto(`/deliveries/${open.workflowId}`);
  await stateIs(page, 'Cancelled');
  await decisions(page).getByText('Ben chose “Cancel” for its batch').waitFor();
  await decisions(page).getByText('Reason: Wrong month').waitFor();
  expect(await decisions(page).innerText()).not.toContain('Approve');
});

test('a cancellation during a send shows at once, and each verdict keeps its "may have arrived"', async () => {
  const replies = [gate(), gate()];
  const page = await visit();
  await page.clock.install();
  const ids: string[] = [];
  for (const reply of replies) {
    const command = world.command('opaque');
    world.fault(command, 'opaque', { after: reply.pass });
    ids.push(await world.submit(command));
    await reply.reached;
    await page.goto(`/deliveries/${ids.at(-1)}`);
    await decide(page, STOP, { Reason: 'Sent by mistake' });
    await stateIs(page, 'Stopping');
    await decisions(page).getByText('Ana chose “Cancel”').waitFor();
    expect(await page.locator('.lead').innerText()).toMatch(/^It may have arrived\. Nothing more is sent/);
    expect(await button(page, STOP).count()).toBe(0);
    await toasts(page)
      .getByText('may have arrived')
      .nth(ids.length - 1)
      .waitFor();
  }
  await page.clock.fastForward(11_000);
  await inspect(page, 'delivery-stopping');
  expect(await toasts(page).getByText('may have arrived').count()).toBe(2);
  expect((await world.cli('status', ids[0])).stdout).toMatch(/sending \(stopping\).*\n\s*Cancelled by Ana/);

  replies[0].open();
  await toasts(page).getByText('It now reads “Delivered”').waitFor();
  expect(await toasts(page).getByText('may have arrived').count()).toBe(1);
  replies[1].open();
  await page.getByText('It had arrived before the cancellation could stop it.').waitFor();
  expect(ids.map((id) => world.effects(id, 'opaque').length)).toEqual([1, 1]);
});

test('the figures leave out the wait for approval, count what is in review, and say when the index is behind', async () => {
  const subject = `other-${world.subject}`;
  const confirmedAt = new Date(Date.now() - 3 * 3_600_000).toISOString();
  const held = await waitsForApproval(world.command('keyed', { subject, confirmedAt, approval: true }));
  await world.act(held, 'approve');
  await world.wait(held.workflowId, 'delivered');
  await world.deliver(world.command('opaque:lose-reply', { subject }));

  const page = await visit('/figures', 'stranger');
  await page.getByText('Still in review').waitFor();
  const text = squeezed(await page.getByRole('main').innerText());
  expect(text).toMatch(/Time to deliver [\d.]+ (ms|seconds?) .* Still in review 1 /);
  expect(text).not.toContain('still being built');

  const behind = await gatewayWithIndex(world, { type: 'sqlite', path: 'behind.sqlite' });
  try {
    expect((await behind.call('GET /v1/figures')).json).toMatchObject({
      indexing: true,
      sample: { complete: false },
    });
    await page.goto(`${behind.url}/figures#token=${TOKENS.stranger}`);
    await page.getByText('Some deliveries may be missing from these figures').waitFor();
    await page.getByText('For operators').click();
    await inspect(page, 'figures-behind');
  } finally {
    await page.close();
    await behind.stop();
  }
});
