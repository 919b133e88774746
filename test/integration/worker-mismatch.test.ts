import { cpSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { ROOT } from '../support/processes';
import { eventually } from '../support/waiting';
import { INVOICE, idOf, LETTER, worldTest } from '../support/world';

const { seller, ...withoutSeller } = INVOICE;
const invoice = (world, data) => world.command('opaque', { document: { template: 'invoice', data } });

worldTest('a worker that lacks a default or has an older template blocks, in both lanes', async (world) => {
  for (const folder of ['old', 'new'])
    cpSync(join(ROOT, 'documents/templates/letter'), join(world.directory, folder, 'note'), {
      recursive: true,
    });
  const path = join(world.directory, 'new/note/schema.json');
  const schema = JSON.parse(readFileSync(path, 'utf8'));
  writeFileSync(path, JSON.stringify({ ...schema, properties: { ...schema.properties, topic: {} } }));
  world.configure((config) => Object.assign(config, { templates: 'old' }));
  const outdated = await world.startWorker();
  world.configure((config) =>
    Object.assign(config, { templates: 'new', defaults: { [world.subject]: { invoice: { seller } } } }),
  );

  const pair = () => [
    invoice(world, withoutSeller),
    world.command('opaque', { document: { template: 'note', data: { ...LETTER, topic: 'Rent' } } }),
  ];
  const [single, express] = [pair(), pair()];
  await Promise.all(single.map(world.submit));
  const file = world.file('run.jsonl', express.map((command) => JSON.stringify(command)).join('\n'));
  await world.cli('batch', file, '--express');
  const ids = [...single, ...express].map(idOf);
  const stopped = await Promise.all(
    ids.map((id) =>
      eventually(async () => {
        const { state } = (await world.cli('status', id, '--json')).json;
        return state === 'failed' ? { state } : state === 'blocked' && world.wait(id, 'blocked');
      }),
    ),
  );
  expect(stopped).toMatchObject(
    ['seller', 'topic', 'seller', 'topic'].map((field) => ({
      state: 'blocked',
      reason: expect.stringContaining(`document.data.${field}`),
    })),
  );

  // No default and no other version of a built-in template could mend these.
  for (const data of [
    { ...INVOICE, date: 'soon' },
    { ...withoutSeller, items: undefined },
  ])
    expect(await world.deliver(invoice(world, data))).toMatchObject({
      state: 'failed',
      reasonCode: 'invalid-command',
    });

  await outdated.stop();
  await world.startWorker();
  await Promise.all(stopped.map((status) => world.act(status as any, 'resume')));
  for (const id of ids) await world.wait(id, 'delivered');
  expect(world.sandbox.effects()).toHaveLength(4);
});
