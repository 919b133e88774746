import { copyFileSync, mkdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { digestOfBytes } from '../../protocol/identity';
import { JAPANESE_FONTS, lines } from '../support/documents';
import { gate } from '../support/waiting';
import { INVOICE, LETTER, worldTest } from '../support/world';

worldTest(
  'a character with no glyph stops the delivery before any send, until a font is added',
  async (world) => {
    const fonts = join(world.directory, 'fonts');
    mkdirSync(fonts);
    copyFileSync(
      require.resolve('@expo-google-fonts/noto-sans/300Light/NotoSans_300Light.ttf'),
      join(fonts, 'a.ttf'),
    );
    world.configure((config) => Object.assign(config, { fonts: ['fonts'] }));
    await world.startWorker();

    const data = { ...LETTER, recipient: '東 Ltd' };
    const blocked = await world.deliver(world.command('opaque', { document: { template: 'letter', data } }));
    expect(blocked).toMatchObject({
      state: 'blocked',
      reason: expect.stringMatching(/"東" \(U\+6771\); add a font/),
    });
    expect(world.sandbox.requests).toEqual([]);

    copyFileSync(join(JAPANESE_FONTS, '400Regular/NotoSansJP_400Regular.ttf'), join(fonts, 'b.ttf'));
    expect(await world.act(blocked, 'resume')).toMatchObject({ status: 'applied' });
    await world.wait(blocked.workflowId, 'delivered');

    await world.cli('render', 'letter', world.file('data.json', data), '--out', 'preview.pdf');
    const documentDigest = digestOfBytes(readFileSync(join(world.directory, 'preview.pdf')));
    expect(world.sandbox.effects()).toMatchObject([{ documentDigest }]);
  },
);

worldTest(
  'a huge table that is killed at the memory limit does not disturb a send in flight',
  async (world) => {
    world.configure((config) => Object.assign(config, { render: { memoryMb: 250 } }));
    await world.startWorker();
    const reply = gate();
    world.sandbox.onRequest(() => ({ after: reply.pass }));
    const inFlight = await world.submit(world.command('opaque'));
    await reply.reached;

    const data = { ...INVOICE, items: lines(10_000) };
    const huge = await world.deliver(world.command('opaque', { document: { template: 'invoice', data } }));
    expect(huge).toMatchObject({
      state: 'blocked',
      reason: expect.stringContaining('memory limit of 250 MB'),
    });

    reply.open();
    expect(await world.wait(inFlight)).toMatchObject({
      state: 'delivered',
      steps: [{ attempts: 1, receipt: { via: 'response' } }],
    });
    expect(world.sandbox.effects()).toHaveLength(1);
  },
  (config) => Object.assign(config.destinations.opaque, { timeout: '100s' }),
);
