import type { Z29cClient } from '../../../client/client';
import { readJsonFile } from '../../../config/json-file';
import { packageFile } from '../../../config/package-file';
import { parseCommand } from '../../../protocol/command';
import type { Status, StepStatus } from '../../../protocol/status';
import { receiptText } from '../../../protocol/words/effects';
import type { Sandbox } from '../../testkit/sandbox/sandbox';
import type { Result } from '../result';
import { actCommand } from '../status-text';
import { table } from '../table';

function outcomeText({ state, receipt, reason }: StepStatus): string {
  if (receipt) return `${state}: ${receiptText(receipt)}`;
  return state === 'outcome-unknown' ? `${state}: waiting for review` : `${state}. ${reason ?? ''}`;
}

/** The sandbox's own list stands in for what a reviewer would see at a real destination. */
function resolvingCommand(status: Status, step: StepStatus, sandbox: Sandbox): string {
  const { TEMPORAL_PORT } = process.env;
  const program = `${TEMPORAL_PORT ? `TEMPORAL_PORT=${TEMPORAL_PORT} ` : ''}npx z29c`;
  const [found] = (step.keysInDoubt ?? []).flatMap((key) => sandbox.effects(key));
  if (!found) return actCommand(status, 'authorize-duplicate', step, program);
  return actCommand(status, 'attach-receipt', step, program)
    .replace('<YOUR NAME>', 'demo reviewer')
    .replace('<ITS REFERENCE>', found.reference)
    .replace('<WHAT YOU SAW>', `${sandbox.url}/effects?key=${found.key}`)
    .replace('<WHY IT IS THIS ONE>', 'The sandbox lists it under the effect key');
}

/** Sends examples/lost-replies.json, and reports what each destination really holds. */
export async function runDemo(
  client: Z29cClient,
  uiUrl: string,
  sandbox: Sandbox,
  signal: AbortSignal,
): Promise<Result> {
  const file = packageFile('examples', 'lost-replies.json');
  const result = await client.submit(parseCommand(readJsonFile('command', file)));
  if (!('workflowId' in result)) {
    return {
      json: result,
      text: `${file} was changed after it was sent: ${result.status}. Give it a new key.`,
    };
  }
  const status = await client.wait(result.workflowId, { signal });
  const effects = Object.fromEntries(
    status.steps.map(({ id, effectKey, keysInDoubt = [] }) => [
      id,
      [...new Set([...keysInDoubt, effectKey])].flatMap((key) => sandbox.effects(key)).length,
    ]),
  );
  const rows = status.steps.map((step) => [
    step.id,
    `${effects[step.id]} effect${effects[step.id] === 1 ? '' : 's'}`,
    outcomeText(step),
  ]);
  const lines = [
    result.status === 'accepted'
      ? 'Sent one invoice to three destinations. Each took it, then lost its reply.'
      : 'The example invoice was already recorded, so nothing was sent again.',
    table(rows, '  '),
    ...status.steps
      .filter(({ state }) => state === 'outcome-unknown')
      .map(
        (step) =>
          `Z29C cannot know whether "${step.id}" has it, so it will not send again. To resolve that:\n\n  ${resolvingCommand(status, step, sandbox)}`,
      ),
    `See the run: ${uiUrl}/namespaces/default/workflows/${status.workflowId}`,
  ];
  return { json: { result, status, effects }, text: lines.join('\n\n') };
}
