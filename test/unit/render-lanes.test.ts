// The pool's rules, on renderers that end when the test says, and a clock that it moves.
import { RenderPool } from '../../documents/render-pool';

const mockRenderers: any[] = [];
jest.mock('node:os', () => ({ ...jest.requireActual('node:os'), availableParallelism: () => 2 }));
jest.mock('../../documents/renderer-process', () => ({
  RendererProcess: class {
    usable = true;
    ended = new Promise(() => {});
    job;
    answer;

    constructor() {
      mockRenderers.push(this);
    }

    async render(job, onStart) {
      this.job = job;
      onStart();
      const result = await new Promise((resolve) => {
        this.answer = resolve;
      });
      this.job = undefined;
      return result;
    }

    async kill() {
      this.usable = false;
      this.answer({ status: 'ended', how: 'SIGKILL' });
    }
  },
}));

let pool: RenderPool;
beforeEach(() => {
  jest.useFakeTimers();
  mockRenderers.length = 0;
  pool = new RenderPool({ timeoutMs: 60_000, memoryMb: 2048 });
});
afterEach(() => jest.useRealTimers());

const pass = (ms = 0) => jest.advanceTimersByTimeAsync(ms);
const running = () => mockRenderers.flatMap(({ job }) => job?.name ?? []).sort();

function ask(subject, template, count = 1, length = 100) {
  const job: any = {
    runtime: { main: 'main.typ' },
    identity: template,
    name: `${subject} ${template}`,
    data: 'x'.repeat(length),
  };
  for (let made = 0; made < count; made++) void pool.render(subject, job);
  return pass();
}

function finish(name) {
  mockRenderers.find(({ job }) => job?.name === name).answer({ status: 'rendered' });
  return pass();
}

async function oneSlow(subject, template, length?) {
  await ask(subject, template, 1, length);
  await pass(1000);
  await finish(`${subject} ${template}`);
}

it("gives one subject's ordinary renders every quick place", async () => {
  await ask('a', 'invoice', 5);
  expect(running()).toEqual(['a invoice', 'a invoice']);
});

it('clears the quick lane of a whole backlog once the first of it proves slow, and kills none', async () => {
  await ask('a', 'report', 20);
  await ask('b', 'letter');
  await pass(1000);
  expect(running()).toEqual(['a report', 'a report', 'b letter']);
  await finish('b letter');
  for (let left = 20; left; left--) {
    await pass(1000);
    await finish('a report');
  }
  expect(running()).toEqual([]);
  expect(mockRenderers.length).toBeLessThanOrEqual(4);
});

it('keeps a core, a slow place and a started renderer from a backlog that is known to be slow', async () => {
  await oneSlow('a', 'report');
  const [started] = mockRenderers;
  await ask('a', 'report', 20);
  await ask('b', 'letter');
  await ask('c', 'ledger', 1, 200_000);
  expect(running()).toEqual(['a report', 'b letter', 'c ledger']);
  expect(started.job.name).toBe('b letter');
});

it('takes for slow only the same template, of the same subject, with data of a like size', async () => {
  await oneSlow('a', 'invoice', 50_000);
  await ask('c', 'ledger', 1, 200_000);
  await ask('d', 'ledger', 1, 200_000);
  await ask('a', 'invoice', 1, 40_000);
  expect(running()).toEqual(['c ledger', 'd ledger']);
  for (const [subject, template, length] of [
    ['a', 'invoice', 500],
    ['a', 'letter', 50_000],
    ['b', 'invoice', 50_000],
  ]) {
    await ask(subject, template, 1, length as number);
    expect(running()).toEqual([`${subject} ${template}`, 'c ledger', 'd ledger']);
    await finish(`${subject} ${template}`);
  }
});

it('brings a backlog back to the quick lane when only the host was slow', async () => {
  await oneSlow('a', 'invoice');
  await ask('a', 'invoice', 20);
  expect(running()).toEqual(['a invoice']);
  await finish('a invoice');
  expect(running()).toEqual(['a invoice', 'a invoice']);
});

test('each kind of template has renderers of its own, of which one stays warm', async () => {
  for (const main of ['main.typ', 'main.html', 'main.html']) {
    void pool.render('acme', { runtime: { main }, identity: main, name: main, data: '' } as any);
    await pass();
    if (main === 'main.typ') mockRenderers[0].answer({ status: 'rendered' });
    await pass();
  }
  for (const renderer of mockRenderers) renderer.answer({ status: 'rendered' });
  await pass(1000);
  expect(mockRenderers.map(({ usable }) => usable)).toEqual([true, true, true]);
  await pass(3_600_000);
  expect(mockRenderers.map(({ usable }) => usable)).toEqual([true, false, true]);
});
