// Runs the commands of docs/guides/backup.md as they stand, on each kind of store.
import { execFileSync } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { loadConfig } from '../../config/config';
import { deliveryPrefix } from '../../store/layout';
import { openStore, storeSettings } from '../../store/open-store';
import { CLI, ROOT, startProcess } from '../support/processes';
import { useClosing } from '../support/stand-ins/serving';
import { collect } from '../support/waiting';
import { type World, worldTest } from '../support/world';
import { installationFolder, releasesWithInstallations, restoreInstallation } from '../upgrade/installation';
import { checksumOf, releaseFolder } from '../upgrade/releases';
import { postgresProgram, usePostgres } from './postgres';
import { useSeaweedFs } from './seaweedfs';

const seaweed = useSeaweedFs();
const postgres = usePostgres();
const closing = useClosing();

const PAGE = readFileSync(join(ROOT, 'docs', 'guides', 'backup.md'), 'utf8');
const COMMANDS = Object.fromEntries(
  PAGE.split(/^#+ /m).flatMap((section) =>
    [...section.matchAll(/```sh\n(.*?)```/gs)].map(([, block]) => [section.split('\n')[0], block]),
  ),
);
const FILES = ['Back up the files', 'Put back one file', 'Restore the files'];
const TABLE = ['Back up the table', 'Put back one row', 'Restore the table'];
const GO_ON = 'Go on from an older copy';

test('the page has no commands but those that are run here', () => {
  expect(Object.keys(COMMANDS).sort()).toEqual([...FILES, ...TABLE, GO_ON].sort());
});

/** An empty place for a store, and the variables that name it on the page. */
const PLACES = {
  async directory(world: World, name: string) {
    const path = join(world.directory, name);
    return { store: { type: 'directory', path }, variables: { STORE: path } };
  },
  async s3() {
    const { place } = await closing(seaweed.storeRig());
    const remote = {
      TYPE: 's3',
      PROVIDER: 'SeaweedFS',
      ENV_AUTH: 'false',
      ENDPOINT: place.endpoint,
      ACCESS_KEY_ID: place.accessKeyId,
      SECRET_ACCESS_KEY: place.secretAccessKey,
    };
    const variables = Object.fromEntries(
      Object.entries(remote).map(([name, value]) => [`RCLONE_CONFIG_S3_${name}`, value]),
    );
    return {
      store: place,
      variables: { ...variables, STORE: `s3:${place.bucket}/${place.prefix.slice(0, -1)}` },
    };
  },
  async postgres() {
    const url = await postgres.createDatabase();
    return {
      store: { type: 'postgres', url },
      variables: { DATABASE_URL: url, SPARE_URL: await postgres.createDatabase() },
    };
  },
};

const rcloneFolder = () =>
  execFileSync('bash', [join(__dirname, 'conda-package.sh'), 'rclone', '1.73'], { encoding: 'utf8' }).trim();
/** Stops after the bulk of a copy, until a line comes in. */
const PAUSING = `rclone() { command rclone "$@" && if [[ "$*" == *--exclude* ]]; then echo copied; read -r; fi; }
pg_dump() { command pg_dump "$@" && echo copied && read -r; }`;

for (const [type, makePlace] of Object.entries(PLACES))
  worldTest(
    `${type}: a backup mends a record, and replaces a lost store with nothing sent twice`,
    async (world) => {
      const [backUp, putBack, restore] = type === 'postgres' ? TABLE : FILES;
      let variables = {};
      async function moveTo(name: string) {
        const place = await makePlace(world, name);
        world.configure((config) => Object.assign(config, { store: place.store }));
        variables = place.variables;
      }
      function run(title: string, { more = {}, before = '' } = {}) {
        const PATH = [rcloneFolder(), dirname(postgresProgram('pg_dump')), process.env.PATH].join(':');
        const env = {
          ...world.env,
          ...variables,
          ...more,
          PATH,
          HOME: world.directory,
          BACKUP: join(world.directory, 'backup'),
        };
        const script = [
          `z29c() { "${process.execPath}" "${CLI}" "$@"; }; npx() { "$@"; }`,
          before,
          COMMANDS[title],
        ].join('\n');
        return startProcess('bash', ['-c', script], { env, cwd: world.directory });
      }
      const verify = async () => {
        const { code, json } = await world.cli('doctor', '--verify', '--json');
        return [code, json.faults.map(({ problem, key }) => [problem, key])];
      };

      await moveTo('first');
      let worker = await world.startWorker();
      const [early, late] = [world.command('opaque'), world.command('opaque')];
      const { workflowId } = await world.deliver(early);
      // The worst moment for a send: its records are missed, and its checkpoint is there to be copied.
      const backup = run(backUp, { before: PAUSING });
      await backup.prints('copied');
      await world.closed((await world.deliver(late)).workflowId);
      await worker.stop();
      backup.child.stdin.end('\n');
      expect(await backup.ended).toMatchObject({ code: 0 });

      const store = await openStore(
        loadConfig(world.configFile).read(['store'], storeSettings),
        world.directory,
      );
      const KEY = (await collect(store.list(deliveryPrefix(workflowId)))).find((key) =>
        key.endsWith('.pdf'),
      )!;
      const bytes = Buffer.from((await store.get(KEY))!);
      await store.delete(KEY);
      await store.putIfAbsent(KEY, bytes.reverse());
      expect(await verify()).toEqual([1, [['damaged', KEY]]]);
      expect(await run(putBack, { more: { KEY } }).ended).toMatchObject({ code: 0 });
      expect(await verify()).toEqual([0, []]);

      await moveTo('second');
      if (type !== 'postgres') expect((await run(backUp).ended).code).toBe(1);
      expect(await run(restore).ended).toMatchObject({ code: 0 });
      await expect(world.startWorker()).rejects.toThrow('lost its latest writes');
      expect(await run(GO_ON).ended).toMatchObject({
        code: 0,
        stdout: expect.stringMatching(/Work goes on.*Damaged or missing: none/s),
      });
      worker = await world.startWorker();
      for (const command of [early, late]) {
        const { workflowId }: any = await world.client.submit(command);
        await world.closed(workflowId);
        expect((await world.cli('status', workflowId, '--json')).json.state).toBe('delivered');
      }
      expect((await world.deliver(world.command('opaque'))).state).toBe('delivered');
      expect([world.sandbox.effects().length, await verify()]).toEqual([3, [0, []]]);
    },
  );

test('a store with no checkpoints, as 0.2.0 left it, is backed up whole', async () => {
  const [STORE, BACKUP] = [
    join(releaseFolder('0.2.0'), 'store'),
    mkdtempSync(join(tmpdir(), 'z29c-backup-')),
  ];
  const env = { PATH: `${rcloneFolder()}:${process.env.PATH}`, HOME: BACKUP, STORE, BACKUP };
  expect(await startProcess('bash', ['-c', COMMANDS[FILES[0]]], { env }).ended).toMatchObject({ code: 0 });
  expect(checksumOf(join(BACKUP, 'store'))).toBe(checksumOf(STORE));
  rmSync(BACKUP, { recursive: true });
});

for (const version of releasesWithInstallations())
  worldTest(`the PostgreSQL store of ${version} is whole`, async (world) => {
    restoreInstallation(world, installationFolder(version, 'postgres'), await postgres.createDatabase());
    // This upgrades the release's index, which doctor would leave alone.
    await world.cli('search', 'anything');
    expect(await world.cli('doctor', '--verify', '--json')).toMatchObject({
      code: 0,
      json: { faults: [], comparedWithIndex: true },
    });
  });
