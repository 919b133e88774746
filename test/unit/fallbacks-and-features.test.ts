// What erasure, withdrawals, alerts, stops and retries make of a delivery that has a fallback.
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { advance } from '../../activities/advance';
import { eraseDelivery } from '../../activities/erasure';
import { planRetry } from '../../apps/service/batches/retry';
import { History } from '../../apps/service/stops/history';
import { MemoryStore } from '../../apps/testkit/memory-store';
import { readBounces } from '../../delivery/health/bounces';
import { readOpenDeliveries } from '../../delivery/health/open-deliveries';
import { readRows } from '../../delivery/index/rows';
import { parseCommand } from '../../protocol/command';
import { DAY } from '../../protocol/duration';
import { initialiseStore } from '../../store/identity';
import { SearchIndex } from '../../store/index/search-index';
import { ANA, ARCHIVE, BO, CY, fallbackRig, GONE, mail, post, REFUSED } from '../support/fallback-rig';

let rig: ReturnType<typeof fallbackRig>;
beforeEach(() => {
  rig = fallbackRig();
});

const FACTS = { title: 'Invoice', number: '7' };

async function withIndex(deliveries, use) {
  const [folder, store] = [mkdtempSync(join(tmpdir(), 'z29c-fallbacks-')), new MemoryStore()];
  await initialiseStore(store);
  const index = new SearchIndex({ type: 'sqlite', path: join(folder, 'index.sqlite') }, store);
  try {
    const sources = { ...rig.deps, describe: () => ({ facts: FACTS, texts: [] }) };
    await index.write(
      await readRows(
        sources,
        deliveries.map(({ workflowId }) => workflowId),
      ),
    );
    await use(index);
  } finally {
    await index.close();
    rmSync(folder, { recursive: true });
  }
}

test('a delivery whose fallback stands by can be erased, but not one whose fallback is due', async () => {
  const [quiet, due] = [await rig.start([mail(), post()]), await rig.start([mail(), post()])];
  await due.report('mail', {});
  expect([
    await eraseDelivery(rig.deps, quiet.workflowId),
    await eraseDelivery(rig.deps, due.workflowId),
  ]).toEqual(['erased', 'open']);
});

test('the withdrawal of a fallback does not bring back the trouble that it ended', async () => {
  const delivery = await rig.start([mail({ answer: 'refuse' }), post()]);
  await delivery.act('withdraw', 'post');
  expect(await (await delivery.work()).says()).toBe('withdrawn: failed withdrawn');
});

test('a step that waits for a fallback is not overdue, and its wait begins when that arrives', async () => {
  const delivery = await rig.start([
    mail({ answer: 'refuse' }),
    post({ destination: 'checked' }),
    { ...ARCHIVE, after: ['mail'] },
  ]);
  const read = async () => {
    const status = await delivery.status();
    const sources: any = { temporal: { listOpen: () => [status] }, configured: new Map() };
    return readOpenDeliveries(sources, rig.deps.clock.now());
  };
  expect(await read()).toMatchObject({ due: { count: 0 }, approvals: { count: 1 } });
  rig.skippedMs = DAY;
  await delivery.act('approve');
  await advance(rig.deps, delivery.workflowId, { storeId: 'store', stepId: 'checked', queued: true });
  const { receipt } = (await delivery.status()).steps[1];
  expect((await read()).due).toMatchObject({ count: 1, since: Date.parse(receipt?.at ?? '') });
});

// biome-ignore format: a table
test.each([
  ['has delivered after a refusal', [mail({ answer: 'refuse' }), post()], false, ['mail: sent, by “post”', 'post: sent']],
  ['has delivered after a bounce', [mail(), post()], true, ['mail: sent, by “post”', 'post: sent']],
  ['stands by', [mail(), post()], false, ['mail: sent', 'post: goes to ana@example.com by itself if “mail” fails or bounces']],
  ['stood by for too long', [mail(), post({ fallbackWithin: '1ms' })], false, ['mail: sent', undefined]],
  ['has failed after a bounce', [mail(), post(REFUSED)], true, ['mail: sent, and bounced', undefined]],
  ['has failed after a refusal', [mail({ answer: 'refuse' }), post(REFUSED)], false, [undefined, undefined]],
])('the stop for a repeated number, when its fallback %s', async (_, steps, bounces, expected) => {
  const delivery = await rig.start(steps);
  if (bounces) await delivery.bounce();
  await withIndex([delivery], async (index) => {
    const history = new History({ inTurn: (_, work) => index.use(work) } as any, 's');
    const repeats = await history.findRepeats(['mail', 'post'].map((name) => ({ ...FACTS, destinations: [name] })));
    expect(repeats.map((each) => each && `${each.destination}: ${each.fate.replace(/was sent to \S+ on [\d-]+/, 'sent')}`)).toEqual(expected);
  });
});

test('a bounce counts for the alert although its fallback has made it good', async () => {
  const [good, bounced] = [await rig.start([mail(), post()]), await rig.start([mail(), post()])];
  expect(await (await bounced.bounce()).says()).toBe('delivered: bounced delivered');
  await withIndex([good, bounced], async (index) => {
    for (const part of await index.unread()) await index.markRead(part);
    const sources: any = { index, configured: new Set(['mail', 'post']) };
    expect(Object.fromEntries(await readBounces(sources, Date.now()))).toMatchObject({
      mail: { steps: 1, share: 0.5 },
    });
  });
});

describe('a retry', () => {
  const plan = async (delivery, deliveries) => {
    const attempt = await delivery.load();
    const retry: any = planRetry(parseCommand({ ...attempt.command, deliveries }), [attempt], Date.now());
    return (
      retry?.deliveries?.map(({ id, fallbackFor, after }) =>
        [id, fallbackFor && `for ${fallbackFor}`, ...after].filter(Boolean).join(' '),
      ) ?? retry
    );
  };
  const FAILING = { ...ARCHIVE, ...REFUSED, after: ['mail'] };

  // biome-ignore format: a table
  test.each([
    ['leaves what a fallback delivered', [mail({ answer: 'refuse' }), post()], [], [mail(), post()], undefined],
    ['even if the sheet has lost the fallback', [mail({ answer: 'refuse' }), post()], [], [mail()], undefined],
    ['or may have delivered', [mail({ answer: 'refuse' }), post({ params: { answer: 'lose' } })], [], [mail(), post()], undefined],
    ['sends another step alone', [mail({ answer: 'refuse' }), post(), FAILING], [], [mail(), post(), FAILING], ['archive']],
    ['leaves one that stands by', [mail(), post(), FAILING], [], [mail(), post(), FAILING], ['archive']],
    ['tries each way again in turn', [mail({ answer: 'refuse' }), post(REFUSED), ARCHIVE], [], [mail(), post(), ARCHIVE], ['mail', 'post for mail']],
    ['skips a dead address', [mail(), post(REFUSED)], [{ detail: GONE }], [mail(), post()], ['post']],
    ['sends what came after a dead address after its fallback', [mail(), post(REFUSED), FAILING], [{ detail: GONE }], [mail(), post(), FAILING], ['post', 'archive post']],
    ['has no fallback once some of to have it', [mail({ to: [ANA, BO] }), post()], [{ recipient: BO }], [mail({ to: [ANA, CY] }), post()], ['mail']],
  ])('%s', async (_, first, reports, again, expected) => {
    const delivery = await rig.start(first);
    for (const report of reports) await delivery.report('mail', report);
    expect(await plan(await delivery.work(), again)).toEqual(expected);
  });

  test('that was planned before the fallback went does not go after it', async () => {
    const delivery = await rig.start([mail({ to: [ANA, BO] }), post()], { key: 'k' });
    for (const recipient of [ANA, BO]) await delivery.report('mail', { recipient });
    await delivery.work();
    const retry = await rig.start([mail({ to: CY })], { key: 'k#retry-1', corrects: delivery.workflowId });
    expect([await retry.says(), rig.sent]).toEqual(['cancelled: cancelled', ['mail', 'post']]);
  });
});
