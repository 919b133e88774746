import { randomUUID } from 'node:crypto';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { advance } from '../../activities/advance';
import { prepare } from '../../activities/prepare';
import { sandboxDestinations } from '../../apps/testkit/sandbox/config';
import { Sandbox } from '../../apps/testkit/sandbox/sandbox';
import { Config } from '../../config/config';
import { openDestinations } from '../../destinations/destinations';
import { systemClock } from '../../protocol/clock';
import { DAY, HOUR } from '../../protocol/duration';
import { workflowIdOf } from '../../protocol/identity';
import { DirectoryStore } from '../../store/directory-store';
import { initialiseStore } from '../../store/identity';
import { entryKey, journalStem } from '../../store/layout';
import { writeUpload } from '../../store/uploads';

test.each([
  ['its outcome', HOUR, 4],
  ['no outcome', 3000, 3],
])(
  'a year in review of a claim with %s takes under 400 timers, the first of %d ms',
  async (claim, firstMs, revision) => {
    const directory = mkdtempSync(join(tmpdir(), 'z29c-year-'));
    const sandbox = await Sandbox.start({ directory: join(directory, 'sandbox') });
    const store = new DirectoryStore(join(directory, 'store'));
    const startedAt = Date.now();
    let now = startedAt;
    const deps: any = {
      store,
      storeId: await initialiseStore(store),
      clock: { ...systemClock, now: () => now },
      destinations: await openDestinations(new Config({ destinations: sandboxDestinations(sandbox.url) })),
      runs: { keyWindowMs: async () => 30 * DAY },
      log: { info() {}, warn() {} },
      newAttemptId: randomUUID,
    };
    const upload = await writeUpload(store, 's', Buffer.from('%PDF-1.7\n%%EOF'), now);
    const command = {
      subject: 's',
      key: 'k',
      document: { upload },
      deliveries: [{ destination: 'opaque', params: { fault: 'lose-reply' } }],
    };
    const workflowId = workflowIdOf('s', 'k');
    await prepare(deps, workflowId, { command, startedAt }, false);

    const next = () => advance(deps, workflowId, { stepId: 'opaque', storeId: deps.storeId, queued: true });
    if (claim === 'no outcome') {
      // Leaves the journal of a worker that died after its claim.
      await next();
      for (const position of [2, 1])
        await store.delete(entryKey(journalStem(workflowId, 'opaque'), position));
    }

    const waits: number[] = [];
    const views = new Set();
    while (now < startedAt + 365 * DAY && waits.length < 1000) {
      const { view, plan } = await next();
      views.add(`${view.state} at revision ${view.revision}`);
      waits.push(plan.inMs!);
      now += plan.inMs!;
    }
    await sandbox.close();
    rmSync(directory, { recursive: true });
    expect([waits[0], [...views], sandbox.requests.length]).toEqual([
      firstMs,
      [`outcome-unknown at revision ${revision}`],
      1,
    ]);
    expect(waits.length).toBeLessThan(400);
  },
);
