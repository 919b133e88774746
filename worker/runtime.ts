import { Runtime, type Logger as TemporalLogger } from '@temporalio/worker';
import type { Logger } from 'pino';
import { messageOf } from '../protocol/problems';
import { excerpt } from '../protocol/reasons';

/** Activities and Nexus handlers log their own failures, a failed run's text may quote a destination, and side queues run no workflows. */
const EXPECTED = /^(Activity failed|Workflow failed|Nexus handler invocation failed|No workflows registered)/;

/** The one warning of the SDK's native core that needs a person: the run makes no progress until it is mended. */
const TASK_FAILED = 'Failing workflow task';
/** Enough for the cause, which comes before its stack. */
const MAX_FAILURE_CHARACTERS = 600;

let installed = false;

/** Sends the SDK's warnings to our log, and leaves signals to the program. A process may do this once. */
export function installRuntime(log: Logger): void {
  if (installed) return;
  installed = true;
  const forward =
    (level: 'debug' | 'warn' | 'error') =>
    (message: string, { workflowId, activityType, error }: Record<string, unknown> = {}): void =>
      log[level]({ workflowId, activityType, error: error && messageOf(error) }, message);
  const quiet = forward('debug');
  const warn: TemporalLogger['warn'] = (message, meta = {}) => {
    if (message === TASK_FAILED) {
      const error = excerpt(String(meta.failure), MAX_FAILURE_CHARACTERS);
      log.error({ runId: meta.runId, error }, 'workflow task failed');
    } else if (meta.sdkComponent === 'core') quiet(message, meta);
    else if (!EXPECTED.test(message)) forward('warn')(message, meta);
  };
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
    telemetryOptions: { logging: { filter: { core: 'WARN', other: 'ERROR' }, forward: {} } },
  });
}
