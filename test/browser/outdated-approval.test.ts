import { appendFileSync, cpSync } from 'node:fs';
import { join } from 'node:path';
import { decide, stateIs } from '../support/batch-pages';
import { opaqueRows, sheetOf, specFor } from '../support/batches';
import { button, inspect, useBrowser } from '../support/browser';
import { folderWith } from '../support/documents';
import { ROOT } from '../support/processes';

const templates = folderWith();
cpSync(join(ROOT, 'documents/templates/invoice'), join(templates, 'invoice'), { recursive: true });
const { world, visit } = useBrowser((config) => {
  config.templates = [{ path: templates, subjects: 'all' }];
});

test('an approver is told that the template changed while they were looking, and sees the new document', async () => {
  await world.cli('batch', sheetOf(world, 'run.csv', opaqueRows(1)), '--spec', specFor(world), '--hold');
  const page = await visit('/batches/show?name=run.csv', 'approver');
  await page.getByText(/^Preview of/).waitFor();
  await button(page, 'Approve').click();
  appendFileSync(join(templates, 'invoice/main.typ'), '\nPay to another account.\n');
  const dialog = page.getByRole('dialog');
  await Promise.all([page.waitForRequest(/rows\/0\/document/), button(dialog, 'Approve').click()]);
  await dialog.getByText('this has changed: the template "invoice"').waitFor();
  await page.keyboard.press('Escape');

  await page.getByText('Since it was submitted, this has changed: the template "invoice"').first().waitFor();
  await inspect(page, 'batch-changed');
  expect(world.sandbox.requests).toEqual([]);
  await decide(page, 'Approve');
  await stateIs(page, 'Ended');
  expect(world.sandbox.effects()).toHaveLength(1);
});
