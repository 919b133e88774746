import type { Page } from 'playwright-core';
import { button } from './browser';

/** As Excel saves it in Germany: semicolons, decimal commas, and Windows-1252. The third invoice has a slip. */
export const germanSheet = (prefix = 'RE') =>
  Buffer.from(
    [
      'Rechnungsnummer;Rechnungsdatum;Kunde;Straße;PLZ;Ort;E-Mail;Beschreibung;Menge;Einzelpreis;MwSt',
      `${prefix}-1001;31.12.2026;Müller & Söhne GmbH;Hauptstraße 1;01067;Dresden;mueller@example.com;Wartung;2;1.250,00;19`,
      `${prefix}-1001;31.12.2026;Müller & Söhne GmbH;Hauptstraße 1;01067;Dresden;mueller@example.com;"Anfahrt; pauschal";1;45,50;19`,
      `${prefix}-1002;31.12.2026;Bäckerei Weiß;Am Markt 2;80331;München;weiss@example.com;Beratung;1,5;80,00;19`,
      `${prefix}-1003;31.12.2026;Jörg Öztürk;Ring 3;50667;Köln;joerg(at)example.com;Schulung;1;300,00;7`,
    ].join('\r\n'),
    'latin1',
  );

export async function chooseSheet(page: Page, name: string, buffer: Buffer) {
  await page.getByLabel('Spreadsheet').setInputFiles({ name, mimeType: 'text/csv', buffer });
}

export async function setText(page: Page, field: string, text: string) {
  await page.getByRole('combobox', { name: field, exact: true }).selectOption({ label: 'A text…' });
  await page.getByRole('textbox', { name: `Text for ${field}`, exact: true }).fill(text);
}

/** Up to the point where only the destination is missing. */
export async function mapGermanSheet(page: Page, name: string, sheet: Buffer) {
  await chooseSheet(page, name, sheet);
  await page.getByLabel('Text encoding').selectOption('windows-1252');
  await setText(page, 'Currency', 'EUR');
  await setText(page, 'Seller › Name', 'Beispiel Werkstatt GmbH');
}

export const checkRows = (page: Page) => button(page, 'Check every row').click();

export async function decide(page: Page, label: string) {
  await button(page, label).click();
  await button(page.getByRole('dialog'), label).click();
  await page.getByRole('dialog').waitFor({ state: 'detached' });
}

export const stateIs = (page: Page, label: string) =>
  page.locator('.page-title .badge').getByText(label, { exact: true }).waitFor();
