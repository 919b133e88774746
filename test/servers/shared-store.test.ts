import { mkdirSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { stringify } from 'yaml';
import { CRASH_POINTS, crashAndRecover } from '../support/crash-points';
import { useClosing } from '../support/stand-ins/serving';
import { contracts, type World, worldTest } from '../support/world';
import { usePostgres } from './postgres';
import { useSeaweedFs } from './seaweedfs';

const seaweed = useSeaweedFs();
const postgres = usePostgres();
const closing = useClosing();

const STORES = {
  s3: async () => (await closing(seaweed.storeRig())).place,
  postgres: async () => ({ type: 'postgres', url: await postgres.createDatabase() }),
};

/** The environment of a worker whose config, data, home and temporary files lie in a folder of its own. */
function host(world: World, name: string, store: object) {
  const disk = join(world.directory, name);
  mkdirSync(disk);
  const config = stringify(
    { store, destinations: contracts(world.sandbox.url) },
    { aliasDuplicateObjects: false },
  );
  return {
    Z29C_CONFIG: world.file(join(name, 'z29c.yaml'), config),
    Z29C_DATA_DIR: disk,
    HOME: disk,
    TMPDIR: disk,
  };
}

for (const [type, create] of Object.entries(STORES))
  for (const point of CRASH_POINTS) {
    worldTest(`${type}: a worker on another disk takes over from one killed at "${point}"`, async (world) => {
      const place = await create();
      const [first, second] = ['first', 'second'].map((name) => host(world, name, place));
      await crashAndRecover(world, point, { first, second });
      // They share a working directory, so it must have carried nothing from one to the other.
      expect(readdirSync(world.directory).sort()).toEqual(['first', 'sandbox', 'second', 'z29c.yaml']);
    });
  }
