import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { MemoryStore } from '../../apps/testkit/memory-store';
import { systemClock } from '../../protocol/clock';
import { effectKeyOf, shortHash, withdrawalKeyOf } from '../../protocol/identity';
import { acceptRestore } from '../../store/accept-restore';
import { verifyCheckpoint, writeCheckpoint } from '../../store/checkpoints';
import { DirectoryStore } from '../../store/directory-store';
import { checkpointKey } from '../../store/layout';
import { describeLoss, packRows, readLoss } from '../../store/lost-deliveries';

const ID = `delivery-${'a'.repeat(32)}`;
const DIGEST = `sha256:${'b'.repeat(64)}`;

function lostStep(withdrawal, more = {}, unanswered = []) {
  const step = {
    id: 'mail',
    revision: 5,
    state: 'delivered',
    attempts: 1,
    effectKey: effectKeyOf(ID, 'mail', 1),
  };
  const snapshot = { digest: DIGEST, steps: [{ ...step, withdrawal, ...more }] };
  return describeLoss(ID, [{ snapshot, running: false, isIdle: false, unanswered }]).steps[0];
}

// A store that kept the request and lost the end would otherwise carry out a withdrawal that a person has cancelled.
test.each(['failed', 'cancelled', 'sending'])(
  'a withdrawal that was last seen %s counts as lost',
  (state) => {
    const withdrawal = { state, attempts: 2, effectKey: withdrawalKeyOf(ID, 'mail', 1, 2) };
    expect(lostStep(withdrawal).withdrawalGeneration).toBe(2);
  },
);

test('a generation is found although an earlier restore left it fewer attempts', () => {
  const step = { state: 'sending', effectKey: effectKeyOf(ID, 'mail', 3) };
  const withdrawal = { state: 'sending', attempts: 1, effectKey: withdrawalKeyOf(ID, 'mail', 1, 4) };
  expect(lostStep(withdrawal, step)).toMatchObject({ generation: 3, withdrawalGeneration: 4 });
});

test.each([
  ['allowed', 'mail', [6, 1]],
  ['allowed', undefined, [6, 1]],
  ['allowed', 'archive', [5, undefined]],
  ['no-withdraw', 'mail', [5, undefined]],
])('an unanswered withdrawal that is %s, of the step %s', (withdraw, step, expected) => {
  const lost = lostStep(undefined, { permissions: { withdraw } }, [{ action: 'withdraw', step }]);
  expect([lost.revision, lost.withdrawalGeneration]).toEqual(expected);
});

test('a step that nobody withdrew has no lost withdrawal', () => {
  expect(lostStep(undefined).withdrawalGeneration).toBeUndefined();
});

describe('accepting a restore whose checkpoint is not the one that Temporal shows next', () => {
  const LOST = checkpointKey('2030-01-01T00:00:00.000Z', 'lost');
  const runs = { deliveries: async () => new Map(), batches: async () => [] };
  let folder;
  let store;
  beforeEach(() => {
    folder = mkdtempSync(join(tmpdir(), 'z29c-restore-'));
    store = new DirectoryStore(folder);
  });
  afterEach(() => rmSync(folder, { recursive: true }));

  function accept(notedInstead) {
    let key = LOST;
    const replace = async (ours) => {
      key = await notedInstead(ours);
      return false;
    };
    return acceptRestore(store, { latest: async () => ({ key, replace }) }, runs as any, systemClock);
  }

  test('succeeds if a worker has gone on from it', async () => {
    const follow = async (ours) => writeCheckpoint(store, Date.now(), await verifyCheckpoint(store, ours));
    expect(await accept(follow)).toMatchObject({ deliveries: 0 });
  });

  test('fails if Temporal dropped it', () => expect(accept(() => LOST)).rejects.toThrow('Run this again'));
});

test('a restore waits for an answer from before the loss that is still on its way to a run', async () => {
  const store = new MemoryStore();
  const step = { id: 'mail', revision: 2, state: 'failed', reason: { code: 'deadline' }, attempts: 0 };
  const run = { running: true, snapshot: { digest: DIGEST, steps: [] } as any };
  const after = (_ms, fire) => {
    Object.assign(run.snapshot, { storeId: 'store', steps: [step] });
    fire();
  };
  const runs = {
    deliveries: async () => new Map([[ID, [structuredClone(run)]]]),
    batches: async () => [],
    argument() {},
    refresh() {},
  };
  const registry = { latest: async () => ({ key: 'checkpoints/lost', replace: async () => true }) };
  const accepted = await acceptRestore(store, registry, runs as any, { ...systemClock, after } as any);
  expect(accepted.deliveries).toBe(1);
});

test.each([
  ['is', [packRows([{ workflowId: ID, digest: DIGEST }])], ['mail']],
  ['is not', [], undefined],
])('the step of an idle run that %s also an express row', async (_, expressRows, inDoubt) => {
  const store = new MemoryStore();
  const step = { id: 'mail', revision: 1, state: 'waiting', effectKey: effectKeyOf(ID, 'mail', 1) };
  const run = { running: true, isIdle: true, snapshot: { digest: DIGEST, storeId: 'store', steps: [step] } };
  const runs = {
    deliveries: async () => new Map([[ID, [run]]]),
    batches: async () => [{ expressRows }],
    argument() {},
    refresh() {},
  };
  const registry = { latest: async () => ({ key: 'checkpoints/lost', replace: async () => true }) };
  await acceptRestore(store, registry, runs as any, systemClock);
  const loss = await readLoss(store, ID, shortHash('checkpoints/lost'));
  expect(loss?.steps?.map(({ id }) => id)).toEqual(inDoubt);
});
