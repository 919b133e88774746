import { Option } from 'commander';
import type { ListFilter } from '../../client/list';
import { count } from '../../config/numbers';
import { parseInput } from '../../protocol/problems';
import { WORKFLOW_STATES } from '../../protocol/states';
import type { Status } from '../../protocol/status';
import { withClient } from '../context';
import type { CliCommand } from '../result';
import { stepStateText } from '../status-text';
import { table } from '../table';

export const command: CliCommand<ListFilter & { limit?: string }> = {
  configure(declared) {
    declared
      .addOption(new Option('--state <state>').choices(WORKFLOW_STATES))
      .option('--subject <subject>')
      .option('--destination <name>')
      .option('--batch <name>')
      .option('--limit <count>', 'stop after this many (default: all)');
  },
  async run(_, options) {
    const limit = parseInput('usage', count.optional(), options.limit, ['--limit']);
    const rows: Status[] = [];
    await withClient(async (client) => {
      for await (const status of client.list(options)) if (rows.push(status) === limit) break;
    });
    const cells = rows.map(({ workflowId, state, subject, key, recordedAt, steps }) => [
      workflowId,
      state,
      subject,
      key,
      recordedAt,
      steps.map((step) => `${step.id}: ${stepStateText(step)}`).join(', '),
    ]);
    const text = rows.length
      ? table([['ID', 'STATE', 'SUBJECT', 'KEY', 'RECORDED', 'STEPS'], ...cells])
      : 'No deliveries.';
    return { json: rows, text };
  },
};
