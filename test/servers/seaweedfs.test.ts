import { type Capability, destinationConformance, storeConformance } from '../../apps/testkit';
import { openStore, storeSettings } from '../../store/open-store';
import { useClosing } from '../support/stand-ins/serving';
import { createWorld } from '../support/world';
import { useSeaweedFs } from './seaweedfs';

const seaweed = useSeaweedFs();
const closing = useClosing();

describe('the s3 destination', () => {
  const can: Capability[] = [
    'connect',
    'credentials',
    'filenames',
    'any-type',
    'dedupe',
    'lookup',
    'withdraw',
    'exclusive-names',
  ];
  for (const { name, run } of destinationConformance(can, seaweed.destinationRig)) test.concurrent(name, run);

  test('would show a second put under one name as a second copy', async () => {
    const rig = await closing(seaweed.destinationRig());
    await rig.overwrite('a.pdf');
    await rig.overwrite('a.pdf');
    expect(await rig.held()).toHaveLength(2);
  });

  test('passes check-destination, which takes its documents back', async () => {
    const rig = await closing(seaweed.destinationRig());
    const world = await closing(
      createWorld((config) => Object.assign(config.destinations, { archive: rig.settings })),
    );
    const { code, json } = await world.cli('check-destination', 'archive', '--yes', '--json');
    expect(json).toMatchObject({ verdict: 'held' });
    expect([code, json.documents.length, await rig.held()]).toEqual([0, 3, []]);
  });
});

describe('the S3 store', () => {
  async function start() {
    const rig = await seaweed.storeRig();
    return { ...rig, open: () => openStore(storeSettings.parse(rig.place), '.') };
  }
  for (const { name, run } of storeConformance(['remote'], start)) test(name, run);
});
