import type { Connection } from '@temporalio/client';
import type { Temporal } from '../../client/temporal';

const operator = (temporal: Temporal): Connection['operatorService'] =>
  (temporal.client.connection as Connection).operatorService;

/** The names of the endpoints that lead to this task queue of Z29C's namespace. */
export async function findEndpoints(temporal: Temporal, taskQueue: string): Promise<string[]> {
  const names: string[] = [];
  let nextPageToken: Uint8Array | undefined;
  do {
    const page = await temporal.call(() => operator(temporal).listNexusEndpoints({ nextPageToken }));
    for (const { spec } of page.endpoints) {
      const target = spec?.target?.worker;
      if (target?.namespace === temporal.namespace && target.taskQueue === taskQueue)
        names.push(spec?.name ?? '');
    }
    nextPageToken = page.nextPageToken;
  } while (nextPageToken?.length);
  return names;
}

/** If there is none, it makes one with the task queue's name. */
export async function ensureEndpoint(temporal: Temporal, taskQueue: string): Promise<string[]> {
  const found = await findEndpoints(temporal, taskQueue);
  if (found.length) return found;
  const spec = { name: taskQueue, target: { worker: { namespace: temporal.namespace, taskQueue } } };
  await temporal.call(() => operator(temporal).createNexusEndpoint({ spec }));
  return [taskQueue];
}
