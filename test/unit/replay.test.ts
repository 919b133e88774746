import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Worker } from '@temporalio/worker';
import pino from 'pino';
import { OPEN_STATES } from '../../protocol/states';
import { workflowBundlePath } from '../../worker/queues';
import { installRuntime } from '../../worker/runtime';
import { collect } from '../support/waiting';
import { INCOMPATIBLE_HISTORY, releaseFolder, releases } from '../upgrade/releases';
import { SCENARIOS } from '../upgrade/scenarios';

const version = releases().at(-1)!;
const BUNDLE = readFileSync(workflowBundlePath(), 'utf8');
const historyFile = (release, name) => join(releaseFolder(release), 'histories', name);
const historiesOf = (release) =>
  readdirSync(historyFile(release, '')).map((name) => historyFile(release, name));
const read = (file) => JSON.parse(readFileSync(file, 'utf8'));

/** The errors, by file. */
async function replay(files: string[], code = BUNDLE) {
  const histories = files.map((file) => {
    const history = read(file);
    // A child's ID is derived from its parent's, so the replay needs the true one.
    return { history, workflowId: history.events[0].workflowExecutionStartedEventAttributes.workflowId };
  });
  const results = await collect(Worker.runReplayHistories({ workflowBundle: { code } }, histories));
  expect(results).toHaveLength(files.length);
  return results.flatMap(({ error }, index) =>
    error ? [{ file: files[index], error: `${error.name}: ${error.message}` }] : [],
  );
}

function withNewFirstLine(line: string) {
  const parts = BUNDLE.split('async function drive(run, command) {');
  expect(parts).toHaveLength(2);
  return parts.join(`async function drive(run, command) { ${line}`);
}

beforeAll(() => installRuntime(pino({ level: 'silent' })));

test.each(releases())("today's workflows replay every history of release %s", async (release) => {
  expect(await replay(historiesOf(release))).toEqual([]);
});

test('the latest release has a history for each scenario, and one in each open state', () => {
  const files = historiesOf(version);
  expect(files).toEqual(
    expect.arrayContaining(Object.keys(SCENARIOS).map((name) => historyFile(version, `${name}.json`))),
  );

  const published = files.flatMap((file) => [
    ...readFileSync(file, 'utf8').matchAll(/"Z29cState":\{.*?"data":"([^"]+)"/g),
  ]);
  const states = published.flatMap(([, data]) => JSON.parse(Buffer.from(data, 'base64').toString()));
  // A run publishes nothing between `recorded` and the end of its preparation.
  expect(states).toEqual(expect.arrayContaining(OPEN_STATES.filter((state) => state !== 'preparing')));
});

test('a history whose activity has another name does not replay', async () => {
  expect(await replay([INCOMPATIBLE_HISTORY])).toEqual([
    { file: INCOMPATIBLE_HISTORY, error: expect.stringMatching(/^DeterminismViolationError: .*'send'/) },
  ]);
});

test('a new timer breaks a waiting run, unless it stands behind `patched`', async () => {
  const waiting = [historyFile(version, 'in-review-with-a-dependant.json')];
  const timer = 'await workflow_1.sleep(1000);';

  expect(await replay(waiting, withNewFirstLine(timer))).toMatchObject([
    { error: expect.stringContaining('DeterminismViolationError') },
  ]);
  expect(await replay(waiting, withNewFirstLine(`if (workflow_1.patched('pause')) ${timer}`))).toEqual([]);
});
