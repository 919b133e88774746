import { button, heading, useBrowser } from '../support/browser';

const { world, gateway, visit } = useBrowser();

test("signing out ends that session on the server, and leaves the same person's other device signed in", async () => {
  const [page, device] = [await visit(), await visit()];
  const [{ name, value }] = await page.context().cookies();
  const byCopy = async () =>
    (await gateway.call('GET /v1/session', { as: null, headers: { cookie: `${name}=${value}` } })).status;
  expect(await byCopy()).toBe(200);
  await button(page, 'Sign out').click();
  await heading(page, 'Sign in to continue');
  expect(await byCopy()).toBe(401);
  await device.reload();
  await heading(device, 'Deliveries');
});

test('with text at twice its size on a phone, all of the top bar is on the screen', async () => {
  const page = await visit('/send');
  await page.setViewportSize({ width: 320, height: 640 });
  await page.evaluate(`document.documentElement.style.fontSize = '200%'`);
  await page.getByRole('link', { name: 'Sandbox' }).waitFor();
  for (const control of [
    ...(await page.getByRole('banner').getByRole('link').all()),
    button(page, 'Sign out'),
  ]) {
    const { x, width } = (await control.boundingBox())!;
    expect([x >= 0, x + width <= 320]).toEqual([true, true]);
  }
  expect(await page.evaluate('document.documentElement.scrollWidth')).toBe(320);
});

test('in the sandbox, a letter whose request was lost arrives when it is sent again', async () => {
  const sendAgain = 'Send again and accept a possible duplicate';
  const page = await visit('/sandbox');
  await page.getByRole('radio', { name: 'opaque' }).check();
  await page.getByLabel('Fault').selectOption('lose-request');
  await button(page, 'Send a new test letter').click();
  await page.getByRole('link', { name: 'Review the delivery' }).click();
  await button(page, sendAgain).click();
  const dialog = page.getByRole('dialog');
  await dialog.getByRole('textbox').first().fill('The sandbox holds none');
  await button(dialog, sendAgain).click();

  const workflowId = page.url().split('/').at(-1)!;
  const { state } = await world.wait(
    workflowId,
    ({ state, steps }) => steps[0].attempts > 1 && state !== 'delivering',
  );
  expect(state).toBe('delivered');
  expect(world.requests(workflowId, 'opaque')).toMatchObject([
    { committed: false, fault: { reply: 'lose' } },
  ]);
  expect(world.effects(workflowId, 'opaque')).toHaveLength(1);
});
