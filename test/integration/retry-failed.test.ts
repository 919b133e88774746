import { readFileSync } from 'node:fs';
import { parse } from 'csv-parse/sync';
import { stringify } from 'yaml';
import { workflowIdOf } from '../../protocol/identity';
import { batchWhen } from '../support/batches';
import { untilIndexed } from '../support/index-rows';
import { useClosing } from '../support/stand-ins/serving';
import { smtpRig } from '../support/stand-ins/smtp';
import { eventually } from '../support/waiting';
import { worldTest } from '../support/world';

const closing = useClosing();

/** Each invoice is archived, then mailed, then printed. The relay refuses an address that begins with 550. */
async function setUp(world) {
  const relay = await closing(smtpRig());
  world.configure(({ destinations }) => Object.assign(destinations, { mail: relay.settings }));
  await world.startWorker();
  await untilIndexed(world.configFile);
  const data = {
    number: '{number}',
    date: '2026-12-01',
    currency: 'EUR',
    seller: { name: 'Seller' },
    customer: { name: 'Customer', email: '{email}' },
    items: { $rows: { description: 'Work', unitPrice: '{amount}' } },
  };
  const deliveries = [
    { id: 'archive', destination: 'opaque', params: { fault: '{fault?}' } },
    { destination: 'mail', after: ['archive'], params: { to: ['{email}'] } },
    { id: 'print', destination: 'lookup', after: ['mail'] },
  ];
  const spec = world.file(
    'spec.yaml',
    stringify({
      subject: world.subject,
      key: '{number}',
      document: { template: 'invoice', data },
      deliveries,
    }),
  );
  const run = (rows: string[], ...flags: string[]) =>
    world.cli(
      'batch',
      world.file('run.csv', ['number,amount,email,fault', ...rows].join('\n')),
      '--spec',
      spec,
      ...flags,
    );
  const archived = () =>
    world.sandbox.requests.filter(({ destination, committed }) => destination === 'opaque' && committed)
      .length;
  return {
    relay,
    run,
    archived,
    mailed: () => relay.messages.flatMap(({ recipients }) => recipients).sort(),
  };
}

worldTest(
  'only the steps that had no effect go again, to the corrected address, however often it is run',
  async (world) => {
    const { run, mailed, archived } = await setUp(world);
    const rest = ['2,20,ok@example.com,', '3,30,unknown@example.com,lose-reply'];
    await run(['1,10,550@example.com,', ...rest], '--wait');
    const corrected = ['1,10,right@example.com,', ...rest];
    expect((await run(corrected, '--json')).json.attention[0]).toMatchObject({
      result: 'conflict',
      note: expect.stringMatching(/it was sent to archive;.*--retry-failed/),
    });
    expect((await run(corrected, '--retry-failed', '--dry-run')).stdout).toMatch(
      /To be sent again +1\n +Already recorded +2\n +Total to be sent +10.00 EUR/,
    );

    await Promise.all([1, 2].map(() => run(corrected, '--retry-failed', '--wait')));
    expect((await run(corrected, '--retry-failed', '--wait', '--json')).json).toMatchObject({
      new: 0,
      alreadyRecorded: 3,
      conflicts: 0,
    });
    // With no flag, the mended sheet is no conflict, and another amount hears what the retry has sent.
    expect((await run(corrected, '--json')).json).toMatchObject({ alreadyRecorded: 3, conflicts: 0 });
    expect((await run(['1,11,right@example.com,'], '--json')).json.attention[0]).toMatchObject({
      result: 'conflict',
      note: expect.stringContaining('it was retried as 1#retry-1; it was sent to mail, print;'),
    });
    expect(mailed()).toEqual(['ok@example.com', 'right@example.com']);
    expect(archived()).toBe(3);
    expect(await world.client.findByKey(world.subject, '1#retry-1')).toMatchObject({
      state: 'delivered',
      corrects: workflowIdOf(world.subject, '1'),
      steps: [{ id: 'mail' }, { id: 'print', after: ['mail'] }],
    });
    expect(await world.client.findByKey(world.subject, '1#retry-2')).toBeUndefined();
  },
);

worldTest(
  'a retry that fails can be retried, but not with another document than the one that went',
  async (world) => {
    const { run, mailed } = await setUp(world);
    await run(['1,10,550@example.com,', '2,20,b@example.com,422'], '--wait');
    await run(['1,10,550-again@example.com,'], '--retry-failed', '--wait');
    const changed = ['1,11,a@example.com,', '2,21,b@example.com,'];
    expect((await run(changed, '--json')).json.attention[1].note).toContain('nothing was sent under it');
    const { code, json } = await run(changed, '--retry-failed', '--wait', '--json');
    expect([code, json.retried]).toEqual([1, 1]);
    expect(json.attention).toMatchObject([
      { key: '1', result: 'conflict', note: expect.stringContaining('its document differs') },
    ]);
    await run(['1,10,a@example.com,'], '--retry-failed', '--wait');
    expect(mailed()).toEqual(['a@example.com', 'b@example.com']);
    expect(await world.client.findByKey(world.subject, '1#retry-2')).toMatchObject({ state: 'delivered' });
  },
);

worldTest(
  'a partly refused mail that was mended is no conflict, and a conflict is not called unsent',
  async (world) => {
    const { run, mailed } = await setUp(world);
    const reportOf = async (row: string) => {
      const report = world.file('report.csv', '');
      const { code } = await run([row], '--report', report);
      return { code, ...parse<object>(readFileSync(report), { bom: true, columns: true })[0] };
    };
    await run(['1,10,a@example.com; 550@example.com,'], '--wait');
    await run(['1,10,a@example.com; b@example.com,'], '--retry-failed', '--wait');

    expect(await reportOf('1,10,a@example.com; b@example.com,')).toMatchObject({
      code: 0,
      result: 'already-recorded',
      outcome: 'Delivered',
    });
    for (const row of [
      '1,11,a@example.com; b@example.com,',
      '1,10,a@example.com; b@example.com; c@example.com,',
    ])
      expect(await reportOf(row)).toMatchObject({ code: 1, result: 'conflict', outcome: 'Conflict' });
    expect(mailed()).toEqual(['a@example.com', 'b@example.com']);
  },
);

worldTest('what was corrected by hand, or erased, is not sent again', async (world) => {
  const { run, mailed } = await setUp(world);
  await run(['1,10,550@example.com,', '2,20,550@example.com,'], '--wait');
  const [first, second] = ['1', '2'].map((key) => workflowIdOf(world.subject, key));
  await world.deliver(
    world.command([{ destination: 'mail', params: { to: ['by-hand@example.com'] } }], { corrects: first }),
  );
  await eventually(async () => (await world.cli('status', first, '--json')).json.correctedBy);
  await batchWhen(world, 'run.csv', ({ state }) => state === 'ended');
  await world.cli('erase', second);
  const { json } = await run(
    ['1,10,a@example.com,', '2,20,b@example.com,'],
    '--retry-failed',
    '--wait',
    '--json',
  );
  expect(json.attention.map(({ note }) => note)).toEqual([
    expect.stringContaining('someone has made a correction'),
    expect.stringContaining('has been erased'),
  ]);
  expect(mailed()).toEqual(['by-hand@example.com']);
});

worldTest('a step that a retry has replaced is not sent by an old spec', async (world) => {
  await world.startWorker();
  await untilIndexed(world.configFile);
  const run = (step, ...flags) =>
    world.cli(
      'batch',
      world.file('run.jsonl', world.command(step, { key: 'renamed' })),
      '--wait',
      '--json',
      ...flags,
    );
  await run('opaque:422');
  expect((await run('lookup', '--retry-failed')).json.retried).toBe(1);
  expect((await run('opaque', '--retry-failed')).json.new).toBe(0);
  expect(world.sandbox.effects()).toHaveLength(1);
});
