import { checkRows, chooseSheet, decide, setText, stateIs } from '../support/batch-pages';
import { patientDestination } from '../support/batches';
import { button, fillLetter, heading, inspect, lose, submitForm, useBrowser } from '../support/browser';
import { gate } from '../support/waiting';

const { world, gateway, visit } = useBrowser(patientDestination);

test('the form takes a local time, shows its instant, and refuses one that the clocks skip or repeat', async () => {
  const page = await visit('/send', 'both', 'Europe/Berlin');
  await fillLetter(page);
  await page.getByRole('checkbox', { name: 'Send it later' }).check();
  await button(page, 'Submit').click();
  await page.getByRole('button', { name: /^Not before must be a date and a time/ }).waitFor();
  const time = page.getByLabel('Not before', { exact: true });
  await time.fill('2090-03-26T02:30');
  await page.getByText('This time does not occur in Europe/Berlin').waitFor();
  await time.fill('2090-10-29T02:30');
  await page.getByText('This time occurs twice in Europe/Berlin').waitFor();
  await page.getByLabel('Time zone').selectOption('America/New_York');
  await page.getByText('That is 2090-10-29 06:30 UTC').waitFor();
  await page.reload();
  await page.getByText('That is 2090-10-29 06:30 UTC').waitFor();
  await inspect(page, 'form-scheduled');

  const workflowId = await submitForm(page);
  await stateIs(page, 'Scheduled');
  expect((await world.client.status(workflowId))!.notBefore).toBe('2090-10-29T06:30:00.000Z');
  await inspect(page, 'delivery-scheduled');
  await decide(page, 'Cancel the delivery');
  await stateIs(page, 'Cancelled');
  expect(world.requests(workflowId, 'opaque')).toEqual([]);
});

test('a second person finds what waits for approval, and approves it', async () => {
  const page = await visit('/send', 'boss');
  await fillLetter(page);
  await page.getByRole('checkbox', { name: 'Hold it for approval' }).check();
  const workflowId = await submitForm(page);
  await page.getByText('You sent it, so another person must approve it.').waitFor();

  const approver = await visit('/', 'approver');
  await approver.getByRole('link', { name: 'Needs approval 1' }).click();
  await approver.getByRole('link', { name: 'Renewal notice' }).click();
  await button(approver, 'Approve').waitFor();
  await inspect(approver, 'delivery-approval');
  expect(world.requests(workflowId, 'opaque')).toEqual([]);
  await decide(approver, 'Approve');
  await stateIs(page, 'Delivered');
  await page.getByText('Dee chose “Approve”').waitFor();
  expect(world.effects(workflowId, 'opaque')).toHaveLength(1);
});

test('a batch is scheduled, paused, resumed, and has what failed sent again', async () => {
  const before = world.sandbox.effects().length;
  const rows = Array.from(
    { length: 25 },
    (_, row) => `${row + 1},2026-12-31,<b>Client ${row + 1}</b>,Work,10.50,USD`,
  );
  const page = await visit('/batches/new');
  await chooseSheet(
    page,
    '100% of Q4.csv',
    Buffer.from(
      ['Export of December', 'Invoice No.,Invoice Date,Client,Item,Price,Currency', ...rows].join('\n'),
    ),
  );
  await checkRows(page);
  await page.getByText('Set these first: Seller › Name, a destination.').waitFor();
  await setText(page, 'Seller › Name', 'Workshop');
  await page.getByRole('checkbox', { name: 'opaque', exact: true }).check();
  await checkRows(page);
  await button(page, 'Next documents').click();
  await page.getByRole('button', { name: /Invoice 25.*<b>Client 25<\/b>/ }).waitFor();
  // What was checked is no longer what the page shows.
  await page.getByRole('textbox', { name: 'Key' }).fill('q4-{Invoice No.}');
  expect(await button(page, 'Send 25 documents').count()).toBe(0);
  await checkRows(page);
  await page.getByRole('checkbox', { name: 'Send it later' }).check();
  await page.getByLabel('Not before', { exact: true }).fill('2090-01-01T09:00');
  await page.getByRole('checkbox', { name: 'Use the express lane' }).check();
  await button(page, 'Schedule 25 documents').click();
  await heading(page, '100% of Q4.csv');
  await stateIs(page, 'Scheduled');

  const lost = await lose(page.context(), 'reply', '**/v1/batches/*/actions', 1);
  await button(page, 'Pause').click();
  await lost.fired();
  await stateIs(page, 'Paused');
  await button(page, 'Schedule').click();
  await page.getByLabel('Not before', { exact: true }).fill('2020-01-01T09:00');
  await inspect(page, 'batch-schedule-dialog');
  await button(page.getByRole('dialog'), 'Schedule').click();
  await page.getByText('Scheduled by Ana').waitFor();
  expect(world.sandbox.effects()).toHaveLength(before);

  const last = gate();
  let requests = 0;
  const mend = world.sandbox.onRequest(() =>
    ++requests <= 2
      ? { commit: false, reply: { status: 422, body: '' } }
      : requests === 25
        ? { after: last.pass }
        : undefined,
  );
  await decide(page, 'Resume');
  await last.reached;
  await stateIs(page, 'Sending');
  expect(await page.getByText('It may have been applied').count()).toBe(0);
  await page.getByRole('heading', { name: 'Needs attention' }).waitFor();
  await inspect(page, 'batch-sending');
  last.open();
  await stateIs(page, 'Ended');
  mend();
  await button(page, 'Send the failed again').click();
  await page.getByRole('dialog').getByText('US$21.00').waitFor();
  await inspect(page, 'batch-retry-dialog');
  await button(page.getByRole('dialog'), 'Send the failed again').click();
  await page.locator('.tally div', { hasText: 'Sent later' }).getByText('2').waitFor();
  expect(world.sandbox.effects()).toHaveLength(before + 25);
  expect(
    (await gateway.call(`GET /v1/batches/${encodeURIComponent('100% of Q4.csv')}`)).json.log.filter(
      ({ event }) => event === 'pause',
    ),
  ).toHaveLength(1);

  expect((await gateway.call('GET /v1/batches')).json.batches.slice(0, 2)).toMatchObject([
    { run: 2, retried: 2 },
    { run: 1, express: true },
  ]);

  const stranger = await visit(new URL(page.url()).pathname + new URL(page.url()).search, 'stranger');
  await heading(stranger, 'There is no such batch');
});
