import { randomUUID } from 'node:crypto';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { act } from '../../activities/act';
import { advance } from '../../activities/advance';
import { prepare } from '../../activities/prepare';
import { sandboxDestinations } from '../../apps/testkit/sandbox/config';
import { Sandbox } from '../../apps/testkit/sandbox/sandbox';
import { Config } from '../../config/config';
import { openDestinations } from '../../destinations/destinations';
import { systemClock } from '../../protocol/clock';
import { DAY } from '../../protocol/duration';
import { workflowIdOf } from '../../protocol/identity';
import { DirectoryStore } from '../../store/directory-store';
import { initialiseStore } from '../../store/identity';
import { StepJournals } from '../../store/journal';
import { writeUpload } from '../../store/uploads';

test('a bounce that arrives while a withdrawal is in flight is in the view that ends the step', async () => {
  const directory = mkdtempSync(join(tmpdir(), 'z29c-withdrawal-'));
  const sandbox = await Sandbox.start({ directory: join(directory, 'sandbox') });
  const store = new DirectoryStore(join(directory, 'store'));
  const deps: any = {
    store,
    storeId: await initialiseStore(store),
    clock: systemClock,
    destinations: await openDestinations(new Config({ destinations: sandboxDestinations(sandbox.url) })),
    runs: { keyWindowMs: async () => 30 * DAY },
    log: { info() {}, warn() {} },
    newAttemptId: randomUUID,
  };
  const { storeId } = deps;
  const upload = await writeUpload(store, 's', Buffer.from('%PDF-1.7\n%%EOF'), Date.now());
  const command = { subject: 's', key: 'k', document: { upload }, deliveries: [{ destination: 'keyed' }] };
  const workflowId = workflowIdOf('s', 'k');
  const next = () => advance(deps, workflowId, { stepId: 'keyed', storeId, queued: true });
  await prepare(deps, workflowId, { command, startedAt: Date.now() }, false);
  await next();
  const action = { key: 'w', author: 'reviewer', action: 'withdraw' };
  await act(deps, workflowId, { storeId, actions: [{ action, ticket: 't', resumable: false }] });

  let seenMeanwhile;
  const { adapter } = await deps.destinations.get('keyed');
  const withdraw = adapter.withdraw.bind(adapter);
  adapter.withdraw = async (...args) => {
    const outcome = await withdraw(...args);
    const { send } = await new StepJournals(store, workflowId, 'keyed').refresh();
    await send.append(
      { type: 'report', generation: 1, report: { status: 'bounced' } },
      { clock: systemClock, attemptId: 'intake', onAppend() {}, onWriteError() {} },
    );
    [{ view: seenMeanwhile }] = (await act(deps, workflowId, { storeId, actions: [] })).reports;
    return outcome;
  };
  const { view } = await next();
  await sandbox.close();
  rmSync(directory, { recursive: true });

  expect(view).toMatchObject({ state: 'withdrawn', reports: [{ status: 'bounced' }] });
  expect(view.revision).toBeGreaterThan(seenMeanwhile.revision);
});
