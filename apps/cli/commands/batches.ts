import { randomUUID } from 'node:crypto';
import { z } from 'zod';
import { BATCH_ACTIONS, type BatchStatus, parseBatchAction, parseBatchName } from '../../../protocol/batch';
import { runQuery } from '../../../protocol/batch-api';
import { parseInput } from '../../../protocol/problems';
import { BATCH_ACTION_WORDS, totalsText } from '../../../protocol/words/batches';
import { Batches } from '../../service/batches/batches';
import { writeReport } from '../batch/report';
import { batchText } from '../batch/text';
import { durationFlag, timeFlag, usageError } from '../context';
import { type CliCommand, oneLine, type Result } from '../result';
import { table } from '../table';
import { exitForVerdicts } from './act';

type Flags = Partial<
  Record<'subject' | 'run' | 'author' | 'key' | 'reason' | 'at' | 'digest' | 'report' | 'timeout', string>
>;

function listResult(batches: BatchStatus[]): Result {
  const cells = batches.map(
    ({ name, subject, state, total, counts, totals, run, since = '', author = '' }) => [
      name,
      subject,
      state,
      String(total),
      String(counts.delivered),
      totalsText(totals),
      run ? String(run) : '',
      since,
      author,
    ],
  );
  const header = ['NAME', 'SUBJECT', 'STATE', 'DOCUMENTS', 'DELIVERED', 'TOTAL', 'RUN', 'SUBMITTED', 'BY'];
  return { json: batches, text: batches.length ? table([header, ...cells]) : 'There is no batch.' };
}

export const command: CliCommand<Flags> = {
  configure(declared) {
    const actions = BATCH_ACTIONS.map((action) => [`${action} NAME`, BATCH_ACTION_WORDS[action].summary]);
    declared
      .argument('<what>', 'one of those below')
      .argument('[name]', "the batch's name")
      .option('--subject <subject>', 'needed for all but list')
      .option('--run <number>', 'one run, from 1 (default: the latest, or for an action every open one)')
      .option('--author <name>', 'who decides')
      .option('--reason <text>', 'why')
      .option('--key <key>', "the action's own key: repeat it to get the same verdict")
      .option('--at <time>', 'schedule: such as "2026-12-31 09:00 Europe/Berlin"')
      .option('--digest <digest>', 'approve: only the rows that "show" gave this digest for')
      .option('--report <file.csv>', 'show: write a line for each document')
      .option('--timeout <duration>', 'with no config: how long to wait for the verdict (default: 20s)')
      .addHelpText(
        'after',
        `\nWhat:\n${table([['list', 'The latest runs, of every batch.'], ['show NAME', "A run's state, counts and log."], ...actions], '  ')}`,
      );
  },
  async run([given, name], options, context) {
    const what = parseInput('usage', z.enum(['list', 'show', ...BATCH_ACTIONS]), given, ['WHAT']);
    const { subject, author, reason, digest, key = randomUUID() } = options;
    const open = async (): Promise<Batches> =>
      new Batches(context.config(), context.client(), await context.finder());
    if (what === 'list') return listResult(await (await open()).list(subject?.normalize('NFC')));
    if (!name || !subject) throw usageError(name ? '--subject' : 'NAME', 'is required; add it');
    const batch = parseBatchName({ subject, name });
    const run = parseInput('usage', runQuery.shape.run, options.run, ['--run']);
    if (what === 'show') {
      const batches = await open();
      const status = await batches.status(batch, run);
      if (options.report) writeReport(options.report, await batches.report(status), []);
      return { json: status, text: batchText(status, run !== undefined) };
    }

    const notBefore = timeFlag('--at', options.at);
    if ((what === 'schedule') !== Boolean(notBefore))
      throw usageError('--at', 'is needed for schedule, and is for nothing else');
    const action = parseBatchAction({ action: what, key, author, reason, digest, notBefore, run });
    const timeoutMs = durationFlag('--timeout', options.timeout);
    // The store takes it at once. A host that has only Temporal signals, and waits for a worker.
    const verdict = context.configIfAny()
      ? await (await open()).act(batch, action)
      : await context.client().batches.act(batch, action, { timeoutMs });
    const meaning = notBefore ? `Nothing more goes before ${notBefore}.` : BATCH_ACTION_WORDS[what].summary;
    return {
      json: verdict,
      text: oneLine(`${verdict.status}: ${verdict.reason ?? meaning}`),
      exit: exitForVerdicts([verdict]),
    };
  },
};
