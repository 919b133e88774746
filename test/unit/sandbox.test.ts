import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Sandbox } from '../../apps/testkit/sandbox/sandbox';

const directory = mkdtempSync(join(tmpdir(), 'z29c-sandbox-'));
let sandbox: Sandbox;
beforeAll(async () => {
  sandbox = await Sandbox.start({ directory });
});
afterAll(async () => {
  await sandbox.close();
  rmSync(directory, { recursive: true });
});

const post = (path, key, body = 'a document') =>
  fetch(`${sandbox.url}/${path}`, { method: 'POST', headers: { 'idempotency-key': key }, body });

test('the keyed destination gives concurrent repeats one reference, refuses a change, and remembers after a restart', async () => {
  const replies = await Promise.all(
    Array.from({ length: 20 }, async () => (await post('keyed/documents', 'a')).text()),
  );
  expect(new Set(replies).size).toBe(1);
  await sandbox.close();
  sandbox = await Sandbox.start({ directory });
  expect(await (await post('keyed/documents', 'a')).text()).toBe(replies[0]);
  expect((await post('keyed/documents', 'a', 'another')).status).toBe(422);
  expect(sandbox.effects('a')).toHaveLength(1);
});

test('a script goes on under a new key of its series, and starts again in another series', async () => {
  const send = (series, key) => post(`opaque/documents?fault=503&series=${series}`, key);
  const statuses = [(await send(1, 'd')).status, (await send(1, 'e')).status, (await send(2, 'f')).status];
  expect(statuses).toEqual([503, 201, 503]);
});

test("a script's faults follow the requests under one key, in order", async () => {
  const seen: unknown[] = [];
  for (let n = 0; n < 5; n++) {
    const reply = await post('opaque/documents?fault=lose-request,lose-reply,503,commit-500', 'b').catch(
      () => undefined,
    );
    seen.push([reply?.status, sandbox.effects('b').length]);
  }
  expect(seen).toEqual([
    [undefined, 0],
    [undefined, 1],
    [503, 1],
    [500, 2],
    [201, 3],
  ]);
  expect((await post('opaque/documents?fault=typo', 'c')).status).toBe(400);
  expect((await fetch(`${sandbox.url}/opaque/documents/b`)).status).toBe(405);
});
