// Uploads, names, lanes, retries and actions in a seeded order. RUN_SEEDS=200 tries more.
import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import pMap from 'p-map';
import { addDirectRuns, endDirectRuns } from '../../apps/cli/batch/direct';
import { sendAll } from '../../apps/cli/batch/send';
import { addRows } from '../../apps/service/batches/add';
import { Batches } from '../../apps/service/batches/batches';
import { planBatch, willSend } from '../../apps/service/batches/plan';
import { openDocuments } from '../../apps/service/documents';
import { openFinder } from '../../apps/service/finder';
import { statusInConflict } from '../../client/errors';
import { loadConfig } from '../../config/config';
import { commandDigest, parseCommand } from '../../protocol/command';
import { retryKey, workflowIdOf } from '../../protocol/identity';
import { isLive } from '../../protocol/rules/batch-log';
import { Random } from '../simulation/random';
import { untilIndexed } from '../support/index-rows';
import { eventually } from '../support/waiting';
import { useWorld } from '../support/world';

const SEEDS = Number(process.env.RUN_SEEDS ?? 16);
const STEPS = 12;
const NAMES = ['k.csv', 'k (1).csv'];
const KEYS = ['a', 'b', 'c', 'd', 'e', 'f'];

const world = useWorld();
const seen = new Set<string>();

async function play(seed: number, { config, finder, documents }) {
  const random = new Random(seed);
  const subject = `${world.subject}-${seed}`;
  const batches = new Batches(config, world.client, finder);
  const context = (hasStore): any => ({
    client: () => world.client,
    configIfAny: () => (hasStore ? config : undefined),
    config: () => config,
    store: async () => world.store,
    finder: async () => finder,
    documents: () => documents,
  });
  /** By workflow ID, the run that was answered with "held", until someone decides on it. */
  const held = new Map<string, string>();
  const expectHeld = () =>
    expect({ seed, sent: [...held.keys()].filter((id) => world.requests(id, 'opaque').length) }).toEqual({
      seed,
      sent: [],
    });

  function row(key) {
    const command = parseCommand(
      world.command(random.chance(0.3) && key < 'd' ? 'opaque:422' : 'opaque', { subject, key }),
    );
    const workflowId = workflowIdOf(subject, key);
    return {
      rows: [1],
      subject,
      key,
      workflowId,
      digest: commandDigest(command),
      hasFile: false,
      json: JSON.stringify(command),
    };
  }

  async function upload() {
    const [name, lane] = [
      random.pick(NAMES),
      random.pick(['held', 'held', 'stored', 'express', 'direct', 'no store']),
    ];
    const commands = KEYS.filter(() => random.chance(0.4)).map(row);
    const log = await batches.log({ subject, name });
    const plan = await planBatch(commands, { config, finder, log, retryFailed: random.chance(0.6) });
    if (commands.some(({ workflowId }) => held.has(workflowId))) seen.add(`a held key: ${lane}`);
    if (plan.expected.retry) seen.add('a retry');
    if (lane === 'no store' || (lane === 'direct' && !plan.isHeldRetry)) {
      const runs = lane === 'direct' ? await addDirectRuns(world.store, plan, name, 'Ana') : [];
      const parts = new Map(
        runs.flatMap(({ part, rows }) => rows.map(({ workflowId }) => [workflowId, part.position])),
      );
      const options: any = {
        name,
        parts,
        signal: new AbortController().signal,
        canceller: async () => undefined,
      };
      return endDirectRuns(
        runs,
        await sendAll(context(lane === 'direct'), lane === 'direct' ? plan.rows : commands, options),
      );
    }
    if (plan.rows.some(({ contested }) => contested))
      return expect(addRows(log, plan, {})).rejects.toThrow('other content');
    const options = {
      author: 'Ana',
      hold: lane === 'held',
      express: lane === 'express' || random.chance(0.3),
    };
    const { status, part } = await addRows(log, plan, options);
    if (status !== 'added') return;
    for (const { workflowId } of part!.held ? plan.rows.filter(willSend) : [])
      if (!(await world.client.status(workflowId))?.digest) held.set(workflowId, `${name} ${part!.run}`);
    await world.client.batches.refresh(log.batch);
  }

  async function act(name, action, run?: number) {
    expectHeld();
    for (const [id, holder] of held)
      if (
        (action === 'approve' || action === 'cancel') &&
        (run ? holder === `${name} ${run}` : holder.startsWith(name))
      )
        held.delete(id);
    await batches.act({ subject, name }, { action, run, key: randomUUID(), author: 'Ben' });
  }

  for (let step = 0; step < STEPS; step++) {
    const name = random.pick(NAMES);
    const { length } = (await batches.log({ subject, name })).parts;
    const run = random.chance(0.7) ? random.between(1, Math.max(1, length)) : undefined;
    if (length && random.chance(0.35))
      await act(name, random.pick(['approve', 'approve', 'cancel', 'pause', 'resume']), run);
    else await upload();
    await sleep(random.pick([0, 0, 50, 400]));
  }

  const isAtRest = async (name) => {
    const { parts } = await batches.log({ subject, name });
    return !parts.some(isLive);
  };
  for (const name of NAMES) {
    if (!(await batches.log({ subject, name })).parts.length) continue;
    await act(name, 'resume');
    await act(name, 'approve');
    await eventually(() => isAtRest(name));
  }
  for (const key of KEYS) {
    const ids = Array.from({ length: STEPS }, (_, ordinal) => workflowIdOf(subject, retryKey(key, ordinal)));
    for (const id of ids) if (await world.client.status(id)) await world.wait(id).catch(statusInConflict);
    const effects = ids.flatMap((id) => world.effects(id, 'opaque'));
    expect({ seed, key, twice: effects.length > 1 }).toEqual({ seed, key, twice: false });
    if (effects.length) seen.add('an effect');
  }
}

test('no order of uploads, names, lanes and retries releases a held key or sends one twice', async () => {
  await untilIndexed(world.configFile);
  const config = loadConfig(world.configFile);
  const services = {
    config,
    finder: openFinder(config, { client: world.client, store: world.store }),
    documents: openDocuments(config),
  };
  const seeds = Array.from({ length: SEEDS }, (_, index) => index + 1);
  await pMap(seeds, (seed) => play(seed, services), { concurrency: 4 }).finally(() =>
    Promise.all([services.finder.close(), services.documents.close()]),
  );
  const lanes = ['held', 'stored', 'express', 'direct', 'no store'].map((lane) => `a held key: ${lane}`);
  expect([...seen].sort()).toEqual([...lanes, 'a retry', 'an effect'].sort());
}, 3_600_000);
