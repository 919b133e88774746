import { Registry } from 'prom-client';
import { MemoryStore } from '../../apps/testkit/memory-store';
import { readBounces } from '../../delivery/health/bounces';
import { createTroubleLog, watchHealth } from '../../delivery/health/watch';

const quiet = { info() {}, warn() {} };
const sourcesWith = (temporal: object): any => ({
  store: new MemoryStore(),
  configured: new Map([['mail', { takesReports: true, everyMs: 60_000 }]]),
  temporal,
});

test('while Temporal is away its figures are missing, and say so', async () => {
  const calls: string[] = [];
  const away = new Proxy(
    {},
    {
      get: (_, name) => () => {
        calls.push(String(name));
        throw new Error('Away');
      },
    },
  );
  const registry = new Registry();
  const stop = watchHealth(sourcesWith(away), quiet, registry);
  const [text] = await Promise.all([registry.metrics(), registry.metrics()]);
  await registry.metrics();
  stop();
  expect(text.match(/^z29c_.*/gm)).toEqual([
    ...Object.entries({ worker: 0, store: 1, deliveries: 0, batches: 0, bounces: 0, mailboxes: 0 }).map(
      ([part, known]) => `z29c_health_known{part="${part}"} ${known}`,
    ),
    'z29c_store_writable 1',
  ]);
  // Three scrapes shared one measurement.
  expect(calls).toEqual([...new Set(calls)]);
});

test('a trouble is logged when it begins and when it ends, and does not end by becoming unknown', () => {
  const lines: string[] = [];
  const write = ({ trouble }: any, message: string) => void lines.push(`${trouble}: ${message}`);
  const note = createTroubleLog({ info: write, warn: write });
  for (const worker of [
    { value: true },
    { value: false },
    { value: false },
    { error: 'Away' },
    { value: false },
    { value: true },
  ])
    note({ worker }, 0);
  expect(lines).toEqual([
    'workers: trouble began',
    'unknown: trouble began',
    'unknown: trouble ended',
    'workers: trouble ended',
  ]);
});

test('with no index, the bounces of an express batch are unknown and not zero', async () => {
  const withExpress = (has: boolean) =>
    sourcesWith({ listBounced: () => [], ranExpressBatch: async () => has });
  expect(await readBounces(withExpress(false), 0)).toEqual(new Map());
  await expect(readBounces(withExpress(true), 0)).rejects.toThrow('only an index');
});
