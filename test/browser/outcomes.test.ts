// What the pages say of withdrawals, repeats and refusals, beside what the destinations hold.
import type { Page } from 'playwright-core';
import { effectKeyOf } from '../../protocol/identity';
import { button, gatewayWithIndex, spoken, useBrowser, violations } from '../support/browser';
import { decide, picture, region, SEND_AGAIN } from '../support/reviewing';
import { smtpRig } from '../support/stand-ins/smtp';
import { eventually } from '../support/waiting';

let relay: Awaited<ReturnType<typeof smtpRig>>;
beforeAll(async () => {
  relay = await smtpRig();
});
afterAll(() => relay.close());

const { world, gateway, visit } = useBrowser(({ destinations }) => {
  const { opaque, lookup } = destinations;
  const once = { attempts: 1, initial: '1h', max: '1h' };
  destinations.stuck = { ...opaque, retry: once };
  // It can withdraw, but neither drop a repeat nor be asked.
  destinations.portal = { ...lookup, contract: { withdraw: lookup.contract.withdraw } };
  destinations.mail = { ...relay.settings, timeout: '30s' };
  destinations.locked = { ...destinations.mail, ...relay.wrongCredentials, retry: once };
});

const pageOf = ({ workflowId }) => visit(`/deliveries/${workflowId}`);
const textOf = async (page: Page) => (await page.getByRole('main').innerText()).replace(/\s+/g, ' ');
const leadIs = (page: Page, text: string) => page.locator('.lead').getByText(text, { exact: true }).waitFor();
const withdrawalsOf = ({ receipt }) =>
  world.sandbox.effects().filter(({ withdraws }) => withdraws === receipt.reference);

/** Each request of this method takes effect and loses its reply, while `during` runs. */
async function losingReplies<Result>(method: string, during: () => Promise<Result>) {
  const stop = world.sandbox.onRequest((request) =>
    request.method === method ? { reply: 'lose' } : undefined,
  );
  return during().finally(stop);
}

async function withdrawalInReview() {
  const status = await world.deliver(world.command('portal'));
  await losingReplies('DELETE', async () => {
    await world.act(status, 'withdraw');
    await world.wait(status.workflowId, 'needs-review');
  });
  expect(withdrawalsOf(status.steps[0] as any)).toHaveLength(1);
  const page = await pageOf(status);
  await leadIs(page, 'It arrived, and may have been withdrawn. A person must decide.');
  return page;
}

/** Its first attempt has lost its reply, and so does the one that a reviewer now authorises. */
async function inSecondReview(command) {
  const first = await world.deliver(command);
  return losingReplies('POST', async () => {
    await world.act(first, 'authorize-duplicate');
    return world.wait(
      first.workflowId,
      ({ state, steps }) => state === 'needs-review' && steps[0].attempts === 2,
    );
  });
}

test('the Blocked queue has a blocked step of a delivery in review, and the badge counts the rows of the queue', async () => {
  const twoUnknown = ['opaque:lose-reply', 'portal:lose-reply', 'stuck:401*'];
  const mixed = await world.deliver(world.command(twoUnknown));
  await world.wait(mixed.workflowId, ({ steps }) =>
    steps.every(({ state }) => /unknown|blocked/.test(state)),
  );
  const blocked = await world.deliver(world.command('stuck:401*'));
  const page = await visit('/review');
  await page.getByRole('main').getByText('2 waiting', { exact: true }).waitFor();
  await page.getByRole('navigation').getByText('2 waiting').waitFor();

  await page.getByLabel('State').selectOption('blocked');
  await page.getByLabel(`Select ${blocked.key} at stuck`).waitFor();
  await page.getByLabel(`Select ${mixed.key} at stuck`).check();
  expect(await page.getByRole('main').getByRole('listitem').count()).toBe(2);
  await button(page, 'Resume delivery').click();
  await world.wait(mixed.workflowId, ({ steps }) => steps[2].attempts === 2);

  async function pagedKeys({ call }: typeof gateway) {
    const keys: string[] = [];
    for (let cursor: string | undefined = ''; cursor !== undefined; ) {
      const query = `state=blocked&blockedSteps=true&order=oldest&limit=1${cursor && `&cursor=${cursor}`}`;
      const { json } = await call(`GET /v1/deliveries?${query}`);
      keys.push(...json.deliveries.map(({ key }) => key));
      cursor = json.next;
    }
    return keys;
  }
  expect(await pagedKeys(gateway)).toEqual([mixed.key, blocked.key]);
  // Temporal lists the blocked deliveries before those in review.
  const unindexed = await gatewayWithIndex(world, { type: 'none' });
  expect(await pagedKeys(unindexed).finally(() => unindexed.stop())).toEqual([blocked.key, mixed.key]);
});

test('the review of a withdrawal asks about the withdrawal, and records what its button says', async () => {
  const page = await withdrawalInReview();
  await region(page).getByText('Withdrawal sent').waitFor();
  expect(await region(page).innerText()).not.toMatch(/You found it|second copy|duplicate|whether it arrived/);
  expect(await violations(page)).toEqual([]);
  await picture(page, 'withdrawal-review');
  await decide(page, 'Confirm that it was withdrawn', {
    Evidence: 'Gone from the portal',
    Reason: 'Same reference',
  });
  await leadIs(page, 'It arrived, and was withdrawn.');
});

test('a withdrawal that is stopped and closed leaves the arrival beyond doubt', async () => {
  const page = await withdrawalInReview();
  await decide(page, 'Stop the withdrawal');
  await region(page).getByText('The withdrawal was stopped').waitFor();
  await decide(page, 'Close the withdrawal without knowing', { 'Residual risk': 'It may still be there' });
  await leadIs(page, 'It arrived, and may have been withdrawn. A reviewer closed the review.');
  expect(await textOf(page)).not.toMatch(/may have arrived|whether it arrived/);
});

test('a withdrawal after a repeat says that a copy may remain, and under which key', async () => {
  const command = world.command('portal');
  world.fault(command, 'portal', { reply: 'lose' });
  const status = await world.deliver(command);
  const page = await pageOf(status);
  await decide(page, SEND_AGAIN, { 'Residual risk': 'Two copies' });
  await decide(page, 'Request withdrawal');
  await leadIs(page, 'It arrived, possibly more than once; one copy was withdrawn, and another may remain.');

  const copies = world.effects(status.workflowId, 'portal');
  const remaining = copies.filter((copy) => !withdrawalsOf({ receipt: copy }).length);
  expect([copies.length, remaining.length]).toEqual([2, 1]);
  expect(await textOf(page)).toContain(`Effect key in doubt ${remaining[0].key}`);
  await picture(page, 'copy-may-remain');
});

test('withdrawing one of two steps says that both arrived', async () => {
  const status = await world.deliver(world.command(['keyed', 'opaque']));
  await world.act(status, 'withdraw', { step: 'keyed' });
  const page = await pageOf(status);
  await leadIs(page, 'At keyed: it arrived, and was withdrawn. At opaque: it arrived.');
  expect(await textOf(page)).not.toContain('Partly delivered');
});

test('a second review shows both keys: in the page, the status, the evidence and Temporal’s details', async () => {
  const status = await inSecondReview(world.command('opaque:lose-reply'));
  const { workflowId } = status;
  const keys = world.effects(workflowId, 'opaque').map(({ key }) => key);
  expect(keys).toEqual([1, 2].map((generation) => effectKeyOf(workflowId, 'opaque', generation)));

  const page = await pageOf(status);
  for (const key of keys) await region(page).getByText(key).waitFor();
  await picture(page, 'second-review');
  expect(status.steps[0].keysInDoubt).toEqual(keys);
  expect((await gateway.call(`GET /v1/deliveries/${workflowId}/evidence`)).json.steps[0].keysInDoubt).toEqual(
    keys,
  );
  for (const command of ['status', 'evidence'])
    expect((await world.cli(command, workflowId)).stdout).toContain(keys.join(', '));
  const { currentDetails } = await world.handle(workflowId).query<any>('__temporal_workflow_metadata');
  expect(currentDetails).toContain(`\`${keys[0]}\`, \`${keys[1]}\``);
});

test.each([
  ['no reference', {}, 'The receipt has no reference'],
  ['a typed reference', { Reference: 'lookup-0001' }, 'A reviewer typed the reference'],
])('a receipt with %s offers no withdrawal, and says why', async (_, reference, why) => {
  const page = await pageOf(await world.deliver(world.command('portal:lose-reply')));
  await decide(page, 'Attach verified evidence', { Evidence: 'Seen', Reason: 'Same key', ...reference });
  await page.getByText(why).waitFor();
  expect(await button(page, 'Request withdrawal').isDisabled()).toBe(true);
});

test('a mail that failed, is blocked or was refused in part shows its addresses, in words', async () => {
  const to = (id: string, destination: string, ...addresses: string[]) => ({
    id,
    destination,
    params: { to: addresses },
  });
  const { workflowId } = await world.deliver(
    world.command([
      to('failed', 'mail', '550@example.com'),
      to('blocked', 'locked', 'bo@example.com'),
      to('partial', 'mail', 'ana@example.com', '550@example.org'),
    ]),
  );
  await world.wait(
    workflowId,
    ({ steps }) => steps.map(({ state }) => state).join() === 'failed,blocked,delivered',
  );
  const page = await pageOf({ workflowId });
  for (const [name, text] of [
    ['To mail (failed)', '550@example.com'],
    ['To locked (blocked)', 'bo@example.com'],
    ['To mail (partial)', '550@example.org: 550 Not this mailbox'],
  ])
    await page.getByRole('region', { name }).getByText(text, { exact: true }).waitFor();
  expect(await textOf(page)).not.toContain('{"');
  expect(relay.messages.map(({ recipients }) => recipients)).toEqual([['ana@example.com']]);
  await picture(page, 'mail');
});

test('a screen reader is told when sending again has become safe', async () => {
  const down = world.sandbox.onRequest(({ method }) =>
    method === 'GET' ? { reply: { status: 503 } } : undefined,
  );
  const status = await world.deliver(world.command('lookup:lose-request')).finally(down);
  const page = await pageOf(status);
  await button(page, 'Check status').click();
  await region(page).getByText('Sending again is safe now').first().waitFor();
  await eventually(async () =>
    (await spoken(page)).some((text) => text.includes('Sending again is safe now')),
  );
  expect(world.effects(status.workflowId, 'lookup')).toEqual([]);
});

test('the figures count each look-up, each possible duplicate and the wait in an outbox', async () => {
  const confirmedAt = new Date(Date.now() - 3 * 3_600_000).toISOString();
  const command = (delivery: string) =>
    world.command(delivery, { subject: `other-${world.subject}`, confirmedAt });
  const [twice] = await Promise.all(
    ['opaque', 'lookup:lose-reply', 'lookup:lose-request', 'lookup:lose-request,422'].map((each) =>
      world.deliver(command(each)),
    ),
  );
  await world.act(twice, 'link-duplicate', { reference: 'another', evidence: 'Two in the portal' });
  await world.act(await inSecondReview(command('opaque:lose-reply')), 'waive');

  const page = await visit('/figures', 'stranger');
  // Temporal's lists lag a moment behind.
  await eventually(async () => {
    await page.reload();
    await page.getByText('Lost replies').waitFor();
    return /Unresolved 1 .* Closed without knowing 1/.test(await textOf(page));
  });
  const text = await textOf(page);
  expect(text).toContain('A look-up 3');
  expect(text).toContain('Duplicates 1 1 more may have arrived twice');
  expect(text).toContain('Delivered 2 Delivered more than once 1');
  expect(text).toContain('Time to deliver 3 hours');
  await picture(page, 'figures');
});

test('the pager goes back a page at a time, also after a refresh', async () => {
  const metadata = { batch: 'paged' };
  for (let count = 0; count < 3; count++) await world.deliver(world.command('keyed', { metadata }));
  const page = await visit();
  await page.route('**/v1/deliveries?batch=*', (route) =>
    route.continue({ url: `${route.request().url()}&limit=1` }),
  );
  const listed = async () =>
    (await gateway.call('GET /v1/deliveries?batch=paged&state=delivered')).json.deliveries;
  await eventually(async () => (await listed()).length === 3);
  const keys = (await listed()).map(({ key }) => key);
  await page.goto('/?batch=paged');
  for (const [name, index] of [
    ['Next page', 1],
    ['Next page', 2],
    ['Previous page', 1],
    ['Previous page', 0],
  ] as const) {
    await button(page, name).click();
    await page.getByText(keys[index], { exact: true }).waitFor();
    if (index === 2) await page.reload();
  }
  expect(await button(page, 'Previous page').count()).toBe(0);
});
