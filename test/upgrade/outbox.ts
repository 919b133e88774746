// The web app's IndexedDB, as a release's own app leaves it in Chromium.
import type { Page } from 'playwright-core';
import { samplePdf } from '../../apps/testkit/rehearsal';
import { ACTIONS, button, fillLetter, inStore, keyInAddress, lose, SUBMISSIONS } from '../support/browser';
import { eventually } from '../support/waiting';
import type { World } from '../support/world';

export const GATEWAY_SECRET = 'gateway-secret.json';

const DONE = `const done = (request) => new Promise((resolve, reject) =>
  Object.assign(request, { onsuccess: () => resolve(request.result), onerror: () => reject(request.error) }));`;

/** Every database of the page's origin, as JSON. A Blob becomes `{ blob, type }`, a character for each byte. */
export const dumpDatabases = (page: Page) =>
  page.evaluate<any[]>(`(async () => {
    ${DONE}
    const plain = async (value) => value instanceof Blob
      ? { blob: Array.from(new Uint8Array(await value.arrayBuffer()), (byte) => String.fromCharCode(byte)).join(''), type: value.type }
      : value;
    const databases = [];
    for (const { name, version } of await indexedDB.databases()) {
      const database = await done(indexedDB.open(name));
      const stores = {};
      for (const storeName of database.objectStoreNames) {
        const store = database.transaction(storeName).objectStore(storeName);
        const records = await done(store.getAll());
        for (const record of records) for (const field in record) record[field] = await plain(record[field]);
        stores[storeName] = { keyPath: store.keyPath, records };
      }
      database.close();
      databases.push({ name, version, stores });
    }
    return JSON.parse(JSON.stringify(databases));
  })()`);

/** The page must be of the app's origin, and must not be running the app. */
export const restoreDatabases = (page: Page, databases: object[]) =>
  page.evaluate(`(async () => {
    ${DONE}
    for (const { name, version, stores } of ${JSON.stringify(databases)}) {
      await done(indexedDB.deleteDatabase(name));
      const opening = indexedDB.open(name, version);
      opening.onupgradeneeded = () => {
        for (const [storeName, { keyPath, records }] of Object.entries(stores)) {
          const store = opening.result.createObjectStore(storeName, { keyPath });
          for (const record of records) {
            for (const [field, value] of Object.entries(record)) {
              if (value?.blob) record[field] = new Blob([Uint8Array.from(value.blob, (one) => one.charCodeAt(0))], value);
            }
            store.put(record);
          }
        }
      };
      (await done(opening)).close();
    }
  })()`);

/** Leaves a draft, two unsent requests, one of them with its own PDF, and an action that waits to be sent. */
export async function recordOutbox(world: World, subject: string, page: Page) {
  const inReview = world.command('opaque:lose-reply', { subject, key: 'in-review' });
  const { workflowId } = await world.deliver(inReview);
  const submissions = await lose(page.context(), 'request', SUBMISSIONS);
  const actions = await lose(page.context(), 'request', ACTIONS);
  const submit = async () => {
    await button(page, 'Submit').click();
    const key = await keyInAddress(page);
    await eventually(() => submissions.seen.some((seen) => seen.key === key));
    return key;
  };

  await page.goto('/send');
  await fillLetter(page);
  const letter = await submit();

  await page.goto('/send');
  await page.getByLabel('Make it from').selectOption('');
  const buffer = samplePdf();
  await page
    .locator('input[type=file]')
    .first()
    .setInputFiles({ name: 'Umowa Łódź.pdf', buffer, mimeType: 'application/pdf' });
  await page.getByText('Uploaded. It goes nowhere').waitFor();
  await page.getByRole('checkbox', { name: 'opaque', exact: true }).check();
  const upload = await submit();

  await page.goto(`/deliveries/${workflowId}`);
  await button(page, 'Close without knowing').first().click();
  const dialog = page.getByRole('dialog');
  await dialog.getByRole('textbox', { name: 'Residual risk' }).fill('It may never have arrived');
  await button(dialog, 'Close without knowing').click();
  await actions.fired();

  await page.goto('/send');
  await fillLetter(page);
  const typed = { Title: 'Half a thought', Body: 'Grüße, and to be continued' };
  for (const [label, text] of Object.entries(typed)) await page.getByLabel(label).fill(text);
  await eventually(async () => JSON.stringify(await inStore(page, 'forms', 'getAll()')).includes(typed.Body));
  const { pathname, search } = new URL(page.url());

  const { browser } = await (await page.request.get('/v1/session')).json();
  const secret = await world.store.get(GATEWAY_SECRET);
  await page.goto('/healthz');
  return {
    at: new Date().toISOString(),
    subject,
    inReview,
    requests: [letter, upload],
    action: actions.seen[0].key,
    draft: { path: pathname + search, typed },
    // From 0.3.0 on, the records are sealed under a key that comes from the store.
    gatewaySecret: secret && Buffer.from(secret).toString(),
    storageKey: browser?.storageKey,
    databases: await dumpDatabases(page),
  };
}
