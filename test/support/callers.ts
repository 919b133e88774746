import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import { ROOT } from './processes';
import type { World } from './world';

/** A service's worker with `caller-workflows.js`, in a process of its own, since jest cannot bundle workflows. Returns its task queue. */
export function spawnCaller(world: World, env: object = {}): string {
  const taskQueue = `caller-${randomUUID()}`;
  const script = `(async () => {
    const { NativeConnection, Worker } = require(${JSON.stringify(require.resolve('@temporalio/worker'))});
    const { temporalSettings } = require(${JSON.stringify(join(ROOT, 'dist/client/connection'))});
    const { connection: options, namespace, dataConverter } = temporalSettings();
    const connection = await NativeConnection.connect(options);
    const workflowsPath = ${JSON.stringify(join(ROOT, 'test/support/caller-workflows.js'))};
    await (await Worker.create({ connection, namespace, dataConverter, taskQueue: '${taskQueue}', workflowsPath })).run();
  })()`;
  world.spawn([world.file(`${taskQueue}.js`, script)], env);
  return taskQueue;
}
