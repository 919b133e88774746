import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { tombstoneKey } from '../../store/layout';
import { sheetForm } from '../support/batches';
import { useGateway } from '../support/gateway';
import { eventually } from '../support/waiting';
import { idOf, LETTER } from '../support/world';

const { world, gateway } = useGateway();

const upload = async (text: string) =>
  (
    await gateway.call('PUT /v1/uploads', {
      body: Buffer.from(text),
      headers: { 'content-type': 'text/plain' },
    })
  ).json.upload;
const add = (name: string, commands: object[], fields: object = { hold: 'true' }) =>
  gateway.call('POST /v1/batches', {
    key: crypto.randomUUID(),
    body: sheetForm(name, commands.map((command) => JSON.stringify(command)).join('\n'), { ...fields }),
  });
const rowsOf = async (name: string) => (await gateway.call(`GET /v1/batches/${name}/rows`)).json;

/** The store's records that hold the text. */
function filesWith(text: string) {
  const root = join(world.directory, 'store');
  return readdirSync(root, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile() && !entry.parentPath.endsWith('index'))
    .map((entry) => join(entry.parentPath, entry.name))
    .filter((path) => readFileSync(path).includes(text));
}

const letter = (key: string, body: string, step = 'opaque') =>
  world.command(step, { key, document: { template: 'letter', data: { ...LETTER, body } } });
const file = async (key: string, text: string) =>
  world.command('opaque', { key, document: { upload: await upload(text), filename: 'a.txt' } });

test('an erased delivery leaves no row, file or retry in an open batch, and is never sent from one', async () => {
  const gone = [
    letter('failed', 'Dear Qxzjwk', 'opaque:422'),
    await file('own', 'Timesheet of Qxzjwk'),
    await file('shared', 'Terms for everyone'),
  ];
  const stays = await file('stays', 'Terms for everyone');
  await add('open.jsonl', [...gone, stays]);
  await Promise.all(gone.map(world.deliver));
  await add('retry.jsonl', [letter('failed', 'Dear Qxzjwk')], { hold: 'true', retryFailed: 'true' });
  expect((await rowsOf('retry.jsonl')).rows).toMatchObject([{ key: 'failed#retry-1' }]);

  const erasures = await Promise.all(
    [...gone, stays].map((each) => world.cli('erase', idOf(each), '--json')),
  );
  expect((await rowsOf('open.jsonl')).rows).toMatchObject([{ key: 'stays', position: 3 }]);
  expect((await rowsOf('retry.jsonl')).rows).toEqual([]);
  expect((await gateway.call('GET /v1/batches/open.jsonl/rows/0/document')).status).toBe(404);
  expect(String((await gateway.call('GET /v1/batches/open.jsonl/rows/3/document')).bytes)).toContain('Terms');
  expect(filesWith('Qxzjwk')).toEqual([]);
  // A row that has yet to be released is open.
  expect(erasures).toMatchObject([
    ...gone.map((each) => ({ code: 0, json: { erased: [idOf(each)] } })),
    { code: 1, json: { open: [idOf(stays)] } },
  ]);

  await add('again.jsonl', [gone[0], letter('further', 'Hello')]);
  expect(filesWith('Qxzjwk')).toEqual([]);

  // A batch may wait for longer than a tombstone lasts.
  for (const each of gone) await world.store.delete(tombstoneKey(idOf(each)));
  const before = world.sandbox.effects().length;
  for (const name of ['open.jsonl', 'retry.jsonl', 'again.jsonl']) {
    const batch = { subject: world.subject, name };
    await world.client.batches.act(batch, { action: 'approve', key: 'yes', author: 'Dee' });
    await eventually(async () => (await world.client.batches.status(batch))?.endedAt);
  }
  expect(world.sandbox.effects()).toHaveLength(before + 2);
  expect(filesWith('Qxzjwk')).toEqual([]);
});
