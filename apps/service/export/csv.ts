// The export's table: a row for each step. docs/guides/search.md explains the columns.
import { BOM, type CsvCell, csvLines } from '../../../config/csv-text';
import { effectKeyOf } from '../../../protocol/identity';
import { bareAddress, findRecipient, RECIPIENT_FIELDS } from '../../../protocol/recipients';
import { listRefusals } from '../../../protocol/reports';
import { isStepOpen, isUnusedFallback, workingState } from '../../../protocol/states';
import type { StepStatus } from '../../../protocol/status';
import { sourceText, valueText } from '../../../protocol/words/effects';
import { deliverySummary, stepSummary } from '../../../protocol/words/summary';
import { type ExportedDelivery, NOTES } from './delivery';

/** Where a delivery's files lie in the ZIP. */
export interface Paths {
  documentFile?: string;
  evidenceFile?: string;
}

/** A request that was refused as invalid, or was erased, has no step and still gets a row. */
type Row = ExportedDelivery & Paths & { step?: StepStatus };

const list = (items: (string | undefined)[] = []): string => items.filter(Boolean).join('; ');
const sentences = (...texts: (string | undefined)[]): string => [...new Set(texts)].filter(Boolean).join(' ');

function recipientsOf({ command, step }: Row): string {
  const { params = {} } = command?.deliveries.find(({ id }) => id === step?.id) ?? {};
  const refused = new Set(listRefusals(step?.receipt).map(({ address }) => findRecipient(params, address)));
  const named = (field: string): string[] =>
    [params[field]].flat().flatMap((value) => {
      const mailbox = typeof value === 'string' && value.replace(/\s+/g, ' ').trim();
      if (!mailbox) return [];
      const marks = [field !== 'to' && field, refused.has(bareAddress(mailbox)) && 'refused'].filter(Boolean);
      return marks.length ? `${mailbox} (${marks.join(', ')})` : mailbox;
    });
  return list(RECIPIENT_FIELDS.flatMap(named));
}

function detailsOf({ status, step }: Row): string {
  const { text } = step ? stepSummary(step) : deliverySummary(status);
  // An open step's own words would promise that it goes on.
  const isStopped = status.state === 'interrupted' && step && isStepOpen(workingState(step));
  const reasons = [step?.reason, step?.withdrawal?.reason, status.reason];
  const copy = status.copyOf && 'It is a copy, so only its original has the amount.';
  return sentences(
    text,
    ...reasons,
    copy,
    isStopped ? 'Its run has ended, so it waits to be resumed.' : undefined,
  );
}

/** A copy bills nothing that its original has not, nor does a fallback that never went, so a column's sum must leave them out. */
const moneyOf = ({ status, step }: Row, field: 'amount' | 'due'): CsvCell => ({
  decimal: status.copyOf || (step && isUnusedFallback(step)) ? undefined : status.document?.[field],
});

const COLUMNS: Record<string, (row: Row) => CsvCell> = {
  key: ({ status }) => status.key,
  title: ({ status }) => status.document?.title,
  number: ({ status }) => status.document?.number,
  customer: ({ status }) => status.document?.customer,
  date: ({ status }) => status.document?.date,
  amount: (row) => moneyOf(row, 'amount'),
  currency: ({ status }) => status.document?.currency,
  destination: ({ step }) => step?.destination,
  recipients: recipientsOf,
  outcome: ({ status, step }) => (step ? stepSummary(step) : deliverySummary(status)).label,
  recordedAt: ({ status }) => status.recordedAt,
  deliveredAt: ({ step }) => step?.receipt?.at,
  reference: ({ step }) => step?.receipt?.reference,
  knownBy: ({ step }) => step?.receipt && sourceText(step.receipt),
  reviewer: ({ step }) => step?.receipt?.author,
  details: detailsOf,
  refused: ({ step }) => list(listRefusals(step?.receipt).map(valueText)),
  duplicates: ({ step }) => list(step?.duplicates?.map(({ reference, at }) => reference ?? at)),
  withdrawnAt: ({ step }) => step?.withdrawal?.receipt?.at,
  overall: ({ status }) => deliverySummary(status).label,
  step: ({ step }) => step?.id,
  state: ({ status, step }) => (step ?? status).state,
  filename: ({ status }) => status.artifact?.filename,
  digest: ({ status }) => status.artifact?.digest,
  // A late receipt can belong to an earlier generation than the step's latest key.
  effectKey: ({ status, step }) =>
    step?.receipt ? effectKeyOf(status.workflowId, step.id, step.receipt.generation) : step?.effectKey,
  keysInDoubt: ({ step }) => list(step?.keysInDoubt),
  workflowId: ({ status }) => status.workflowId,
  batch: ({ status }) => status.batch,
  corrects: ({ status }) => status.corrects,
  correctedBy: ({ status }) => list(status.correctedBy),
  documentFile: ({ documentFile }) => documentFile,
  evidenceFile: ({ evidenceFile }) => evidenceFile,
  note: ({ notes }) => sentences(...notes.map((note) => NOTES[note])),
  due: (row) => moneyOf(row, 'due'),
  copyOf: ({ status }) => status.copyOf,
  fallbackFor: ({ step }) => step?.fallbackFor,
  fallbackCause: ({ step }) => step?.fallbackCause,
};

export const CSV_HEADER = BOM + csvLines([Object.keys(COLUMNS)]);

export function csvRows(delivery: ExportedDelivery, paths?: Paths): string {
  const { steps } = delivery.status;
  const rows = (steps.length ? steps : [undefined]).map((step): Row => ({ ...delivery, ...paths, step }));
  return csvLines(rows.map((row) => Object.values(COLUMNS).map((cell) => cell(row))));
}
