// The order in which the gateway's limiter lets work go. No clock runs: the test ends each delay itself.
import { setImmediate as nextRound } from 'node:timers/promises';
import { LIMITS, Limiter, SMALL_REQUESTS_AT_ONCE } from '../../apps/service/limiter';
import { pacedStore } from '../../apps/service/paced-reads';
import { MAX_INPUT_BYTES } from '../../protocol/json';
import { MAX_UPLOAD_BYTES } from '../../protocol/upload';

/** A share of the largest. */
const json = (share: number) => ({ bytes: share * MAX_INPUT_BYTES, isJson: true });
const numbered = (name: string, length: number) => Array.from({ length }, (_, index) => name + index);

async function settle() {
  for (let round = 0; round < 20; round++) await nextRound();
}

function rig() {
  const delays: { ms: number; end(): void }[] = [];
  const limiter = new Limiter((ms) => new Promise<void>((end) => delays.push({ ms, end })));
  const started: string[] = [];
  const jobs = new Map<string, { resolve(value?): void; reject(error): void }>();
  const work = (name) => () => {
    started.push(name);
    return new Promise((resolve, reject) => jobs.set(name, { resolve, reject }));
  };
  const outcome = (result: Promise<unknown>) =>
    result.catch((error) => (error.retryAfterSeconds ? error.name : error.message));
  /** Those that have started since the last look. */
  const news = () => settle().then(() => started.splice(0));
  // A job's name begins with its subject.
  return {
    limiter,
    work,
    news,
    inTurn: (share, ...names) =>
      names.map((name) => outcome(limiter.inTurn(name[0], json(share), work(name)))),
    withPlace: (load, ...names) => names.map((name) => outcome(limiter.withPlace(name[0], load, work(name)))),
    end(name, error?) {
      if (error) jobs.get(name)!.reject(error);
      else jobs.get(name)!.resolve(name);
      return news();
    },
    /** Ends the delays of that length that have begun. */
    pass(length) {
      for (const { ms, end } of [...delays]) if (ms === length) end();
      return news();
    },
  };
}

it("runs a subject's largest requests one at a time, in order, and another's beside them", async () => {
  const { inTurn, news, end } = rig();
  const [first, second] = inTurn(1, 'a1', 'a2', 'a3');
  expect(await news()).toEqual(['a1']);
  expect(await end('a1')).toEqual(['a2']);
  expect(await end('a2', new Error('invalid'))).toEqual(['a3']);
  expect([await first, await second]).toEqual(['a1', 'invalid']);
  inTurn(1, 'b1', 'b2');
  expect(await news()).toEqual(['b1']);
});

it('runs as many smaller ones as make one of the largest, and the smallest at once', async () => {
  const { inTurn, news, end } = rig();
  inTurn(0.25, 'a1', 'a2', 'a3', 'a4', 'a5');
  expect(await news()).toEqual(['a1', 'a2', 'a3', 'a4']);
  inTurn(0.001, 'a-letter');
  expect(await news()).toEqual(['a-letter']);
  expect(await end('a2')).toEqual(['a5']);
});

it("holds a flood's next request until another subject's has ended, but not for one that came later", async () => {
  const { inTurn, news, end } = rig();
  inTurn(1, 'a1', 'a2');
  inTurn(0, 'b1');
  await news();
  expect(await end('a1')).toEqual([]);
  inTurn(0, 'b2');
  expect(await end('b1')).toEqual(['b2', 'a2']);
});

it('lets two floods alternate', async () => {
  const { inTurn, news, end } = rig();
  inTurn(1, 'a1', 'a2', 'a3');
  inTurn(1, 'b1', 'b2', 'b3');
  expect(await news()).toEqual(['a1', 'b1']);
  expect(await end('a1')).toEqual([]);
  expect(await end('b1')).toEqual(['a2']);
  expect(await end('a2')).toEqual(['b2']);
  expect(await end('b2')).toEqual(['a3']);
});

it('gives way only once to a request that is slow by itself', async () => {
  const { inTurn, news, end, pass } = rig();
  inTurn(1, 'a1', 'a2', 'a3');
  inTurn(0, 'b-export');
  await news();
  expect(await end('a1')).toEqual([]);
  expect(await pass(250)).toEqual(['a2']);
  expect(await end('a2')).toEqual(['a3']);
});

it('takes the turn from work that waits for something else', async () => {
  const { inTurn, news, end, pass } = rig();
  inTurn(1, 'a1', 'a2', 'a3');
  await news();
  expect(await pass(1000)).toEqual(['a2']);
  expect(await end('a1')).toEqual([]);
});

it('holds a flood of small requests back too', async () => {
  const { inTurn, news, end } = rig();
  inTurn(0, ...numbered('a', SMALL_REQUESTS_AT_ONCE), 'a-next');
  inTurn(0, 'b');
  expect(await news()).toEqual([...numbered('a', SMALL_REQUESTS_AT_ONCE), 'b']);
  expect(await end('a0')).toEqual([]);
  expect(await end('b')).toEqual(['a-next']);
});

it("leaves the turn with work that stands behind its subject's other large work", async () => {
  const { limiter, work, inTurn, news, end, pass } = rig();
  void limiter.inTurn('a', json(1), () => limiter.keepingTurn(work('a-check')()).then(work('a-start')));
  inTurn(1, 'a-next');
  await news();
  expect(await pass(1000)).toEqual([]);
  expect(await end('a-check')).toEqual(['a-start']);
  expect(await pass(1000)).toEqual(['a-next']);
});

describe('what requests read from the store', () => {
  const sizes = { 'large.json': MAX_INPUT_BYTES, 'large.pdf': MAX_UPLOAD_BYTES, 'usual.pdf': 300_000 };
  const stored: any = { get: async (key) => ({ length: sizes[key] }) };

  it.each([
    ['large.json', ['a0'], ['a1', 'a2']],
    ['large.pdf', ['a0'], ['a1', 'a2']],
    ['usual.pdf', ['a0', 'a1', 'a2'], []],
  ])("as %s, reaches %j while another subject's request is under way", async (key, during, after) => {
    const { limiter, work, inTurn, news, end } = rig();
    const store = pacedStore(stored, limiter);
    inTurn(0, 'b');
    await news();
    for (const name of numbered('a', 3))
      void limiter.inTurn('a', json(0), () => store.get(key).then(work(name)));
    expect(await news()).toEqual(during);
    expect(await end('b')).toEqual(after);
  });

  it('lets the event loop go round, although the store answers at once', async () => {
    const { limiter } = rig();
    const store = pacedStore(stored, limiter);
    const wentRound = await limiter.inTurn('a', json(0), async () => {
      let rounds = 0;
      setImmediate(() => rounds++);
      for (let read = 0; read < 1_000_000 && !rounds; read++) await store.get('usual.pdf');
      return rounds;
    });
    expect(wentRound).toBe(1);
  });
});

it('refuses what is past the places and the queue of one subject and one load, and no other', async () => {
  const { withPlace, news, end } = rig();
  const { atOnce, waiting } = LIMITS.retries;
  const outcomes = withPlace('retries', ...numbered('a', atOnce + waiting + 1));
  expect(await outcomes.at(-1)).toBe('RateLimitedError');
  withPlace('retries', 'b0');
  withPlace('exports', 'a-export');
  expect(await news()).toEqual(['a0', 'b0', 'a-export']);
  expect(await end('a0', new Error('failed'))).toEqual(['a1']);
  const [late, refused] = withPlace('retries', 'a-late', 'a-refused');
  expect(await Promise.race([late, refused])).toBe('RateLimitedError');
  expect(await Promise.race([late, settle()])).toBeUndefined();
});
