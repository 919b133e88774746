// Plans and batches' statuses, for a terminal.

import { type BatchStatus, COUNTS, STANDINGS } from '../../../protocol/batch';
import {
  batchSummary,
  COUNT_LABELS,
  eventText,
  JOINS_HOLD,
  runText,
  STANDING_LABELS,
  totalsText,
} from '../../../protocol/words/batches';
import { type Plan, willSend } from '../../service/batches/plan';
import { oneLine, paragraphs } from '../result';
import { table } from '../table';
import { MAX_ROWS_SHOWN } from './summary';

/** `isKnown`: the store was asked what each row would come to. */
export function planText(
  { rows, expected, totals, needsApproval, joinsHold, notBefore, cancelled }: Plan,
  isKnown: boolean,
): string {
  const counts = STANDINGS.flatMap((standing) =>
    isKnown && expected[standing] ? [[STANDING_LABELS[standing], String(expected[standing])]] : [],
  );
  const sums = totalsText(totals) ? [[isKnown ? 'Total to be sent' : 'Total', totalsText(totals)]] : [];
  const notable = rows.filter(({ standing }) => ['conflict', 'failed-before', 'retry'].includes(standing));
  const sendsAny = rows.some(willSend);
  return paragraphs(
    table([...counts, ...sums], '  '),
    table(
      notable
        .slice(0, MAX_ROWS_SHOWN)
        .map(({ rows, key, standing, note = '' }) => [`row ${rows[0]}`, key, standing, note]),
      '  ',
    ),
    notable.length > MAX_ROWS_SHOWN && `And ${notable.length - MAX_ROWS_SHOWN} more like these.`,
    expected['failed-before'] && '--retry-failed sends what did not arrive.',
    cancelled && '--retry-cancelled also sends what was cancelled with its batch.',
    sendsAny && (joinsHold ? JOINS_HOLD : needsApproval && 'Some of it goes only once it is approved.'),
    sendsAny &&
      notBefore &&
      `An earlier run of this name is scheduled, so these rows wait until ${notBefore} too.`,
  );
}

const quoted = (text: string): string => `'${text.replaceAll("'", "'\\''")}'`;

export const batchCommand = (
  { subject, name, run }: Pick<BatchStatus, 'subject' | 'name' | 'run'>,
  action: string,
): string =>
  oneLine(
    `z29c batches ${action} ${quoted(name)}${run === undefined ? '' : ` --run ${run}`} --subject ${quoted(subject)} --author '<YOUR NAME>'`,
  );

/** `isOfRun`: the run was asked for by its number. Otherwise the commands that are shown cover every run. */
export function batchText(status: BatchStatus, isOfRun: boolean): string {
  const target = { ...status, run: isOfRun ? status.run : undefined };
  const {
    name,
    subject,
    run,
    author,
    since,
    mends,
    mendedBy,
    openRuns = [],
    state,
    paused,
    notBefore,
    counts,
    total,
    totals,
    digest,
    log,
  } = status;
  const rows = [
    ...(since ? [['Submitted', author ? `${since} by ${author}` : since]] : []),
    ...(mends ? [['Mends', mends.map(runText).join(', ')]] : []),
    ...(mendedBy ? [['Mended by run', mendedBy.join(', ')]] : []),
    ['Documents', String(total)],
    ...COUNTS.flatMap((count) => (counts[count] ? [[COUNT_LABELS[count], String(counts[count])]] : [])),
    ...(totalsText(totals) ? [['Total', totalsText(totals)]] : []),
    ...(notBefore ? [['Not before', notBefore]] : []),
  ];
  return paragraphs(
    `${oneLine(`Batch ${name} of ${subject}${run ? `, run ${run}` : ''}: ${state}`)}\n${batchSummary(status).text}`,
    table(rows, '  '),
    table(
      log.map((event) => [
        event.at,
        event.run && !isOfRun ? `Run ${event.run}: ${eventText(event)}` : eventText(event),
        [event.notBefore, event.rejected, event.reason].filter(Boolean).join('; '),
      ]),
      '  ',
    ),
    openRuns.length > 0 &&
      `Other open runs, which an action with no --run covers too:\n${table(
        openRuns.map((each) => [
          `Run ${each.run}`,
          each.state,
          `${each.total} document(s)`,
          totalsText(each.totals),
        ]),
        '  ',
      )}`,
    state === 'needs-approval' &&
      `To approve it: ${batchCommand(target, 'approve')}${status.awaitingApproval ? '' : ` --digest ${digest}`}`,
    state === 'interrupted' && `To go on: ${batchCommand(target, 'resume')}`,
    paused && `It is paused. To go on: ${batchCommand(target, 'resume')}`,
  );
}
