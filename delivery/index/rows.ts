// From a delivery's records to its row.

import type { Command } from '../../protocol/command';
import type { Description } from '../../protocol/document-facts';
import { filesOf } from '../../protocol/files';
import { effectKeyOf, withdrawalKeyOf } from '../../protocol/identity';
import { revisionOf } from '../../protocol/present';
import type { Report } from '../../protocol/reports';
import { isBadNews, resultsOf } from '../../protocol/reports';
import type { Snapshot } from '../../protocol/snapshot';
import { isOpen } from '../../protocol/states';
import { searchText } from '../../store/index/words';
import type { Erased, Row } from '../../store/index/write';
import { contentOfFile } from '../../store/kept-files';
import type { Artifact } from '../../store/records';
import { readStored, type Sources, type Stored, withoutRun } from '../load';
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

export function storedRow(
  sources: RowSources,
  workflowId: string,
  { command, artifact, snapshot, steps }: Stored,
): Row {
  return {
    workflowId,
    snapshot,
    revision: revisionOf(snapshot),
    observedAt: 0,
    content: contentOf(
      sources,
      command,
      artifact,
      snapshot.steps.flatMap(({ reports }) => resultsOf(reports)),
    ),
    identifiers: [workflowId, command.key, ...steps.flatMap(identifiersOf)],
  };
}

export async function readRow(sources: RowSources, workflowId: string): Promise<Row | Erased | undefined> {
  const stored = await readStored(sources, workflowId);
  if (!stored) return undefined;
  return 'erasedAt' in stored
    ? { workflowId, erasedAt: stored.erasedAt }
    : storedRow(sources, workflowId, stored);
}

/** For a delivery of which only its run can be asked. */
export const runRow = (workflowId: string, snapshot: Snapshot, observedAt: number): Row => ({
  workflowId,
  snapshot,
  revision: 0,
  observedAt,
  identifiers: [workflowId, snapshot.key, ...snapshot.steps.map(({ effectKey }) => effectKey)],
});

/** Adds what only the run knows of an open delivery: that it is interrupted, or waits for a font or a destination. */
export function withRun(row: Row, run: Snapshot | undefined, observedAt: number): Row {
  const { snapshot: stored } = row;
  if (!isOpen(stored.state)) return row;
  if (!run || run.state === 'interrupted') return { ...row, observedAt, snapshot: withoutRun(stored) };
  const revision = revisionOf(run);
  if (run.digest !== stored.digest || revision < row.revision || !isOpen(run.state)) return row;
  const steps = run.steps.map((step, index) => (step.abridged && stored.steps[index]) || step);
  return { ...row, observedAt, snapshot: { ...stored, state: run.state, reason: run.reason, steps } };
}
