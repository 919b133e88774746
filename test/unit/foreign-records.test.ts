import { addRows } from '../../apps/service/batches/add';
import { MemoryStore } from '../../apps/testkit/memory-store';
import { commandDigest, parseCommand } from '../../protocol/command';
import { digestOfBytes, workflowIdOf } from '../../protocol/identity';
import { readBatchLog } from '../../store/batch-log';
import { BatchRows } from '../../store/batch-rows';
import { readKeptFiles } from '../../store/kept-files';
import { artifactKey } from '../../store/layout';
import { writeArtifact, writeIntent } from '../../store/records';

const content = Buffer.from('Wages for December');
const upload = digestOfBytes(content);
const original = workflowIdOf('acme', 'wages');
const commandOf = (subject, key, more = {}) =>
  parseCommand({
    subject,
    key,
    document: { upload, filename: 'wages.txt' },
    deliveries: [{ destination: 'archive' }],
    ...more,
  });

/** It holds a delivery of `acme`, whose upload has expired. */
async function storeWithOriginal() {
  const [store, command, at] = [new MemoryStore(), commandOf('acme', 'wages'), new Date().toISOString()];
  const digest = commandDigest(command);
  await writeIntent(store, original, {
    v: 1,
    definition: 1,
    digest,
    recordedAt: at,
    keyExpiresAt: at,
    command,
  });
  const lineage = { definition: 1, inputDigest: upload };
  const document = { content, filename: 'wages.txt', mediaType: 'text/plain', lineage };
  await writeArtifact(store, original, { document }, { at });
  return { store, reads: jest.spyOn(store, 'get') };
}

describe.each([
  ['acme', true],
  ['other', false],
])('the subject %s', (subject, isOwner) => {
  const expectRead = (reads, found) => {
    expect(Boolean(found)).toBe(isOwner);
    expect(reads.mock.calls.flat().includes(artifactKey(original))).toBe(isOwner);
  };

  test('stores a row that corrects the delivery', async () => {
    const { store, reads } = await storeWithOriginal();
    const command = commandOf(subject, 'again', { corrects: original });
    const row = {
      ...command,
      rows: [2],
      workflowId: workflowIdOf(subject, 'again'),
      digest: commandDigest(command),
      json: JSON.stringify(command),
      hasFile: false,
      standing: 'new' as const,
    };
    const log = await readBatchLog(store, { subject, name: 'run.csv' });
    await addRows(log, { rows: [row], documents: 1, expected: {}, totals: {}, needsApproval: false }, {});
    expectRead(reads, await new BatchRows(store, subject, log.parts[0].add.rows).upload(upload));
  });

  test.each([
    ['its document', { document: { from: original } }, 0],
    ['an attachment', { attachments: [{ from: original, filename: 'copy.txt' }] }, 1],
  ])('copies %s from it', async (_, more, position) => {
    const { store, reads } = await storeWithOriginal();
    expectRead(reads, (await readKeptFiles({ store }, commandOf(subject, 'copy', more))).files[position]);
  });
});
