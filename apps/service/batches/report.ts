// A run's report: a line for each document, as it stands now.
import { setImmediate as yieldToOthers } from 'node:timers/promises';
import pMap from 'p-map';
import type { CsvCell } from '../../../config/csv-text';
import { countOfRow } from '../../../delivery/batch-row';
import { contentOf } from '../../../delivery/index/rows';
import { completeStatus, loadDelivery, type RunReader } from '../../../delivery/load';
import type { Count } from '../../../protocol/batch';
import type { Command } from '../../../protocol/command';
import type { DocumentFacts } from '../../../protocol/document-facts';
import { findMissed, listRecipients } from '../../../protocol/recipients';
import { findSpan, isLive, type Part } from '../../../protocol/rules/batch-log';
import { isOpen, listDecisive, type WorkflowState } from '../../../protocol/states';
import type { Status } from '../../../protocol/status';
import { conflictText, runText } from '../../../protocol/words/batches';
import { wayTexts } from '../../../protocol/words/fallbacks';
import { deliverySummary } from '../../../protocol/words/summary';
import type { BatchLog } from '../../../store/batch-log';
import { BatchRows, type RowLabel, type RowName } from '../../../store/batch-rows';
import { readCorrections } from '../../../store/corrections';
import type { Finder } from '../finder';
import { labelRow, readLabels } from './label';

export interface ReportLine {
  rows: number[];
  subject: string;
  key: string;
  result: string;
  state?: WorkflowState;
  workflowId: string;
  note?: string;
  /** Missing once its delivery is erased. */
  label?: RowLabel;
  /** What became of it, in a person's words. */
  outcome?: string;
}

type Columns = Record<string, (line: ReportLine) => CsvCell>;

export const RESULT_COLUMNS: Columns = {
  rows: ({ rows }) => rows.join(' '),
  subject: ({ subject }) => subject,
  key: ({ key }) => key,
  result: ({ result }) => result,
  state: ({ state }) => state,
  workflowId: ({ workflowId }) => workflowId,
  note: ({ note }) => note,
};

/** They come last, so that programs find the others where they were. */
export const DOCUMENT_COLUMNS: Columns = {
  title: ({ label }) => label?.title,
  number: ({ label }) => label?.number,
  date: ({ label }) => label?.date,
  customer: ({ label }) => label?.customer,
  destinations: ({ label }) => label?.destinations.join(', '),
  addresses: ({ label }) => label?.addresses.join(', '),
  amount: ({ label }) => ({ decimal: label?.amount }),
  currency: ({ label }) => label?.currency,
  outcome: ({ outcome }) => outcome,
};

export const formatLines = (columns: Columns, lines: ReportLine[]): CsvCell[][] =>
  lines.map((line) => Object.values(columns).map((cell) => cell(line)));

export const findReason = (status: Status | undefined): string | undefined =>
  status?.reason ?? status?.steps.find(({ reason }) => reason)?.reason;

export const NOT_SENT = 'Not sent';
/** Its key's own document may well have arrived, so "Not sent" could make someone send another. */
export const CONFLICT = 'Conflict';

const PARALLEL_READS = 8;
const RESULTS: Partial<Record<Count, string>> = {
  unreleased: 'not-released',
  conflicts: 'conflict',
  alreadyRecorded: 'already-recorded',
  failedBefore: 'already-recorded',
};

interface Found {
  status?: Status;
  /** These two are missing until a worker has stored it, and once it is erased. */
  command?: Command;
  facts?: DocumentFacts;
}

export async function findDelivery(
  { sources }: Finder,
  workflowId: string,
  runs?: RunReader,
): Promise<Found> {
  const loaded = await loadDelivery(sources, workflowId);
  const status = await completeStatus(workflowId, loaded, runs);
  if (!loaded || 'erasedAt' in loaded) return { status };
  return {
    status,
    command: loaded.command,
    facts: contentOf(sources, loaded.command, loaded.artifact).document,
  };
}

/** The correction that was delivered, or the one of a correction, and so on. */
async function findLaterDelivery(finder: Finder, workflowId: string): Promise<Found | undefined> {
  const queue = new Set([workflowId]);
  for (const id of queue) {
    const found = id === workflowId ? undefined : await findDelivery(finder, id);
    if (found?.status?.state === 'delivered') return found;
    // Only the index knows the corrections of 0.2.0.
    for (const next of [
      ...(await readCorrections(finder.store, [id])),
      ...(await finder.correctionsOf([id])),
    ])
      queue.add(next);
  }
  return undefined;
}

function describeLater({ status, command }: Found): string {
  const { batch: name, batchRun: run, steps = [] } = status ?? {};
  const sent = listDecisive(steps);
  const to = command?.deliveries.flatMap(({ id, destination, params }) => {
    if (!sent.some((step) => step.id === id)) return [];
    const addresses = listRecipients(params);
    return addresses.length ? addresses : destination;
  });
  const day = sent[0]?.receipt?.at.slice(0, 10);
  return `Sent on ${day} to ${to?.join(', ')}, ${name && run ? `in ${runText({ name, run })}` : 'as a correction'}.`;
}

const describeMissed = (command: Command | undefined, { steps }: Status): string[] =>
  steps
    .flatMap((step) => findMissed(step, command?.deliveries.find(({ id }) => id === step.id)?.params ?? {}))
    .map(({ address, cause }) => `${address}: ${cause}.`);

/** What a line says of a row that has a delivery. */
export async function describeDelivery(
  finder: Finder,
  status: Status,
  { command, facts }: Found,
): Promise<Pick<ReportLine, 'state' | 'note' | 'label' | 'outcome'>> {
  const { workflowId, state, copyOf } = status;
  const fellShort = !isOpen(state) && state !== 'delivered' && state !== 'erased';
  const later = fellShort ? await findLaterDelivery(finder, workflowId) : undefined;
  const missed = describeMissed(command, status);
  return {
    state,
    note: [
      ...(missed.length ? missed : [findReason(status)]),
      ...wayTexts(status.steps),
      later && describeLater(later),
    ]
      .filter(Boolean)
      .join(' '),
    // A copy bills nothing that its original has not.
    label: command && labelRow(workflowId, command, { ...facts, ...(copyOf && { amount: undefined }) }),
    outcome: later ? 'Sent later' : deliverySummary(status).label,
  };
}

/** A chunk at a time. It fails before the first if a line could be missing. */
export async function reportLines(
  finder: Finder,
  log: BatchLog,
  run: number,
): Promise<AsyncIterable<ReportLine[]>> {
  const { subject, name } = log.batch;
  // What a part holds is in the store, so only the deliveries that were recorded by themselves are listed.
  const filter = { subject, batch: name, span: { ...findSpan(log.parts, run), part: -1 } };
  const listed = finder.index ? await finder.complete(filter) : (await finder.matching(filter)).statuses;
  return readLines(finder, log.parts[run - 1], listed);
}

async function* readLines(
  finder: Finder,
  part: Part | undefined,
  listed: AsyncIterable<Status>,
): AsyncIterable<ReportLine[]> {
  const shown = new Set<string>();
  for (let chunk = 0; part && chunk < part.add.chunks; chunk++) {
    await yieldToOthers();
    const lines = await readChunk(finder, part, chunk);
    for (const { workflowId } of lines) shown.add(workflowId);
    yield lines;
  }
  for await (const status of listed) {
    const { workflowId, subject, key } = status;
    if (shown.has(workflowId)) continue;
    const found = await findDelivery(finder, workflowId, finder.sources.runs);
    yield [
      {
        rows: [],
        subject,
        key,
        workflowId,
        result: 'new',
        ...(await describeDelivery(finder, status, found)),
      },
    ];
  }
}

async function readChunk(finder: Finder, part: Part, chunk: number): Promise<ReportLine[]> {
  const { sources } = finder;
  const { subject, rows: id, direct } = part.add;
  const stored = new BatchRows(sources.store, subject, id);
  const [names = [], labels, result] = await Promise.all([
    stored.manifest(chunk),
    readLabels(sources, part, chunk),
    stored.result(chunk),
  ]);

  async function readLine(row: RowName): Promise<ReportLine> {
    const { rows, workflowId } = row;
    // A chunk that has no result may be one of thousands, of which Temporal has never heard.
    const found = await findDelivery(finder, workflowId, result || direct ? sources.runs : undefined);
    const { status } = found;
    const [count, refusal] = [countOfRow(part, row, status), result?.refusals[workflowId]];
    const own = labels.find((label) => label.workflowId === workflowId);
    const line = {
      rows,
      subject,
      workflowId,
      key: status?.key ?? own?.key ?? '',
      result: refusal ? 'refused' : (RESULTS[count] ?? 'new'),
    };
    if (status && count !== 'conflicts' && !refusal) {
      const { label = own, ...said } = await describeDelivery(finder, status, found);
      return { ...line, ...said, label };
    }
    // A row that never went keeps its label. One that went and was erased is in time forgotten altogether.
    if (!status && !own && !refusal && (result || direct))
      return { ...line, result: 'new', state: 'erased', outcome: 'Erased' };
    if (status && !refusal) return { ...line, note: conflictText(status), label: own, outcome: CONFLICT };
    const note = refusal ?? (part.cancelledBy && `${part.cancelledBy} cancelled the run.`);
    return { ...line, note, label: own, outcome: !note && isLive(part) ? 'Waiting' : NOT_SENT };
  }
  return pMap(names, readLine, { concurrency: PARALLEL_READS });
}
