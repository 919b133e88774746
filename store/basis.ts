// Reads what an approval is given for, as this host's config has it, and keeps a batch's log up to date with it.
import { randomUUID } from 'node:crypto';
import { type Command, parseCommand } from '../protocol/command';
import { filesOf, findContent } from '../protocol/files';
import { digestOfJson } from '../protocol/identity';
import { ifValid } from '../protocol/problems';
import { type Basis, destinationBasis, templateBasis, updateBasis } from '../protocol/rules/approval';
import { isLive, type Part } from '../protocol/rules/batch-log';
import type { ApprovalCheck, BatchLog } from './batch-log';
import { BatchRows } from './batch-rows';
import { readArtifact, readIntent } from './records';
import type { Store } from './store';

/** A worker, a gateway or a command line with a config. */
export interface Host {
  documents: {
    templates(
      subject: string,
      withUpload: boolean,
    ): Promise<{ name: string; digest: string; defaults?: unknown }[]>;
  };
  destinations: {
    names: readonly string[];
    get(name: string): Promise<{ endpoint: string; fingerprint: string; subjects?: string[] } | undefined>;
  };
}

/** Of all the subject's templates, and of those of the destinations that this host can open. */
export async function readBasis(
  { documents, destinations }: Host,
  subject: string,
  names = destinations.names,
): Promise<Basis> {
  const basis = emptyBasis();
  for (const { name, digest, defaults } of await documents.templates(subject, true))
    basis.templates[name] = templateBasis(digest, defaults);
  for (const name of names) {
    const destination = await destinations.get(name);
    if (destination && destination.subjects?.includes(subject) !== false)
      basis.destinations[name] = destinationBasis(destination);
  }
  return basis;
}

export const emptyBasis = (): Basis => ({ templates: {}, destinations: {} });

/** Adds the names that the command uses, with nothing known of them yet. */
export async function addUses(uses: Basis, store: Store, command: Command): Promise<void> {
  const { from } = command.document;
  // A copy's message is made from the template of its original.
  const isOwn = from && (await readIntent(store, from))?.command.subject === command.subject;
  const original = isOwn ? await readArtifact(store, from) : undefined;
  for (const { template } of [...filesOf(command), original?.lineage ?? {}].map(findContent))
    if (template) uses.templates[template] = null;
  for (const { destination } of command.deliveries) uses.destinations[destination] = null;
}

export const refreshBasis = async (
  host: Host,
  subject: string,
  noted: Basis,
): Promise<ReturnType<typeof updateBasis>> =>
  updateBasis(noted, await readBasis(host, subject, Object.keys(noted.destinations)));

/** For a part that 0.2.0 added, or that was not held when it was added. */
async function readUses(store: Store, { add }: Part): Promise<Basis> {
  const [uses, rows] = [emptyBasis(), new BatchRows(store, add.subject, add.rows)];
  for (let chunk = 0; chunk < add.chunks; chunk++) {
    for (const json of (await rows.commands(chunk)) ?? []) {
      // A row that is invalid is refused when its turn comes.
      const command = json && ifValid(() => parseCommand(JSON.parse(json)));
      if (command) await addUses(uses, store, command);
    }
  }
  return uses;
}

/**
 * Notes what has changed for the held parts that have rows left, which makes them wait for approval. Returns whether
 * anything has. A worker looks only at those that are approved, or two that differ would fill the log.
 */
export async function noteChanges(
  log: BatchLog,
  host: Host,
  now: number,
  those: 'approved' | 'held',
): Promise<boolean> {
  const { store, batch } = log;
  let hasChanged = false;
  for (const { position } of log.parts.filter(isLive)) {
    for (;;) {
      const part = log.parts.find((each) => each.position === position);
      if (!part?.held || !isLive(part) || (those === 'approved' && !part.approval)) break;
      const { basis, changes } = await refreshBasis(
        host,
        batch.subject,
        part.basis ?? (await readUses(store, part)),
      );
      if (part.basis && digestOfJson(basis) === digestOfJson(part.basis)) break;
      if ((await new BatchRows(store, batch.subject, part.add.rows).released()).size === part.add.chunks)
        break;
      hasChanged ||= changes.length > 0;
      const ticket = randomUUID();
      await log.tryAppend({ type: 'basis', part: position, basis, changes, ticket }, now);
      if (log.entries.some((entry) => entry.ticket === ticket)) break;
    }
  }
  return hasChanged;
}

export const checkApproval = (log: BatchLog, host: Host, now: number): ApprovalCheck => ({
  noteChanges: () => noteChanges(log, host, now, 'held'),
  readBasis: () => readBasis(host, log.batch.subject),
});
