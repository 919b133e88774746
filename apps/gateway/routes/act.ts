import { z } from 'zod';
import {
  type Action,
  actionSchema,
  parseAction,
  type Verdict,
  verdictSchema,
} from '../../../protocol/action';
import { ACTION_TABLE } from '../../../protocol/action-table';
import { SECOND } from '../../../protocol/duration';
import { isSamePerson } from '../../../protocol/rules/same-person';
import type { Status } from '../../../protocol/status';
import { actionsOf, type Caller } from '../access';
import { idempotencyKey } from '../idempotency-key';
import { ownStatus } from '../owned';
import { HttpProblem } from '../problems';
import { bodyWith, type Route } from '../route';
import type { Services } from '../services';

/** Inside the 30 seconds after which proxies commonly give up. */
const VERDICT_WAIT_MS = 15 * SECOND;

export const HTTP_STATUS: Record<Verdict['status'], number> = {
  applied: 200,
  'already-applied': 200,
  pending: 202,
  rejected: 409,
  'key-conflict': 422,
};

export const VERDICT_ANSWERS: Route['answers'] = {
  200: ['`applied` or `already-applied`.', verdictSchema],
  202: ['`pending`: there is no final answer yet. Repeat with the same key.', verdictSchema],
  409: ['`rejected`, with the reason. Nothing changed.', verdictSchema],
  422: ['`key-conflict`: the key belongs to another action.', verdictSchema],
};

function checkAllowed({ action }: Action, caller: Caller, { sender, senderIdentity }: Status): void {
  if (!actionsOf(caller).includes(action)) {
    const roles = ACTION_TABLE[action].roles.join(' or ');
    throw new HttpProblem('forbidden', `${action} needs a token with the role ${roles}.`);
  }
  if (action === 'approve' && isSamePerson(caller, { name: sender, identity: senderIdentity }))
    throw new HttpProblem('forbidden', 'You sent this document, so another person must approve it.');
}

const actionRequestSchema = z.union(
  actionSchema.options.map((option) => (option as z.ZodObject).omit({ key: true, author: true })),
);

export function actRoutes(services: Services): Route[] {
  return [
    {
      id: 'act',
      method: 'POST',
      path: '/v1/deliveries/{id}/actions',
      summary:
        'Approve, review, resume, cancel or withdraw. Repeating an action under its key gets its first verdict.',
      keyed: true,
      body: actionRequestSchema,
      answers: VERDICT_ANSWERS,
      problems: ['forbidden', 'not-found', 'unavailable'],
      async handle(exchange): Promise<Verdict> {
        const { request, reply, caller } = exchange;
        const status = await ownStatus(services, exchange);
        const { workflowId } = status;
        const action = parseAction(bodyWith(request, { key: idempotencyKey(request), author: caller.name }));
        checkAllowed(action, caller, status);
        const verdict = await services.client.act(workflowId, action, {
          timeoutMs: VERDICT_WAIT_MS,
          stored: () => services.finder.deliveries.start(workflowId),
        });
        request.log = request.log.child({ action: action.action, result: verdict.status });
        reply.code(HTTP_STATUS[verdict.status]);
        return verdict;
      },
    },
  ];
}
