import { join } from 'node:path';
import { ROOT, startProcess } from './processes';

export const SIMULATION = [
  '-r',
  join(__dirname, 'typescript.js'),
  join(ROOT, 'test', 'simulation', 'run.ts'),
];

/** In a process of its own, since jest's sandbox would slow it several times. */
export async function simulate(...flags: string[]) {
  const { code, stdout, stderr } = await startProcess(process.execPath, [...SIMULATION, '--json', ...flags])
    .ended;
  if (!stdout) throw new Error(`The simulation did not finish:\n${stderr}`);
  return { code, tally: JSON.parse(stdout) };
}
