import type { Action } from '../../../protocol/action';
import type { Entry } from '../../../protocol/journal';
import { kindOfJournal } from '../../../protocol/words/actions';
import { type EffectKind, reasonText } from '../../../protocol/words/effects';
import { type Evidence, readEvidence } from '../../../store/evidence';
import { readTombstone } from '../../../store/records';
import { type Naming, namedId } from '../context';
import { type CliCommand, EXIT, failure, oneLine, paragraphs } from '../result';
import { table } from '../table';

const pairs = (fields: object): string =>
  Object.entries(fields)
    .filter(([, value]) => value !== undefined)
    .map(([name, value]) => `${name}: ${typeof value === 'object' ? JSON.stringify(value) : value}`)
    .join('; ');

const actionText = ({ action, author, ...rest }: Action): string => `${action} by ${author}; ${pairs(rest)}`;

function entryText(entry: Entry, kind: EffectKind, keys: string[]): string {
  if (entry.gap && entry.type !== 'seal') return 'the store was restored, and has lost what happened next';
  switch (entry.type) {
    case 'claim':
      return `generation ${entry.generation} under the key ${keys[entry.generation - 1]} to ${entry.endpoint}, contract ${entry.contract.version}, attempt ${entry.by}`;
    case 'miss':
      return `nothing was sent; ${pairs(entry.failure)}`;
    case 'outcome':
      return `of claim ${entry.claim}; ${pairs(entry.outcome)}`;
    case 'report':
      return pairs({ generation: entry.generation, ...entry.report });
    case 'finding':
      return pairs({ ...entry.finding, 'clears claims': entry.clears.join(', ') || undefined });
    case 'review':
      return reasonText(entry.reason, kind);
    case 'decision':
      return actionText(entry.action);
    case 'seal':
      return `${entry.state}: ${reasonText(entry.reason, kind)}`;
  }
}

const journalText = (entries: Entry[], keys: string[] = []): string =>
  table(
    entries.map((entry, position) => [
      String(position),
      entry.at,
      entry.type,
      entryText(entry, kindOfJournal(entries), keys),
    ]),
    '  ',
  ) || '  nothing yet';

function evidenceText(evidence: Evidence): string {
  const { workflowId, recordedAt, digest, command, artifact, steps, actions } = evidence;
  const unapplied = actions
    .filter(({ status }) => status !== 'applied')
    .map(({ at, status, action, reason }) => [at, status, `${actionText(action)}. ${reason ?? ''}`]);
  return paragraphs(
    `${workflowId}, recorded ${recordedAt}\nCommand ${digest}\n${JSON.stringify(command, null, 2)}`,
    artifact
      ? `Document ${artifact.digest}, made ${artifact.at}\n  ${oneLine(pairs(artifact.lineage))}`
      : 'No document yet',
    ...(artifact?.attachments ?? []).map(
      ({ filename, bytes, digest, lineage }) =>
        `Attachment ${oneLine(filename)}, ${bytes} bytes, ${digest}\n  ${oneLine(pairs(lineage))}`,
    ),
    ...Object.entries(artifact?.messages ?? {}).map(
      ([name, { subject, text = '(HTML only)' }]) =>
        `Message ${name}: ${subject}\n${text.replace(/^/gm, '  ')}`,
    ),
    // No journal holds an approval.
    ...actions.map(
      ({ at, status, action }) =>
        status === 'applied' && action.action === 'approve' && oneLine(`${at}  ${actionText(action)}`),
    ),
    ...(evidence.batchActions ?? []).map(({ at, action, author, reason }) =>
      oneLine(`${at}  ${action} of its batch by ${author}${reason ? `; reason: ${reason}` : ''}`),
    ),
    ...steps.flatMap(({ id, destination, journal, withdrawals, effectKeys, withdrawalKeys, keysInDoubt }) => [
      `Step ${id}, to ${destination}\n${journalText(journal, effectKeys)}`,
      ...withdrawals.map(
        (entries, index) =>
          `Withdrawal ${index + 1} of ${id}\n${journalText(entries, withdrawalKeys[index])}`,
      ),
      keysInDoubt.length && `Keys in doubt at ${id}: ${keysInDoubt.join(', ')}`,
    ]),
    unapplied.length && `Actions not applied\n${table(unapplied, '  ')}`,
  );
}

export const command: CliCommand<Naming> = {
  configure(declared) {
    declared
      .argument('[id]', 'the workflow ID')
      .option('--subject <subject>', 'with --key, in place of the ID')
      .option('--key <key>', "the command's key");
  },
  async run([id], options, context) {
    const workflowId = namedId(id, options);
    const store = await context.store();
    const evidence = await readEvidence(store, workflowId);
    if (evidence) return { json: evidence, text: evidenceText(evidence) };
    const tombstone = await readTombstone(store, workflowId);
    const message = tombstone
      ? `${workflowId} was erased at ${tombstone.erasedAt}.`
      : `The store holds nothing for ${workflowId}. No worker has started it, or this config names another store.`;
    return failure(EXIT.refused, tombstone ? 'erased' : 'not-found', message);
  },
};
