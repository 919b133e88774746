// What people decide, of a delivery or of a whole batch.
import { z } from 'zod';
import { actionSchema, parseAction, type Verdict, verdictSchema } from '../../../protocol/action';
import { ACTION_TABLE } from '../../../protocol/action-table';
import type { Role } from '../../../protocol/api';
import { batchActionSchema, parseBatchAction, rolesFor } from '../../../protocol/batch';
import { SECOND } from '../../../protocol/duration';
import { InvalidInputError } from '../../../protocol/problems';
import { isSamePerson } from '../../../protocol/rules/same-person';
import { idempotencyKey } from '../idempotency-key';
import { ownBatch, ownStatus } from '../owned';
import { HttpProblem } from '../problems';
import { bodyWith, type Exchange, type Route } from '../route';

/** Inside the 30 seconds after which proxies commonly give up. */
const VERDICT_WAIT_MS = 15 * SECOND;

const HTTP_STATUS: Record<Verdict['status'], number> = {
  applied: 200,
  'already-applied': 200,
  pending: 202,
  rejected: 409,
  'key-conflict': 422,
};

type CommonPart = Pick<Route, 'method' | 'keyed' | 'body' | 'answers' | 'problems'>;

const describeRoute = ({ options }: typeof actionSchema | typeof batchActionSchema): CommonPart => ({
  method: 'POST',
  keyed: true,
  body: z.union(options.map((option) => (option as z.ZodObject).omit({ key: true, author: true }))),
  answers: {
    200: ['`applied` or `already-applied`.', verdictSchema],
    202: ['`pending`: there is no final answer yet. Repeat with the same key.', verdictSchema],
    409: ['`rejected`, with the reason. Nothing changed.', verdictSchema],
    422: ['`key-conflict`: the key belongs to another action.', verdictSchema],
  },
  problems: ['forbidden', 'not-found', 'unavailable'],
});

const signedBody = ({ request, caller }: Exchange): object =>
  bodyWith(request, { key: idempotencyKey(request), author: caller.name });

function requireRole({ caller }: Exchange, action: string, roles: readonly Role[]): void {
  if (!roles.some((role) => caller.roles.includes(role)))
    throw new HttpProblem('forbidden', `${action} needs a token with the role ${roles.join(' or ')}.`);
}

function answer({ request, reply }: Exchange, action: string, verdict: Verdict): Verdict {
  request.log = request.log.child({ action, result: verdict.status });
  reply.code(HTTP_STATUS[verdict.status]);
  return verdict;
}

export const deliveryActionRoute: Route = {
  ...describeRoute(actionSchema),
  id: 'act',
  path: '/v1/deliveries/{id}/actions',
  summary:
    'Approve, review, resume, cancel, withdraw or dismiss. Repeating an action under its key gets its first verdict.',
  async handle(exchange): Promise<Verdict> {
    const { caller, client, finder } = exchange;
    const { workflowId, sender, senderIdentity } = await ownStatus(exchange);
    const action = parseAction(signedBody(exchange));
    requireRole(exchange, action.action, ACTION_TABLE[action.action].roles);
    if (action.action === 'approve' && isSamePerson(caller, { name: sender, identity: senderIdentity }))
      throw new HttpProblem('forbidden', 'You sent this document, so another person must approve it.');
    const verdict = await client.act(workflowId, action, {
      timeoutMs: VERDICT_WAIT_MS,
      stored: () => finder.deliveries.start(workflowId),
    });
    return answer(exchange, action.action, verdict);
  },
};

export const batchActionRoute: Route = {
  ...describeRoute(batchActionSchema),
  id: 'actOnBatch',
  path: '/v1/batches/{name}/actions',
  summary:
    'Approve, schedule, pause, resume or cancel. Repeating an action under its key gets its first verdict.',
  async handle(exchange): Promise<Verdict> {
    const action = parseBatchAction(signedBody(exchange));
    requireRole(exchange, action.action, rolesFor(action.action));
    if (action.action === 'approve' && !action.digest)
      throw new InvalidInputError('action', [
        { field: 'digest', message: "is required; give that of the batch's status which you read" },
      ]);
    const verdict = await exchange.batches.act(ownBatch(exchange), action, exchange.caller.identity);
    return answer(exchange, action.action, verdict);
  },
};
