// What `list` and `search` share.

import { type Command, Option } from 'commander';
import { count } from '../../config/numbers';
import { parseInput } from '../../protocol/problems';
import type { Filter } from '../../protocol/search';
import { WORKFLOW_STATES } from '../../protocol/states';
import type { Status } from '../../protocol/status';
import type { Context } from './context';
import { type Result, warn } from './result';
import { documentText, stepStateText } from './status-text';
import { table } from './table';

export function addListFlags(declared: Command): Command {
  return declared
    .addOption(new Option('--state <state>', 'only in this state').choices(WORKFLOW_STATES))
    .option('--subject <subject>', 'only of this subject')
    .option('--destination <name>', 'only to this destination')
    .option('--batch <name>', 'only of this batch')
    .option('--limit <count>', 'stop after this many (default: all)');
}

export const limitFlag = ({ limit }: { limit?: string }): number | undefined =>
  parseInput('usage', count.optional(), limit, ['--limit']);

export async function take(statuses: AsyncIterable<Status>, limit?: number): Promise<Status[]> {
  const rows: Status[] = [];
  for await (const status of statuses) if (rows.push(status) === limit) break;
  return rows;
}

export async function findMatching(context: Context, filter: Filter, limit?: number): Promise<Status[]> {
  const { statuses, isWhole } = await (await context.finder()).matching(filter);
  if (!isWhole)
    warn('the index has yet to catch up, so deliveries may be missing here. "z29c doctor" says more.');
  return take(statuses, limit);
}

export function listResult(rows: Status[], whenEmpty: string): Result {
  const header = ['ID', 'STATE', 'SUBJECT', 'KEY', 'RECORDED', 'STEPS'];
  // The document comes last, so that scripts find the older columns where they were.
  if (rows.some(documentText)) header.push('DOCUMENT');
  const cells = rows.map((status) => [
    status.workflowId,
    status.state,
    status.subject,
    status.key,
    status.recordedAt,
    status.steps.map((step) => `${step.id}: ${stepStateText(step)}`).join(', '),
    documentText(status),
  ]);
  return { json: rows, text: rows.length ? table([header, ...cells]) : whenEmpty };
}
