import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { startProcess } from '../support/processes';
import { SIMULATION, simulate } from '../support/simulate';

test.concurrent('a seed gives the same events every time, and another seed gives others', async () => {
  const trace = async (seed) => {
    const { stdout } = await startProcess(process.execPath, [...SIMULATION, '--seed', seed]).ended;
    return stdout.split('Seeds with a violation')[0];
  };
  const [first, again, other] = await Promise.all(['17', '17', '18'].map(trace));
  expect(first).toContain('starts prepare');
  expect(again).toBe(first);
  expect(other).not.toBe(first);
});

test.concurrent('a run that goes on from its checkpoint equals one that was never stopped', async () => {
  const folder = mkdtempSync(join(tmpdir(), 'z29c-checkpoint-'));
  const checkpoint = ['--checkpoint', join(folder, 'tally.json')];
  await simulate('--seeds', '100', ...checkpoint);
  const resumed = await simulate('--seeds', '300', ...checkpoint);
  const whole = await simulate('--seeds', '300');
  rmSync(folder, { recursive: true });

  expect(whole).toMatchObject({ code: 0, tally: { seeds: 300, failures: [] } });
  expect(resumed.tally.marks).toEqual(whole.tally.marks);
});
