import { digestOfBytes } from '../../protocol/identity';
import { goldenData } from '../e-invoices/golden';
import { button, inspect, submitForm, useBrowser } from '../support/browser';

const { seller, bank } = goldenData('invoice');
const { world, gateway, visit } = useBrowser((config, _, subject) => {
  config.defaults = { [subject]: { invoice: { seller, bank } } };
});

test('the form asks for more only with a format, says what it lacks, and shows the XML as a PDF', async () => {
  const page = await visit('/send');
  await page.getByLabel('Make it from').selectOption('invoice');
  await button(page, 'Fill in the sample').click();
  await page.getByRole('checkbox', { name: 'opaque', exact: true }).check();
  const customer = page.getByRole('group', { name: 'Customer' });
  const reference = page.getByLabel('Buyer reference');
  expect(await customer.getByLabel('Country').isVisible()).toBe(false);
  await inspect(page, 'form-plain-invoice');

  await page.getByLabel('Format').selectOption({ label: 'XRechnung' });
  await button(page, 'Submit').click();
  await customer.getByText(/needed for XRechnung; give its code/).waitFor();
  await inspect(page, 'form-xrechnung');
  for (const [label, value] of Object.entries({
    Country: 'DE',
    Postcode: '80331',
    City: 'München',
    Email: 'a@example.org',
  }))
    await customer.getByLabel(label).fill(value);
  await reference.fill('04011000-12345-03');
  const workflowId = await submitForm(page);

  await world.wait(workflowId, 'delivered');
  const { bytes } = await gateway.call(`GET /v1/deliveries/${workflowId}/document`);
  expect(String(bytes)).toContain('<ram:CityName>München</ram:CityName>');
  expect(world.effects(workflowId, 'opaque')).toMatchObject([{ documentDigest: digestOfBytes(bytes) }]);
  await page.locator('canvas').first().waitFor();
  await inspect(page, 'delivery-xrechnung');
});
