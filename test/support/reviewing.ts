import type { Page } from 'playwright-core';
import { button } from './browser';

export const SEND_AGAIN = 'Send again and accept a possible duplicate';
export const CLOSE = 'Close without knowing';

export const region = (page: Page) => page.getByRole('region', { name: /^Review of/ });
export const toasts = (page: Page) => page.getByRole('complementary', { name: 'Your actions' });

/** Opens the action's dialog, answers it, and returns its button. */
export async function prepare(page: Page, label: string, answers: Record<string, string>) {
  await button(page, label).first().click();
  const dialog = page.getByRole('dialog', { name: label });
  for (const [name, text] of Object.entries(answers)) await dialog.getByRole('textbox', { name }).fill(text);
  return button(dialog, label);
}

export const decide = async (page: Page, label: string, answers: Record<string, string> = {}) =>
  (await prepare(page, label, answers)).click();

/** With SCREENSHOTS=folder, saves a picture of the page as it is, on a phone and in each theme. */
export async function picture(page: Page, name: string) {
  const folder = process.env.SCREENSHOTS;
  if (!folder) return;
  const fullPage = !(await page.getByRole('dialog').count());
  for (const [view, colorScheme, width] of [
    ['phone', 'light', 360],
    ['dark', 'dark', 1280],
    ['light', 'light', 1280],
  ] as const) {
    await page.setViewportSize({ width, height: 860 });
    await page.emulateMedia({ colorScheme });
    await page.screenshot({ path: `${folder}/${name}-${view}.png`, fullPage });
  }
}
