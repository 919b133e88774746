import { z } from 'zod';
import { type SandboxEffect, sandboxEffectSchema } from '../../../protocol/api';
import { effectKeyOf } from '../../../protocol/identity';
import type { StepStatus } from '../../../protocol/status';
import { ownStatus } from '../owned';
import type { Route } from '../route';

/** Each generation took a journal entry, so there are no more of them than the step's revision. */
function listEffectKeys(workflowId: string, { id, revision, withdrawal }: StepStatus): string[] {
  const sends = Array.from({ length: revision }, (_, index) => effectKeyOf(workflowId, id, index + 1));
  return withdrawal ? [...sends, withdrawal.effectKey] : sends;
}

export const sandboxRoute: Route = {
  id: 'getSandboxEffects',
  method: 'GET',
  path: '/v1/deliveries/{id}/sandbox-effects',
  summary: 'Only in `z29c dev`: what the sandbox destinations really hold of this delivery.',
  answers: { 200: ['The effects.', z.array(sandboxEffectSchema)] },
  problems: ['not-found', 'unavailable'],
  async handle(exchange): Promise<SandboxEffect[]> {
    const { workflowId, steps } = await ownStatus(exchange);
    return steps.flatMap((step) =>
      listEffectKeys(workflowId, step)
        .flatMap((key) => exchange.sandbox?.effects(key) ?? [])
        .map((effect) => sandboxEffectSchema.parse({ ...effect, step: step.id })),
    );
  },
};
