import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync } from 'node:fs';
import { connect } from 'node:net';
import { join } from 'node:path';
import { startProcess } from '../support/processes';
import { eventually } from '../support/waiting';

let folder: string | undefined;

/** The path of Mailpit's or SeaweedFS's program. Throws if it cannot be installed. */
export function installed(program: 'mailpit' | 'weed') {
  folder ??= execFileSync('bash', [join(__dirname, 'install.sh')], { encoding: 'utf8' }).trim();
  return join(folder, program);
}

export const serverDirectory = (name: string) => mkdtempSync(join(process.env.TEST_SCRATCH!, `${name}-`));

/** Throws unless something listens on the port. */
export async function accepts(port: number) {
  const socket = connect(port, '127.0.0.1');
  await once(socket, 'connect');
  socket.destroy();
}

/** Runs a server until `close`, and returns once `probe` has passed. It inherits no settings of the user's. */
export async function startServer(
  program: string,
  args: string[],
  directory: string,
  probe: () => Promise<unknown>,
  user?: { uid: number; gid: number },
) {
  const env = { HOME: directory, TMPDIR: directory };
  const server = startProcess(program, args, { cwd: directory, env, ...user });
  const isRunning = () => server.child.exitCode === null && server.child.signalCode === null;
  let trouble: unknown;
  const passes = () =>
    probe().then(
      () => true,
      (error) => {
        trouble = error;
        if (!isRunning()) throw error;
      },
    );
  try {
    await eventually(passes);
  } catch {
    const { stdout, stderr } = await server.kill();
    throw new Error(`${program} did not start (${trouble}):\n${(stdout + stderr).slice(-4000)}`);
  }
  return { ...server, close: () => server.kill() };
}
