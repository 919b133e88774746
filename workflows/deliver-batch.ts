import {
  ApplicationFailure,
  condition,
  continueAsNew,
  defineQuery,
  setCurrentDetails,
  setHandler,
  upsertMemo,
  workflowInfo,
} from '@temporalio/workflow';
import type { BatchStatus, Count } from '../protocol/batch';
import { ACT_SIGNAL, BATCH_MEMO_KEY, decodingErrorIn, STATUS_QUERY } from '../protocol/names';
import { escapeMarkdown } from '../protocol/present';
import { explain } from '../protocol/reasons';
import { BATCH_ACTION_WORDS, batchSummary, COUNT_LABELS, totalsText } from '../protocol/words/batches';
import { BatchRun } from './batch-run';
import { Notifier } from './notices';
import { canonical } from './publisher';
import { shallow, withSignals } from './signals';
import { isWindingDown, type Task, Timer } from './tasks';

const statusQuery = defineQuery<BatchStatus | undefined>(STATUS_QUERY);

/**
 * Releases a batch's stored rows, and takes the actions on it. The argument is its subject and name. Like a delivery's,
 * every run rebuilds itself from the store, and closes when nothing is left to do.
 */
export async function deliverBatch(batch: unknown, woken?: unknown): Promise<BatchStatus | undefined> {
  const error = decodingErrorIn(batch);
  // This fails the task and not the run, which goes on once a worker has the key.
  if (error) throw new Error(error);
  const argument = shallow(batch);
  const run = new BatchRun(argument, typeof woken === 'number' ? woken : -1);
  setHandler(statusQuery, () => workflowInfo().memo?.[BATCH_MEMO_KEY] as BatchStatus | undefined, {
    description: 'The status of the batch',
  });
  return withSignals(run, () => drive(run, argument));
}

async function drive(run: BatchRun, batch: unknown): Promise<() => Promise<never> | BatchStatus | undefined> {
  const notifier = new Notifier();
  const timer = new Timer(() => {
    run.changed = true;
  });
  for (;;) {
    run.changed = false;
    if (run.refusal) throw ApplicationFailure.nonRetryable(run.refusal.message, run.refusal.type);
    const windingDown = isWindingDown();
    const nextDue = (): Task | undefined => run.tasks(windingDown).find(({ at }) => at <= Date.now());
    for (let task = nextDue(); task; task = nextDue()) task.start();

    const { status } = run;
    if (status && canonical(workflowInfo().memo?.[BATCH_MEMO_KEY]) !== canonical(status))
      upsertMemo({ [BATCH_MEMO_KEY]: status });
    setCurrentDetails(detailsOf(run));
    notifier.notify(run.report?.notices ?? []);

    const { isDone } = run;
    if (isDone || (run.isAtRest && windingDown)) {
      timer.set(undefined);
      await notifier.allStarted();
      if (run.changed) continue;
      return isDone ? () => status : () => continueAsNew<typeof deliverBatch>(batch, run.woken);
    }
    timer.set(run.tasks(windingDown).sort((a, b) => a.at - b.at)[0]);
    await condition(() => run.changed);
  }
}

/** The "Current details" of Temporal's UI. */
function detailsOf({ report, status, failures, inbox }: BatchRun): string {
  const trouble = failures.reason && !status?.reason ? [escapeMarkdown(explain(failures.reason))] : [];
  if (!report || !status) return trouble.join();
  const { state, total, counts, totals, notBefore, digest } = status;
  const isHeld = [status, ...(status.openRuns ?? [])].some((each) => each.state === 'needs-approval');
  const action = isHeld ? 'approve' : state === 'paused' ? 'resume' : 'pause';
  const signal = {
    key: `${action}-${workflowInfo().runId}-${workflowInfo().historyLength}`,
    action,
    author: '<YOUR NAME>',
    ...(action === 'approve' && { digest }),
  };
  const rows = Object.entries(counts).flatMap(([name, count]) =>
    count ? `- ${COUNT_LABELS[name as Count]}: ${count}` : [],
  );
  return [
    `## ${state}`,
    (status.runs ?? 0) > 1 && `This is run ${status.run}. A signal with no \`run\` covers every open run.`,
    escapeMarkdown(batchSummary(status).text),
    ...trouble,
    notBefore && `Not before ${notBefore}.`,
    inbox.latest &&
      `Last action: **${inbox.latest.verdict.status}**. ${escapeMarkdown(inbox.latest.verdict.reason ?? '')}`,
    total && `${total} documents. ${escapeMarkdown(totalsText(totals))}`,
    rows.join('\n'),
    report.inMs !== undefined &&
      `${BATCH_ACTION_WORDS[action].label}: send this as the signal \`${ACT_SIGNAL}\`.\n\n\`\`\`json\n${JSON.stringify(signal, null, 2)}\n\`\`\``,
  ]
    .filter(Boolean)
    .join('\n\n');
}
