import { z } from 'zod';
import type { ActOptions } from '../../../client/act';
import { actOnMany, type Decision } from '../../../client/act-on-many';
import type { Z29cClient } from '../../../client/client';
import { DeliveryNotFoundError } from '../../../client/errors';
import { readJsonFile } from '../../../config/json-file';
import { type ActionInput, parseAction, type Verdict } from '../../../protocol/action';
import { ACTION_LABELS, ACTIONS } from '../../../protocol/action-table';
import { label } from '../../../protocol/fields';
import { digestOfJson } from '../../../protocol/identity';
import { parseInput } from '../../../protocol/problems';
import { statusSchema } from '../../../protocol/status';
import { checkedId, durationFlag, usageError } from '../context';
import { type CliCommand, EXIT, type Exit, oneLine, type Result } from '../result';
import { table } from '../table';

/** Room for the rows of a large batch. */
const MAX_LIST_BYTES = 256 * 1024 * 1024;

type Flags = Partial<Record<'from' | 'timeout' | 'stepRevision' | 'key' | 'artifactDigest', string>>;

export function exitForVerdicts(verdicts: Verdict[]): Exit {
  const has = (status: Verdict['status']): boolean => verdicts.some((verdict) => verdict.status === status);
  if (has('pending')) return EXIT.unknown;
  return has('rejected') || has('key-conflict') ? EXIT.refused : EXIT.done;
}

async function actOnRows(
  client: Z29cClient,
  file: string,
  decision: Decision,
  options: ActOptions,
): Promise<Result> {
  const rows = parseInput('list', z.array(statusSchema), readJsonFile('list', file, MAX_LIST_BYTES));
  const verdicts = await actOnMany(client, rows, decision, options);
  const cells = verdicts.map(({ workflowId, step = '', status, reason = '' }) => [
    workflowId,
    step,
    status,
    reason,
  ]);
  return { json: verdicts, text: table(cells) || 'The list is empty.', exit: exitForVerdicts(verdicts) };
}

export const command: CliCommand<Flags> = {
  configure(declared) {
    const actions = ACTIONS.map((action) => [action, ACTION_LABELS[action]]);
    declared
      .usage('<id> <action> [options]\n       z29c act --from <list.json> <action> [options]')
      .argument('[id]', 'the workflow ID')
      .argument('[action]', 'one of those below')
      .option('--from <list.json>', 'act on each row that "list --json" printed, at the revisions in it')
      .option('--key <key>', "the action's own key: repeat it to get the same verdict")
      .option('--author <name>', 'who decides')
      .option('--step <id>', 'needed when there are several, except to mean them all')
      .option('--step-revision <number>', 'the revision that you decided on')
      .option('--artifact-digest <digest>', 'approve, attach-receipt: the document that you looked at')
      .option('--reference <text>', "attach-receipt, link-duplicate: the destination's name for the effect")
      .option('--evidence <text>', 'a link or an observation')
      .option('--reason <text>', 'why; attach-receipt and dismiss need it')
      .option('--residual-risk <text>', 'authorize-duplicate, waive: the risk that you accept')
      .option('--dependants <skip|run>', 'waive: what becomes of the steps that wait for this one')
      .option('--timeout <duration>', 'how long to wait for the verdict (default: 20s)')
      .addHelpText('after', `\nActions:\n${table(actions, '  ')}`);
  },
  async run(args, { json, config, from, timeout, stepRevision, ...fields }, context) {
    const timeoutMs = durationFlag('--timeout', timeout);
    const stored: ActOptions['stored'] = async (workflowId) => {
      if (!context.configIfAny()) return undefined;
      const start = await (await context.finder()).deliveries.start(workflowId);
      if (!start) throw new DeliveryNotFoundError(workflowId, true);
      return start;
    };
    const action = parseInput('usage', z.enum(ACTIONS), args[from ? 0 : 1], ['ACTION']);
    if (from) {
      if (args.length > 1 || stepRevision || fields.artifactDigest) {
        throw usageError('--from', 'takes the ID, the revision and the digest from each row; leave them out');
      }
      // Rows' keys are derived from this one. By default the decision itself is its name.
      const key = parseInput('usage', label, fields.key ?? digestOfJson({ action, ...fields }), ['--key']);
      return actOnRows(context.client(), from, { ...fields, action, key } as Decision, { timeoutMs, stored });
    }
    const workflowId = checkedId(args[0]);
    const revision = stepRevision && /^\d+$/.test(stepRevision) ? Number(stepRevision) : stepRevision;
    const input: ActionInput = parseAction({ ...fields, action, stepRevision: revision });
    const verdict = await context.client().act(workflowId, input, { timeoutMs, stored });
    return {
      json: verdict,
      text: oneLine([verdict.status, verdict.reason].filter(Boolean).join(': ')),
      exit: exitForVerdicts([verdict]),
    };
  },
};
