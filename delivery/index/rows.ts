// From a delivery's records to its row.

import pMap from 'p-map';
import type { Command } from '../../protocol/command';
import type { Description, DocumentFacts } from '../../protocol/document-facts';
import { filesOf } from '../../protocol/files';
import { effectKeyOf, withdrawalKeyOf } from '../../protocol/identity';
import { revisionOf } from '../../protocol/present';
import { bareAddress, findMissed, findRefusedAddress, listRecipients } from '../../protocol/recipients';
import type { Report } from '../../protocol/reports';
import { isBadNews, resultsOf } from '../../protocol/reports';
import type { Snapshot } from '../../protocol/snapshot';
import { hasArrived } from '../../protocol/states';
import { addressTag, numberTag, spellNumber } from '../../store/index/tags';
import { searchText } from '../../store/index/words';
import type { Erased, Row } from '../../store/index/write';
import { contentOfFile } from '../../store/kept-files';
import type { Artifact, Tombstone } from '../../store/records';
import { currentSnapshot, loadDelivery, type Sources, type Stored } from '../load';
import type { StoredStep } from '../stored-step';

export interface RowSources extends Sources {
  /** The subject's defaults of today lie under the data, unless it `hasDefaults` already. */
  describe(document: Command['document'], subject: string, hasDefaults?: boolean): Description;
}

const SHOWN_RECIPIENTS = 3;
const MAX_ADDRESS_CHARACTERS = 500;

function addressesIn({ deliveries }: Command, ...fields: string[]): string[] {
  const values = deliveries.flatMap(({ params }) => fields.flatMap((field) => params[field]));
  const texts = values.filter((value) => typeof value === 'string');
  return [...new Set(texts.map((text) => text.trim().slice(0, MAX_ADDRESS_CHARACTERS)).filter(Boolean))];
}

export function contentOf(
  { describe }: RowSources,
  command: Command,
  artifact?: Artifact,
  results: Report[] = [],
): NonNullable<Row['content']> {
  const { facts, texts } = artifact
    ? describe(contentOfFile(command.document, artifact.lineage), command.subject, true)
    : describe(command.document, command.subject);
  const recipients = addressesIn(command, 'to').slice(0, SHOWN_RECIPIENTS);
  const { title = '', number = '', customer = '' } = facts;
  const filenames = filesOf(command).flatMap(({ filename }) => filename ?? []);
  const troubles = results.filter(isBadNews).map(({ status }) => status);
  const others = [
    command.key,
    ...filenames,
    ...new Set(troubles),
    ...addressesIn(command, 'to', 'cc', 'bcc'),
  ];
  return {
    document: { ...facts, ...(recipients.length && { recipients }) },
    words: searchText([title, customer, ...others], [number, ...texts]),
  };
}

function identifiersOf({ delivery: { workflowId }, id, journals }: StoredStep): string[] {
  return journals.all.flatMap(({ ledger }, withdrawal) => [
    ...Array.from({ length: ledger.generation }, (_, index) =>
      withdrawal
        ? withdrawalKeyOf(workflowId, id, withdrawal, index + 1)
        : effectKeyOf(workflowId, id, index + 1),
    ),
    ...[...ledger.receipts, ...ledger.linkedDuplicates].flatMap(({ reference }) => reference ?? []),
  ]);
}

const paramsFor = ({ deliveries }: Command, stepId: string): Record<string, unknown> =>
  deliveries.find(({ id }) => id === stepId)?.params ?? {};

/** The bare addresses that no later mail would reach either. `at`: when this one was sent, or was refused. */
export function findDeadAddresses(
  command: Command,
  { steps }: Snapshot,
): { address: string; cause: string; at: string }[] {
  return steps.flatMap((step) => {
    const [params, at] = [paramsFor(command, step.id), step.receipt?.at ?? step.since];
    const dead = findRefusedAddress(step, params) ?? findMissed(step, params).filter(({ isDead }) => isDead);
    return [dead].flat().map(({ address, cause }) => ({ address, cause, at }));
  });
}

/** What the stops find a delivery by. */
export function listTags(command: Command, snapshot: Snapshot, facts: DocumentFacts): string[] {
  const { subject, deliveries } = command;
  const spellings = spellNumber(facts);
  const taken = snapshot.steps.flatMap((step) => {
    const params = hasArrived(step.state) ? paramsFor(command, step.id) : {};
    const missed = findMissed(step, params).map(({ address }) => address);
    return listRecipients(params)
      .map(bareAddress)
      .filter((address) => !missed.includes(address));
  });
  return [
    ...deliveries.flatMap(({ destination }) =>
      spellings.map((each) => numberTag(subject, destination, each)),
    ),
    ...taken.map((address) => addressTag(subject, address, 'taken')),
    ...findDeadAddresses(command, snapshot).map(({ address }) => addressTag(subject, address, 'dead')),
  ];
}

/** `run`: what the latest run said, and when. Without it, an open delivery is taken to have one. */
export function makeRow(
  sources: RowSources,
  workflowId: string,
  loaded: Stored | Tombstone,
  run?: { snapshot: Snapshot | undefined; observedAt: number },
): Row | Erased {
  if ('erasedAt' in loaded) return { workflowId, erasedAt: loaded.erasedAt };
  const { command, artifact, snapshot, steps } = loaded;
  const current = run ? currentSnapshot(loaded, run.snapshot) : snapshot;
  const results = snapshot.steps.flatMap(({ reports }) => resultsOf(reports));
  const content = contentOf(sources, command, artifact, results);
  const tags = listTags(command, snapshot, content.document);
  return {
    workflowId,
    snapshot: current,
    revision: revisionOf(snapshot),
    observedAt: run && current !== snapshot ? run.observedAt : 0,
    content,
    identifiers: [workflowId, command.key, ...steps.flatMap(identifiersOf), ...tags],
  };
}

/** A remote store and Temporal take a round trip for each read. */
export const PARALLEL_READS = 8;

/** From the store alone, unless they are `inHand`. Those that it lacks are left out. */
export async function readRows(
  sources: RowSources,
  workflowIds: string[],
  inHand?: ReadonlyMap<string, Stored>,
): Promise<(Row | Erased)[]> {
  const read = async (workflowId: string): Promise<(Row | Erased)[]> => {
    const loaded = inHand?.get(workflowId) ?? (await loadDelivery(sources, workflowId));
    return loaded ? [makeRow(sources, workflowId, loaded)] : [];
  };
  return (await pMap(workflowIds, read, { concurrency: PARALLEL_READS })).flat();
}

/** For a delivery of which only its run can be asked. */
export const runRow = (workflowId: string, snapshot: Snapshot, observedAt: number): Row => ({
  workflowId,
  snapshot,
  revision: 0,
  observedAt,
  identifiers: [workflowId, snapshot.key, ...snapshot.steps.map(({ effectKey }) => effectKey)],
});

/** Adds what the run's command says. */
export function withCommand(sources: RowSources, row: Row, command: Command): Row {
  const content = contentOf(sources, command);
  const tags = listTags(command, row.snapshot, content.document);
  return { ...row, content, identifiers: [...row.identifiers, ...tags] };
}
