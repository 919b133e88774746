// The form and a sheet ask before a number goes a second time.
import { checkRows, chooseSheet } from '../support/batch-pages';
import { button, focused, inspect, submitForm, useBrowser } from '../support/browser';
import { eventually } from '../support/waiting';

const { world, visit } = useBrowser((config, _, subject) => {
  config.defaults = { [subject]: { invoice: { seller: { name: 'Workshop' }, currency: 'EUR' } } };
});

test('the form asks about a number that has gone, and a sheet does too, in words for a clerk', async () => {
  const page = await visit('/send');
  const tickOpaque = () => page.getByRole('checkbox', { name: 'opaque', exact: true }).check();
  async function fill(number: string) {
    await button(page, 'Fill in the sample').click();
    await page.getByLabel('Invoice number').first().fill(number);
    await tickOpaque();
  }
  await fill('00101');
  await world.wait(await submitForm(page), 'delivered');

  await page.goto('/send');
  await fill('101');
  await button(page, 'Submit').click();
  const slips = page.getByRole('region', { name: 'Likely slips' });
  await slips.getByText(/Invoice 00101 was sent to/).waitFor();
  await eventually(async () => (await focused(page)) === 'SECTION Likely slips', 10_000);
  await inspect(page, 'form-repeated-number');
  expect(world.sandbox.effects()).toHaveLength(1);
  await slips.getByRole('checkbox', { name: /goes twice/ }).check();
  await world.wait(await submitForm(page), 'delivered');
  expect(world.sandbox.effects()).toHaveLength(2);

  await page.goto('/batches/new');
  const rows = [
    'Invoice No,Date,Customer,Description,Price',
    '0101,2026-12-01,Ana,Work,1',
    '102,,Bo,Work,1',
    'Total,,,,3',
  ];
  await chooseSheet(page, 'k.csv', Buffer.from(rows.join('\n')));
  await tickOpaque();
  await checkRows(page);
  const problems = page.getByRole('list', { name: 'Problems' });
  await problems.getByText('Row 3, Date · Invoice 102: the cell is empty; fill it in.').waitFor();
  expect(await problems.getByRole('listitem').count()).toBe(2);
  await page.getByText(/Invoice 0101 would go to “opaque” a second time/).waitFor();
  await inspect(page, 'batch-repeated-number');
});
