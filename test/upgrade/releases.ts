import { cpSync, mkdtempSync, readdirSync, readFileSync, rmSync, statSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { prepare } from '../../activities/prepare';
import { loadConfig } from '../../config/config';
import { systemClock } from '../../protocol/clock';
import { DAY } from '../../protocol/duration';
import { digestOfBytes, digestOfJson } from '../../protocol/identity';
import { createDependencies } from '../../worker/dependencies';
import { ROOT } from '../support/processes';

/** Each release's fixtures are what users have stored, so they are never recorded again. */
export const RELEASED = {
  '0.1.0': {
    commit: '9296bb0',
    checksum: 'sha256:b3d165b81bf60e1899a89ddba927dfcca1f6a7640a4e58608c31aa5afd83a458',
  },
  '0.2.0': {
    commit: 'ff5c54e',
    checksum: 'sha256:56c57cb687c189e0024109e18cedadfa370069120e98a83c301bfc45d37abdcd',
  },
};

export function refuseIfReleased(version: string) {
  if (Object.hasOwn(RELEASED, version))
    throw new Error(`${version} is released, so its fixtures stay as they are. Raise the version first.`);
}

export const FIXTURES = join(ROOT, 'test', 'fixtures');
export const GOLDEN_DOCUMENTS = join(FIXTURES, 'documents');
export const INCOMPATIBLE_HISTORY = join(FIXTURES, 'incompatible-history.json');
export const releaseFolder = (version: string) => join(FIXTURES, 'releases', version);
export const releases = () => readdirSync(join(FIXTURES, 'releases'));
export const readFixture = (version: string, name: string) =>
  JSON.parse(readFileSync(join(releaseFolder(version), name), 'utf8'));

/** Of the name and content of every file below the folder. */
export function checksumOf(folder: string) {
  const files = readdirSync(folder, { recursive: true, encoding: 'utf8' }).filter((name) =>
    statSync(join(folder, name)).isFile(),
  );
  return digestOfJson(
    Object.fromEntries(files.map((name) => [name, digestOfBytes(readFileSync(join(folder, name)))])),
  );
}

/** Today's code over a copy of a release's store and config, with the clock stopped at `now`. */
export async function openRelease(version: string, now: number) {
  const directory = mkdtempSync(join(tmpdir(), 'z29c-release-'));
  for (const name of ['store', 'z29c.yaml'])
    cpSync(join(releaseFolder(version), name), join(directory, name), { recursive: true });
  const runs: any = { keyWindowMs: async () => 30 * DAY };
  const log = { info() {}, warn() {} };
  const deps = {
    ...(await createDependencies(loadConfig(join(directory, 'z29c.yaml')), runs, log)),
    clock: { ...systemClock, now: () => now },
  };
  return {
    deps,
    /** What a new run would make of the delivery. */
    async rebuild({ workflowId, command }) {
      const { status, snapshot } = await prepare(deps, workflowId, { command, startedAt: now }, false);
      const steps = snapshot.steps.map(
        ({ id, state, revision, attempts, effectKey, reason, receipt, withdrawal }) => ({
          id,
          state,
          revision,
          attempts,
          effectKey,
          reasonCode: reason?.code,
          receipt,
          withdrawal: withdrawal && { state: withdrawal.state, effectKey: withdrawal.effectKey },
        }),
      );
      return {
        status,
        state: snapshot.state,
        digest: snapshot.digest,
        document: snapshot.artifact?.digest,
        steps,
      };
    },
    async close() {
      await deps.documents.close();
      rmSync(directory, { recursive: true, force: true });
    },
  };
}
