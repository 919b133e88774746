import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { act } from '../../activities/act';
import { advance } from '../../activities/advance';
import { commandDigest, parseCommand } from '../../protocol/command';
import { HOUR } from '../../protocol/duration';
import { digestOfBytes, workflowIdOf } from '../../protocol/identity';
import { readEvidence } from '../../store/evidence';
import { entryKey, journalStem } from '../../store/layout';
import { bytesOf, openDocuments } from '../support/documents';
import { GOLDEN_DOCUMENTS, openRelease, readFixture, releases } from '../upgrade/releases';

describe.each(releases())('the store of release %s', (version) => {
  const { at, deliveries } = readFixture(version, 'deliveries.json');
  const named = (name) => deliveries.find((delivery) => delivery.name === name);
  let release;
  beforeAll(async () => {
    release = await openRelease(version, Date.parse(at));
  });
  afterAll(() => release.close());

  /** Advances the first step two hours later, when every wait is over. Returns what its adapter was asked to send. */
  async function sendsOnWaking({ workflowId, rebuilt }, damage?) {
    const later = await openRelease(version, Date.parse(at) + 2 * HOUR);
    const { deps } = later;
    const sends: any[] = [];
    const send = async (sending) => sends.push(sending) && { status: 'accepted', reference: 'again' };
    const get = async (name) => ({ ...(await deps.destinations.get(name)), adapter: { send } });
    const input = { stepId: rebuilt.steps[0].id, storeId: deps.storeId, queued: true };
    try {
      await damage?.(deps.store);
      await advance({ ...deps, destinations: { get } } as any, workflowId, input);
    } finally {
      await later.close();
    }
    return sends.map(({ effectKey, document }) => ({ effectKey, document: digestOfBytes(document.bytes) }));
  }

  test.each(deliveries)('gives the same identities and status for: $name', async (delivery: any) => {
    const { workflowId, command, rebuilt } = delivery;
    expect(workflowIdOf(command.subject, command.key)).toBe(workflowId);
    expect(commandDigest(parseCommand(command))).toBe(rebuilt.digest);
    expect(await release.rebuild(delivery)).toEqual(rebuilt);
  });

  test('has its send in doubt repeated with the same key and bytes, not sent to review', async () => {
    const { rebuilt } = named('before-a-replay');
    expect(await sendsOnWaking(named('before-a-replay'))).toEqual([
      { effectKey: rebuilt.steps[0].effectKey, document: rebuilt.document },
    ]);
  });

  test.each(['delivered', 'sending', 'waived', 'failed', 'cancelled-in-temporal', 'duplicate-authorised'])(
    'has nothing sent again for: %s',
    async (name) => expect(await sendsOnWaking(named(name))).toEqual([]),
  );

  test('still knows an action by its key', async () => {
    const { deps } = release;
    const { workflowId } = named('duplicate-authorised');
    const [{ action }] = (await readEvidence(deps.store, workflowId))!.actions;
    const actions = [action, { ...action, author: 'another' }].map((one) => ({
      action: one,
      ticket: 'new',
      resumable: false,
    }));
    const { verdicts } = await act(deps, workflowId, { actions, storeId: deps.storeId });
    expect(verdicts.map(({ status }) => status)).toEqual(['already-applied', 'key-conflict']);
  });

  test('stops a worker at an entry from a later release, which it must not take for no entry', async () => {
    const delivery = named('before-a-replay');
    const [{ id, revision }] = delivery.rebuilt.steps;
    const next = entryKey(journalStem(delivery.workflowId, id), revision - 1);
    const entry = Buffer.from(
      JSON.stringify({ v: 999, at, by: 'later', type: 'review', reason: { code: 'no-contract' } }),
    );
    await expect(sendsOnWaking(delivery, (store) => store.putIfAbsent(next, entry))).rejects.toThrow(
      'from a later release',
    );
  });
});

test('every built-in template still renders the bytes of its golden PDF', async () => {
  const documents = openDocuments();
  const templates = await documents.templates();
  expect(templates.length).toBeGreaterThan(1);
  for (const { name } of templates) {
    const golden = (extension) => readFileSync(join(GOLDEN_DOCUMENTS, `${name}.${extension}`));
    const bytes = await bytesOf(documents, name, JSON.parse(golden('json').toString()));
    expect({ name, digest: digestOfBytes(bytes) }).toEqual({ name, digest: digestOfBytes(golden('pdf')) });
  }
});
