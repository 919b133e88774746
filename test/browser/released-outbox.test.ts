import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { readEvidence } from '../../store/evidence';
import { heading, inStore, posts, useBrowser } from '../support/browser';
import { accessRules, TOKENS } from '../support/gateway';
import { editSealed, openSealed } from '../support/sealed-records';
import { findTraces } from '../support/traces';
import { eventually } from '../support/waiting';
import { idOf } from '../support/world';
import { dumpDatabases, GATEWAY_SECRET, restoreDatabases } from '../upgrade/outbox';
import { readFixture, releases } from '../upgrade/releases';

/** Keys expire, so every time is moved on by the age of the recording. */
function asIfJustSaved({ at, databases, storageKey }) {
  const age = Date.now() - Date.parse(at);
  const moved = (time) => new Date(Date.parse(time) + age).toISOString();
  const move = (json: string) => json.replace(/\d{4}-\d\d-\d\dT[\d:.]+Z/g, moved);
  return JSON.parse(move(JSON.stringify(databases)), (_, value) =>
    value?.sealed ? editSealed(value, storageKey, move) : value,
  );
}

describe.each(releases())('what the web app of release %s left in a browser', (version) => {
  const recorded = readFixture(version, 'outbox.json');
  const { subject, inReview, requests, action, draft, gatewaySecret, storageKey } = recorded;
  const { world, visit } = useBrowser((config, _sandbox, _subject, directory) => {
    config.access = accessRules(subject);
    mkdirSync(join(directory, 'store'), { recursive: true });
    if (gatewaySecret) writeFileSync(join(directory, 'store', GATEWAY_SECRET), gatewaySecret);
  });

  async function openWith(databases: object[], before = async (_) => {}) {
    const page = await visit('/', null);
    await page.goto('/healthz');
    await restoreDatabases(page, databases);
    const sent = {
      requests: posts(page.context(), '/v1/deliveries'),
      actions: posts(page.context(), '/actions'),
    };
    await before(page);
    await page.goto(`${draft.path}#token=${TOKENS.both}`);
    await page.getByLabel('Make it from').waitFor();
    return { page, sent };
  }

  test('is sealed by whoever comes first, opens whole for its owner, and each request and action goes out once', async () => {
    const workflowId = idOf(inReview);
    const databases = asIfJustSaved(recorded);
    const [{ name, version: stored, stores }] = databases;
    const saved = (key) => {
      const record = stores.outbox.records.find((each) => each.key === key);
      return record.sealed ? openSealed(record, storageKey) : record;
    };
    const { page, sent } = await openWith(databases, async (other) => {
      const words = [
        ...Object.values<string>(draft.typed),
        'Renewal notice',
        'may never have',
        '%PDF',
        'Wombat',
      ];
      const mapping = JSON.stringify({ v: 1, headings: ['Wombat'], spec: { document: {} } });
      if (!storageKey)
        await other.evaluate(`localStorage.setItem('z29c mapping ${saved(action).caller}', '${mapping}')`);
      expect(await findTraces(other, words)).toHaveLength(storageKey ? 0 : words.length);
      await other.goto(`/#token=${TOKENS.sender}`);
      await heading(other, 'Deliveries');
      expect(await findTraces(other, words)).toEqual([]);
      // Only now: the list shows the subject's deliveries to both people, and this one has the outbox's title.
      await world.deliver(inReview);
    });

    for (const [label, text] of Object.entries(draft.typed))
      expect(await page.getByLabel(label).inputValue()).toBe(text);
    for (const key of requests) {
      const id = idOf({ subject, key });
      await eventually(async () => (await inStore(page, 'outbox', `get('${key}')`)).kind === 'receipt');
      const { artifact } = await world.wait(id, 'delivered');
      expect(world.effects(id, 'opaque')).toHaveLength(1);
      // This gateway never had the upload, so the PDF came from the browser's copy.
      if (saved(key).request.document.upload)
        expect(artifact!.digest).toBe(saved(key).request.document.upload);
    }
    await world.wait(workflowId, 'unresolved');
    expect((await readEvidence(world.store, workflowId))!.actions).toMatchObject([
      { status: 'applied', action: { ...saved(action).action, key: action } },
    ]);
    for (const request of sent.requests)
      expect(request.postDataJSON()).toEqual(saved(request.headers()['idempotency-key']).request);
    const answers = await Promise.all(sent.requests.map(async (request) => (await request.response())?.ok()));
    expect(answers.filter(Boolean)).toHaveLength(requests.length);
    expect(sent.actions).toHaveLength(1);

    const now = (await dumpDatabases(page)).find((database) => database.name === name);
    expect(now.version).toBeGreaterThanOrEqual(stored);
    for (const [store, { keyPath }] of Object.entries<any>(stores))
      expect(now.stores[store]).toMatchObject({ keyPath });
  });

  test('would be missed if the app looked for it under another name', async () => {
    const { page } = await openWith(
      asIfJustSaved(recorded).map((database) => ({ ...database, name: 'other' })),
    );
    expect(await inStore(page, 'outbox', 'getAll()')).toEqual([]);
    expect(await page.getByRole('main').ariaSnapshot()).not.toContain(draft.typed.Title);
  });
});
