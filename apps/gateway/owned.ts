// The only ways from a request to a delivery or a batch, so that no route can forget whose it is.
import { isNamed } from '../../client/errors';
import { type BatchName, parseBatchName } from '../../protocol/batch';
import { runQuery } from '../../protocol/batch-api';
import { WORKFLOW_ID, workflowIdOf } from '../../protocol/identity';
import { parseInput } from '../../protocol/problems';
import type { Status } from '../../protocol/status';
import { readIntent } from '../../store/records';
import { HttpProblem, noSuchDelivery } from './problems';
import type { Exchange } from './route';

export async function ownStatus({ finder, request, caller }: Exchange): Promise<Status> {
  // Nothing says whose a lost row is, so only its key can ask for it.
  const status = await finder
    .status(request.params.id ?? '')
    .catch((error: unknown) => (isNamed(error, 'LostRowError') ? undefined : Promise.reject(error)));
  if (status?.subject !== caller.subject) throw noSuchDelivery();
  request.log = request.log.child({ workflowId: status.workflowId });
  return status;
}

/** The ID is derived from the caller's subject, so a status that has lost its own is still the caller's. */
export async function statusByKey({ finder, caller: { subject } }: Exchange, key: string): Promise<Status> {
  const workflowId = workflowIdOf(subject, key);
  const status = await finder.status(workflowId);
  if (!status || ![subject, ''].includes(status.subject)) throw noSuchDelivery({ workflowId });
  return status.state === 'erased' ? { ...status, subject, key } : status;
}

/** The ID of a delivery of the caller's that the store holds. */
export async function ownStoredId(exchange: Exchange): Promise<string> {
  const { id = '' } = exchange.request.params;
  const intent = WORKFLOW_ID.test(id) ? await readIntent(exchange.store, id) : undefined;
  if (intent?.command.subject === exchange.caller.subject) return id;
  const { digest, state } = await ownStatus(exchange);
  if (!digest || state === 'erased') throw noSuchDelivery();
  throw new HttpProblem('not-ready', 'The request is recorded, and no worker has stored it yet.', {}, 1);
}

export const ownBatch = ({ request, caller }: Exchange): BatchName =>
  parseBatchName({ subject: caller.subject, name: request.params.name });

/** Nothing if the request names none. */
export const askedRun = ({ request }: Exchange): number | undefined =>
  parseInput('query', runQuery, request.query).run;
