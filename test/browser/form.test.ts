import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { digestOfBytes } from '../../protocol/identity';
import { readEvidence } from '../../store/evidence';
import { UPLOADS } from '../../store/layout';
import {
  button,
  fillLetter,
  focused,
  heading,
  hold,
  keyInAddress,
  lose,
  posts,
  SUBMISSIONS,
  spoken,
  submitForm,
  tabTo,
  useBrowser,
  violations,
} from '../support/browser';
import { smtpRig } from '../support/stand-ins/smtp';
import { LETTER } from '../support/world';

const TICKET = {
  title: 'Ticket',
  type: 'object',
  required: ['holder', 'seats'],
  $defs: {
    person: {
      type: 'object',
      required: ['name'],
      properties: { name: { type: 'string' }, guest: { $ref: '#/$defs/person' } },
    },
  },
  properties: {
    holder: { $ref: '#/$defs/person' },
    seats: { type: 'integer', minimum: 1 },
    isPaid: { type: 'boolean' },
    tier: { enum: [1, 2] },
    scores: { type: 'array', items: { type: 'number' } },
    extras: { type: 'object' },
  },
};

let relay: Awaited<ReturnType<typeof smtpRig>>;
beforeAll(async () => {
  relay = await smtpRig();
});
afterAll(() => relay.close());

const { world, gateway, visit } = useBrowser((config) => {
  const folder = join(process.env.TEST_SCRATCH!, 'form-templates', 'ticket');
  mkdirSync(folder, { recursive: true });
  writeFileSync(join(folder, 'schema.json'), JSON.stringify(TICKET));
  writeFileSync(join(folder, 'sample.json'), JSON.stringify({ holder: { name: 'Ana' }, seats: 1 }));
  writeFileSync(
    join(folder, 'main.typ'),
    '#set document(title: "Ticket")\n#import "/z29c/lib.typ": data\n#data.holder.name',
  );
  config.templates = join(folder, '..');
  config.destinations.mail = relay.settings;
});

const tick = (page, name) => page.getByRole('checkbox', { name, exact: true }).check();

/** Submits, and returns what the server then holds. */
async function submit(page) {
  const workflowId = await submitForm(page);
  await world.wait(workflowId, 'delivered');
  return (await readEvidence(world.store, workflowId))!;
}

test('the form sends what was typed, leaves out what was not, and previews the bytes that are delivered', async () => {
  const page = await visit('/send');
  await button(page, 'Fill in the sample').click();
  await page.getByLabel('Notes').fill('');
  await button(page, 'Remove row 1 of Items').click();
  await button(page, 'Add a row to Items').click();
  await page.keyboard.type('Sanding');
  await page.getByLabel('Quantity').last().fill('1');
  await page.getByLabel('Unit price').last().fill('10.10');
  await tick(page, 'keyed');
  await tick(page, 'opaque');
  await tick(page, 'Only after keyed has it');
  await page.getByText(/Sanding.*10\.10/).waitFor({ state: 'attached' });
  await page.reload();
  const preview = (await page.waitForRequest('**/v1/previews')).postDataJSON();

  const { command, workflowId } = await submit(page);
  const { notes, items, ...unchanged } = require('../../documents/templates/invoice/sample.json');
  expect(command.document).toEqual({
    template: 'invoice',
    filename: 'Invoice INV-1042.pdf',
    data: { ...unchanged, items: [items[1], { description: 'Sanding', quantity: '1', unitPrice: '10.10' }] },
  });
  expect(command.deliveries).toMatchObject([
    { id: 'keyed', after: [] },
    { id: 'opaque', after: ['keyed'] },
  ]);
  const previewed = await gateway.call('POST /v1/previews', { body: preview });
  expect(world.effects(workflowId, 'opaque')).toMatchObject([
    { documentDigest: digestOfBytes(previewed.bytes) },
  ]);
});

test("an operator's template gets fields for its references, numbers, choices and free JSON", async () => {
  const page = await visit('/send');
  const sent = posts(page.context(), '/v1/deliveries');
  await page.getByLabel('Make it from').selectOption('ticket');
  await page.getByLabel('Name', { exact: true }).fill('Ana');
  await page.getByText('Guest').click();
  await page.getByRole('textbox', { name: 'Name', exact: true }).nth(1).fill('Ben');
  await page.getByLabel('Seats').fill('2');
  await page.getByLabel('Is paid').selectOption('No');
  await page.getByLabel('Tier').selectOption({ label: '2' });
  await button(page, 'Add a row to Scores').click();
  await page.keyboard.type('1.05');
  await tick(page, 'opaque');
  await page.getByLabel('Extras').fill('{"row": ');
  await button(page, 'Submit').click();
  expect(await page.getByLabel('Extras').evaluate((field: any) => field.matches(':focus:invalid'))).toBe(
    true,
  );
  await page.getByLabel('Extras').fill('{"row": "F"}');

  const { command } = await submit(page);
  const holder = { name: 'Ana', guest: { name: 'Ben' } };
  expect(command.document.data).toEqual({
    holder,
    seats: 2,
    isPaid: false,
    tier: 2,
    scores: [1.05],
    extras: { row: 'F' },
  });
  expect(sent).toHaveLength(1);
});

test('mistakes are listed with focus, each leads to its field, and Enter in a field submits nothing', async () => {
  const page = await visit('/send');
  const sent = posts(page.context(), '/v1/deliveries');
  await button(page, 'Fill in the sample').click();
  await page.getByLabel('Unit price').last().fill('1,5,0');
  await button(page, 'Submit').click();
  const summary = page.getByRole('region', { name: 'What must be corrected' });
  await summary.getByText('Items 2 › Unit price must be a decimal').waitFor();
  expect(await focused(page)).toBe('SECTION What must be corrected');
  await page.keyboard.press('Tab');
  await page.keyboard.press('Enter');
  expect(await page.locator(':focus[aria-invalid]').inputValue()).toBe('1,5,0');

  await tick(page, 'opaque');
  await page.getByLabel('Unit price').last().fill('1.50');
  await page.keyboard.press('Enter');
  await summary.waitFor({ state: 'detached' });
  await page.getByLabel('Invoice number').fill('After Enter');
  expect((await submit(page)).command.document.data).toMatchObject({ number: 'After Enter' });
  expect(sent).toHaveLength(1);
});

test('a request that the gateway refuses is corrected in its form, under the same key', async () => {
  const page = await visit('/send');
  await fillLetter(page);
  await page.getByText('Extra fields').click();
  await page.getByLabel('Fields').fill('{"account": [1]}');
  await button(page, 'Submit').click();
  const key = await keyInAddress(page);
  await heading(page, 'The request was refused');
  await page.getByText('opaque › Account must be text').waitFor();
  await page.getByRole('link', { name: 'Correct the form' }).click();
  await page.getByLabel('Fields').fill('{"account": 1}');
  const { command, workflowId } = await submit(page);
  expect(command).toMatchObject({ key, deliveries: [{ params: { account: 1 } }] });
  expect(world.effects(workflowId, 'opaque')).toHaveLength(1);
});

test('a PDF is previewed and delivered byte for byte, even if its upload expires in the outbox', async () => {
  const body = { template: 'letter', data: { ...LETTER, body: 'A paragraph.\n\n'.repeat(60) } };
  const { bytes } = await gateway.call('POST /v1/previews', { body });
  const page = await visit('/send');
  const choose = (name, buffer) =>
    page.getByLabel('Your file').setInputFiles({ name, buffer, mimeType: 'application/pdf' });
  await page.getByLabel('Make it from').selectOption({ label: 'A file of my own' });
  await choose('notes.pdf', Buffer.from('Only text'));
  await page.getByRole('main').getByText('This is not a PDF; export it as one.').waitFor();
  await choose('Umowa Łódź.pdf', bytes);
  await button(page, 'Next page').click();
  await page.getByRole('img', { name: /^Page 2 of/ }).waitFor();
  await tick(page, 'opaque');

  const submission = await hold(page.context(), SUBMISSIONS);
  const sent = posts(page.context(), '/v1/deliveries');
  const submitted = submit(page);
  await submission.reached;
  rmSync(join(world.directory, 'store', UPLOADS), { recursive: true });
  submission.open();
  const { workflowId } = await submitted;
  expect(await Promise.all(sent.map(async (request) => (await request.response())?.status()))).toEqual([
    400, 201,
  ]);
  expect(world.effects(workflowId, 'opaque')).toMatchObject([
    { documentDigest: digestOfBytes(bytes), filename: 'Umowa Łódź.pdf' },
  ]);
});

test('a corrected request starts from the old one, names it, and has a key of its own', async () => {
  const old = await world.deliver(
    world.command([
      { id: 'first', destination: 'keyed' },
      { id: 'second', destination: 'keyed', after: ['first'] },
    ]),
  );
  const page = await visit(`/deliveries/${old.workflowId}`);
  await button(page, 'Create corrected request').click();
  await page.getByLabel('Title').fill('Corrected notice');
  const { command, workflowId } = await submit(page);
  expect(workflowId).not.toBe(old.workflowId);
  expect(command).toMatchObject({
    corrects: old.workflowId,
    document: { data: { ...LETTER, title: 'Corrected notice' } },
    deliveries: [{ id: 'first' }, { id: 'second', after: ['first'] }],
  });
  expect(world.effects(old.workflowId, 'first')).toHaveLength(1);
});

test('by keyboard alone, a letter loses its replies, and its review is decided with one copy sent', async () => {
  const page = await visit();
  const type = async (target, keys: string) => {
    await tabTo(target);
    await page.keyboard.type(keys);
  };
  const replies = await lose(page.context(), 'reply', SUBMISSIONS);
  await type(page.getByRole('link', { name: 'New request' }), '\n');
  await heading(page, 'New request');
  expect(await focused(page)).toBe('H1 New request');
  await type(page.getByLabel('Make it from'), 'L');
  await type(page.getByLabel('Title'), 'Notice');
  await type(page.getByLabel('Body'), 'Hello');
  await type(page.getByRole('checkbox', { name: 'opaque' }), ' ');
  await type(page.getByText('Extra fields'), ' ');
  await type(page.getByLabel('Fields'), '{"fault": "lose-reply"}');
  await type(button(page, 'Submit'), ' ');
  await page.getByRole('region', { name: /^Review of/ }).waitFor();
  expect(await focused(page)).toMatch(/^LI /);
  expect(replies.seen).toMatchObject([{ status: 'accepted' }]);

  const workflowId = page.url().split('/').at(-1)!;
  const dialog = page.getByRole('dialog');
  await type(button(page, 'Attach verified evidence'), '\n');
  await type(dialog.getByRole('textbox', { name: 'Evidence' }), 'Listed in the portal');
  await type(dialog.getByRole('textbox', { name: 'Reason' }), 'The key matches');
  await type(button(dialog, 'Attach verified evidence'), '\n');
  await page.getByText('Manual receipt').waitFor();
  expect(await focused(page)).not.toMatch(/^BODY/);
  expect((await world.wait(workflowId, 'delivered')).steps[0].receipt?.via).toBe('manual');
  expect(world.requests(workflowId, 'opaque')).toMatchObject([{ committed: true, fault: { reply: 'lose' } }]);
  expect(world.effects(workflowId, 'opaque')).toHaveLength(1);
});

test('a mistyped address is named in the form, and several on one line each get the mail', async () => {
  const page = await visit('/send');
  const sent = posts(page.context(), '/v1/deliveries');
  await fillLetter(page, 'mail');
  const to = page.getByRole('textbox', { name: 'To', exact: true });
  await to.fill('ana@example.com bo@example.com\ncy@example');
  await button(page, 'Submit').click();
  const summary = page.getByRole('region', { name: 'What must be corrected' });
  await summary.getByText('mail › To holds “ana@example.com bo@example.com”').waitFor();
  await summary.getByText('mail › To holds “cy@example”').waitFor();
  expect(sent).toEqual([]);

  await to.fill('ana@example.com, Lima, Bo <bo@example.com>; "cy@home, work" <cy@example.com>;');
  const { command } = await submit(page);
  expect(command.deliveries[0].params!.to).toEqual([
    'ana@example.com',
    'Lima, Bo <bo@example.com>',
    '"cy@home, work" <cy@example.com>',
  ]);
});

test('a space after a price is no mistake, and a mistake that hides the preview is named there', async () => {
  const page = await visit('/send');
  const preview = page.getByRole('region', { name: 'Preview' });
  await button(page, 'Fill in the sample').click();
  await page.getByLabel('Invoice number').first().fill('INV-1043');
  await page.getByLabel('Unit price').last().fill('12.5o');
  await preview.getByText('Items 2 › Unit price must be a decimal').waitFor();
  await page.getByLabel('Unit price').last().fill('12.50 ');
  await preview.getByRole('img', { name: 'Page 1 of 1' }).waitFor();
  await tick(page, 'opaque');
  expect((await submit(page)).command.document.data).toMatchObject({ items: [{}, { unitPrice: '12.50' }] });
});

test("a template's warning shows beside its field, is spoken, and stops nothing", async () => {
  const page = await visit('/send');
  await button(page, 'Fill in the sample').click();
  await page.getByLabel('Invoice number').first().fill('INV-1044');
  const reference = page.locator('[id="field-document.data.reference"]');
  await reference.fill('\u200b');
  await page.getByRole('region', { name: 'Warnings' }).getByText('is blank').waitFor();
  const note = page.locator(`[id="${await reference.getAttribute('aria-describedby')}"]`);
  expect(await note.innerText()).toContain('is blank');
  expect(await reference.getAttribute('aria-invalid')).toBeNull();
  expect((await spoken(page)).join()).toContain('is blank');
  expect(await violations(page)).toEqual([]);
  await tick(page, 'opaque');
  expect((await submit(page)).command.document.data).toMatchObject({ reference: '\u200b' });
});
