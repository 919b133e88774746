// The records here are written as version 1 stores them. A later release must still pass these tests unchanged.
import { randomUUID } from 'node:crypto';
import { DAY } from '../../protocol/duration';
import { shortHash, workflowIdOf } from '../../protocol/identity';
import {
  atDelivery,
  button,
  fillLetter,
  heading,
  inStore,
  lose,
  posts,
  SUBMISSIONS,
  useBrowser,
} from '../support/browser';
import { letterTo, TOKENS } from '../support/gateway';
import { eventually } from '../support/waiting';

const { world, gateway, visit, countFromNow } = useBrowser();

const daysAgo = (days) => new Date(Date.now() - days * DAY).toISOString();

function queued(ageInDays: number) {
  const caller = shortHash('caller', world.subject, 'Ana');
  const savedAt = daysAgo(ageInDays);
  return {
    v: 1,
    caller,
    key: randomUUID(),
    savedAt,
    expiresAt: daysAgo(ageInDays - 30),
    tries: 1,
    lastTryAt: savedAt,
  };
}

function request(ageInDays: number) {
  const saved = queued(ageInDays);
  return {
    ...saved,
    kind: 'request',
    formId: `${saved.caller}/form`,
    request: letterTo('opaque', undefined, { confirmedAt: saved.savedAt }),
  };
}

/** Leaves the records in a database of version 1, made before the app first runs. */
async function browserWith(...records: object[]) {
  const page = await visit('/', null);
  await page.goto('/healthz');
  await page.evaluate(`new Promise((resolve) => {
    indexedDB.deleteDatabase('z29c');
    const opening = indexedDB.open('z29c', 1);
    opening.onupgradeneeded = () => {
      const outbox = opening.result.createObjectStore('outbox', { keyPath: 'key' });
      opening.result.createObjectStore('forms', { keyPath: 'id' });
      opening.result.createObjectStore('files', { keyPath: 'digest' });
      for (const record of ${JSON.stringify(records)}) outbox.put(record);
    };
    opening.onsuccess = () => resolve(opening.result.close());
  })`);
  const context = page.context();
  const open = (path) => page.goto(`${path}#token=${TOKENS.both}`);
  return { page, context, open, sent: posts(context, '/v1/deliveries') };
}

test('a stored request and a stored action go out, and a record of a later version is left alone', async () => {
  const { workflowId, steps } = await world.deliver(world.command('opaque:lose-reply'));
  const action = {
    ...queued(1),
    kind: 'action',
    workflowId,
    title: 'Letter',
    label: 'Close without knowing',
    action: { action: 'waive', step: 'opaque', stepRevision: steps[0].revision, residualRisk: 'None' },
  };
  const [stored, future] = [request(1), { ...request(1), v: 3 }];
  const expectOne = countFromNow();
  const { page, open, sent } = await browserWith(stored, action, future);
  await open(`/operations/${stored.key}`);
  await atDelivery(page);
  await world.wait(workflowId, 'unresolved');
  expect(sent.map((each) => each.postDataJSON())).toEqual([stored.request]);
  expect(await inStore(page, 'outbox', `get('${future.key}')`)).toEqual(future);
  await expectOne(stored.key);
});

test('near its expiry a pending request warns, and still goes', async () => {
  const stored = request(28);
  const expectOne = countFromNow();
  const { page, context, open } = await browserWith(stored);
  const lost = await lose(context, 'request', SUBMISSIONS);
  await open(`/operations/${stored.key}`);
  await page.getByText('It expires in 2 days').waitFor();
  lost.mend();
  await atDelivery(page);
  await expectOne(stored.key);
});

test('after its expiry nothing is sent until the person makes a new request, under a new key', async () => {
  const stored = request(31);
  const expectOne = countFromNow();
  const { page, open, sent } = await browserWith(stored);
  await open(`/operations/${stored.key}`);
  await heading(page, 'This request’s key has expired');
  expect(await page.getByRole('main').innerText()).toMatch(
    new RegExp(`It may have been delivered.*${stored.key}`, 's'),
  );
  expect(sent).toEqual([]);

  await button(page, 'Create a new request from this one').click();
  await button(page, 'Submit').click();
  await atDelivery(page);
  const key = sent[0].headers()['idempotency-key'];
  expect(key).not.toBe(stored.key);
  await expectOne(key);
});

test('an expired request that the server does hold leads to its delivery', async () => {
  const stored = request(31);
  const expectOne = countFromNow();
  await gateway.call('POST /v1/deliveries', { key: stored.key, body: letterTo('opaque') });
  const { page, open, sent } = await browserWith(stored);
  await open(`/operations/${stored.key}`);
  await atDelivery(page);
  expect(sent).toEqual([]);
  await expectOne(stored.key);
});

test('a corrected request is not taken for recorded because its refused first version was', async () => {
  const stored = { ...request(1), revised: true };
  const expectOne = countFromNow();
  await gateway.call('POST /v1/deliveries', { key: stored.key, body: letterTo('lookup') });
  const { page, open } = await browserWith(stored);
  await open(`/operations/${stored.key}`);
  await heading(page, 'This key belongs to another request');
  const link = await page.getByRole('link', { name: 'See that delivery' }).getAttribute('href');
  expect(link).toBe(`/deliveries/${workflowIdOf(world.subject, stored.key)}`);
  await expectOne(stored.key);
});

test("a browser whose clock is months behind confirms by the gateway's", async () => {
  const page = await visit();
  await page.clock.setSystemTime(Date.now() - 90 * DAY);
  await page.goto('/send');
  await fillLetter(page);
  const expectOne = countFromNow();
  const sent = posts(page.context(), '/v1/deliveries');
  await button(page, 'Submit').click();
  await atDelivery(page);
  await expectOne(sent[0].headers()['idempotency-key']);
});

test('a browser that cannot save the key sends nothing, and says so', async () => {
  const page = await visit('/send');
  const sent = posts(page.context(), '/v1/deliveries');
  await fillLetter(page);
  await page.evaluate(
    `IDBObjectStore.prototype.put = () => { throw new DOMException('Full', 'QuotaExceededError'); }; 0`,
  );
  await button(page, 'Submit').click();
  await page.getByRole('alert').getByText('could not save it first').waitFor();
  expect(sent).toEqual([]);
});

test('old receipts are dropped, and a request that has none is kept however old', async () => {
  const receipt = (age) => ({ ...queued(age), kind: 'receipt', workflowId: 'delivery' });
  const [old, recent, unanswered] = [receipt(31), receipt(1), request(400)];
  const { page, open } = await browserWith(old, recent, unanswered);
  await open('/');
  await page.getByText('Key expired').waitFor();
  await eventually(async () => !(await inStore(page, 'outbox', `get('${old.key}')`)));
  expect(await inStore(page, 'outbox', 'getAllKeys()')).toEqual([recent.key, unanswered.key].sort());
});
