// Plans and batches' statuses, for a terminal.

import { type BatchStatus, COUNTS, STANDINGS } from '../../../protocol/batch';
import {
  batchSummary,
  COUNT_LABELS,
  eventText,
  STANDING_LABELS,
  totalsText,
} from '../../../protocol/words/batches';
import type { Plan } from '../../service/batches/plan';
import { oneLine, paragraphs } from '../result';
import { table } from '../table';
import { MAX_ROWS_SHOWN } from './summary';

/** `isKnown`: the store was asked what each row would come to. */
export function planText({ rows, expected, totals, needsApproval }: Plan, isKnown: boolean): string {
  const counts = STANDINGS.flatMap((standing) =>
    isKnown && expected[standing] ? [[STANDING_LABELS[standing], String(expected[standing])]] : [],
  );
  const sums = totalsText(totals) ? [[isKnown ? 'Total to be sent' : 'Total', totalsText(totals)]] : [];
  const notable = rows.filter(({ standing }) => ['conflict', 'failed-before', 'retry'].includes(standing));
  return paragraphs(
    table([...counts, ...sums], '  '),
    table(
      notable
        .slice(0, MAX_ROWS_SHOWN)
        .map(({ rows, key, standing, note = '' }) => [`row ${rows[0]}`, key, standing, note]),
      '  ',
    ),
    notable.length > MAX_ROWS_SHOWN && `And ${notable.length - MAX_ROWS_SHOWN} more like these.`,
    expected['failed-before'] && '--retry-failed sends the steps that had no effect.',
    needsApproval && 'Some of it goes only once it is approved.',
  );
}

const quoted = (text: string): string => `'${text.replaceAll("'", "'\\''")}'`;

export const batchCommand = (
  { subject, name }: Pick<BatchStatus, 'subject' | 'name'>,
  action: string,
): string =>
  oneLine(`z29c batches ${action} ${quoted(name)} --subject ${quoted(subject)} --author '<YOUR NAME>'`);

export function batchText(status: BatchStatus): string {
  const { name, subject, state, paused, notBefore, counts, total, totals, digest, log } = status;
  const rows = [
    ['Documents', String(total)],
    ...COUNTS.flatMap((count) => (counts[count] ? [[COUNT_LABELS[count], String(counts[count])]] : [])),
    ...(totalsText(totals) ? [['Total', totalsText(totals)]] : []),
    ...(notBefore ? [['Not before', notBefore]] : []),
  ];
  return paragraphs(
    `${oneLine(`Batch ${name} of ${subject}: ${state}`)}\n${batchSummary(status).text}`,
    table(rows, '  '),
    table(
      log.map((event) => [
        event.at,
        eventText(event),
        [event.notBefore, event.rejected, event.reason].filter(Boolean).join('; '),
      ]),
      '  ',
    ),
    state === 'needs-approval' &&
      `To approve it: ${batchCommand(status, 'approve')}${status.awaitingApproval ? '' : ` --digest ${digest}`}`,
    state === 'interrupted' && `To go on: ${batchCommand(status, 'resume')}`,
    paused && `It is paused. To go on: ${batchCommand(status, 'resume')}`,
  );
}
