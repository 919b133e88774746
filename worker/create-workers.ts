import { setTimeout as sleep } from 'node:timers/promises';
import { NativeConnection, Worker, type WorkerOptions } from '@temporalio/worker';
import { tolerantCodec } from '../client/codec';
import type { TemporalSettings } from '../client/connection';
import { isNamed } from '../client/errors';
import type { Temporal } from '../client/temporal';
import { SECOND } from '../protocol/duration';

/** Failures in a row while the client gets answers. Then it is no outage, but a setting that only the core refuses. */
const MAX_TRIES = 5;

interface Created {
  workers: Worker[];
  connection: NativeConnection;
}

async function create(queues: WorkerOptions[], settings: TemporalSettings): Promise<Created> {
  const { namespace } = settings;
  const dataConverter = { payloadCodecs: settings.dataConverter.payloadCodecs?.map(tolerantCodec) };
  // A new one for each try, since a worker that failed keeps its queue's name on the old one.
  const connection = await NativeConnection.connect(settings.connection);
  const workers: Worker[] = [];
  // Only the first asks Temporal anything, and one with workflows would leave its threads behind if that failed.
  const inOrder = queues.toSorted((a, b) => Number('workflowBundle' in a) - Number('workflowBundle' in b));
  try {
    for (const queue of inOrder)
      workers.push(await Worker.create({ connection, namespace, dataConverter, ...queue }));
    return { workers, connection };
  } catch (error) {
    // A worker that was created holds the connection until it has run.
    await Promise.allSettled(workers.map((worker) => worker.runUntil(Promise.resolve())));
    await connection.close().catch(() => {});
    throw error;
  }
}

/**
 * One worker for each queue, or none. The SDK's native core gives the same error for an outage as for a refusal, so the
 * client asks again, and its error is the one thrown.
 */
export async function createWorkers(
  queues: WorkerOptions[],
  settings: TemporalSettings,
  temporal: Temporal,
): Promise<Created> {
  const { namespace } = settings;
  for (let tries = 1; ; tries++) {
    try {
      return await create(queues, settings);
    } catch (error) {
      if (!isNamed(error, 'TransportError')) throw error;
      await temporal.call(({ workflowService }) => workflowService.describeNamespace({ namespace }));
      if (tries === MAX_TRIES) throw error;
      await sleep(SECOND);
    }
  }
}
