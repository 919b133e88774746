import { Runtime, type Logger as TemporalLogger } from '@temporalio/worker';
import type { Logger } from 'pino';
import { messageOf } from '../protocol/problems';

/** Activities log their own failures, a failed run's text may quote a destination, and side queues run no workflows. */
const EXPECTED = /^(Activity failed|Workflow failed|No workflows registered)/;

let installed = false;

/** Sends the SDK's warnings to our log, and leaves signals to the program. A process may do this once. */
export function installRuntime(log: Logger): void {
  if (installed) return;
  installed = true;
  const forward =
    (level: 'debug' | 'warn' | 'error') =>
    (message: string, { workflowId, activityType, error }: Record<string, unknown> = {}): void =>
      log[level]({ workflowId, activityType, error: error && messageOf(error) }, message);
  const warn: TemporalLogger['warn'] = (message, meta) =>
    EXPECTED.test(message) ? undefined : forward('warn')(message, meta);
  const quiet = forward('debug');
  const logger: TemporalLogger = {
    log: (level, message, meta) => logger[level.toLowerCase() as Lowercase<typeof level>](message, meta),
    trace: () => {},
    debug: () => {},
    info: quiet,
    warn,
    error: forward('error'),
  };
  Runtime.install({
    logger,
    shutdownSignals: [],
    telemetryOptions: { logging: { filter: { core: 'ERROR', other: 'ERROR' }, forward: {} } },
  });
}
