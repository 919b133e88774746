// The command line as `startSandbox` runs it: it stops when its parent has gone, however that went, and leaves no data.
import { rmSync } from 'node:fs';
import '../main';

const directory = process.env.Z29C_DATA_DIR;
if (!directory || !process.connected) throw new Error('Only startSandbox runs this file.');

process.once('disconnect', () => process.kill(process.pid, 'SIGTERM'));
process.once('exit', () => rmSync(directory, { recursive: true, force: true, maxRetries: 3 }));
// With the parent gone, nobody reads the log.
process.stderr.on('error', () => {});
