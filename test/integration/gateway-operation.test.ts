import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { mkdirSync, renameSync } from 'node:fs';
import { connect, createServer } from 'node:net';
import { join } from 'node:path';
import { workflowIdOf } from '../../protocol/identity';
import { tombstoneKey } from '../../store/layout';
import { accessRules, createGatewayWorld, letterTo, openGateway, TOKENS } from '../support/gateway';
import { freePort } from '../support/ports';
import { CLI } from '../support/processes';
import { eventually } from '../support/waiting';

function gatewayTest(name: string, run: (world, open) => Promise<void>, configure?) {
  test.concurrent(name, async () => {
    const world = await createGatewayWorld(configure);
    const opened: any[] = [];
    const open = async (options?) => {
      opened.push(await openGateway(world, options));
      return opened.at(-1);
    };
    try {
      await run(world, open);
    } finally {
      for (const gateway of opened) await gateway.stop();
      await world.close();
    }
  });
}

const withoutIndex = (config) => Object.assign(config, { index: { type: 'none' } });

/** Passes requests on to Temporal. While `deaf`, it keeps the replies back. */
async function deafProxy() {
  const [host, port] = process.env.TEMPORAL_ADDRESS!.split(':');
  const sockets: any[] = [];
  const proxy = {
    deaf: false,
    address: '',
    cut: () => sockets.splice(0).map((socket) => socket.destroy()),
    close: () => server.close(),
  };
  const server = createServer((inner) => {
    const outer = connect(Number(port), host);
    for (const socket of [inner, outer]) sockets.push(socket.on('error', () => {}));
    inner.pipe(outer).on('data', (bytes) => proxy.deaf || inner.write(bytes));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  proxy.address = `127.0.0.1:${(server.address() as any).port}`;
  return proxy;
}

gatewayTest(
  'when Temporal commits and its reply is lost, the answer is 503 and never 404',
  async (world, open) => {
    world.configure(withoutIndex);
    const proxy = await deafProxy();
    const { call } = await open({
      env: { ...world.env, TEMPORAL_ADDRESS: proxy.address },
      callTimeoutMs: 2000,
    });
    const [key, body] = [randomUUID(), letterTo('opaque')];
    await eventually(async () => (await call('GET /v1/capabilities')).status === 200);

    proxy.deaf = true;
    const [lost, lookUp, ready, alive, metrics] = await Promise.all([
      call('POST /v1/deliveries', { key, body }),
      ...[`/v1/operations/${key}`, '/readyz', '/healthz', '/metrics'].map((path) => call(`GET ${path}`)),
    ]);
    expect(lost.json).toMatchObject({
      status: 503,
      key,
      detail: expect.stringMatching('repeat with the same key'),
    });
    expect([lookUp.status, ready.status, alive.status]).toEqual([503, 503, 200]);
    expect(metrics.bytes.toString()).not.toMatch(/^z29c_open_reviews/m);
    expect((await world.client.findByKey(world.subject, key)).state).toBe('recorded');

    proxy.deaf = false;
    proxy.cut();
    await eventually(async () => (await call('GET /readyz')).status === 200);
    expect((await call('POST /v1/deliveries', { key, body })).json.status).toBe('already-accepted');
    // No worker has run.
    expect((await call(`GET /v1/deliveries/${lost.json.workflowId}/evidence`)).json.code).toBe('not-ready');
    proxy.close();
  },
);

gatewayTest("Temporal's pages cover every delivery once, in either order", async (world, open) => {
  world.configure(withoutIndex);
  const { call } = await open();
  const ids: string[] = [];
  for (let round = 0; round < 8; round++)
    ids.push(...(await Promise.all([1, 2, 3].map(() => world.submit(world.command('keyed'))))));
  for (const id of ids.slice(4, 9)) await world.temporal.workflow.getHandle(id).terminate();
  const walk = async (query: string) => {
    const pages: any[] = [];
    for (let cursor = ''; pages.length === 0 || cursor; cursor = pages.at(-1).next)
      pages.push((await call(`GET /v1/deliveries?limit=3&${query}${cursor && `&cursor=${cursor}`}`)).json);
    return { pages, seen: pages.flatMap(({ deliveries }) => deliveries.map(({ workflowId }) => workflowId)) };
  };
  await eventually(
    async () => (await walk('state=interrupted')).seen.length === 5 && (await walk('')).seen.length === 24,
  );

  const oldest = await walk('order=oldest&total=true');
  expect(oldest.seen.toSorted()).toEqual(ids.toSorted());
  const roundOf = (id) => Math.floor(ids.indexOf(id) / 3);
  expect(oldest.seen.map(roundOf)).toEqual(ids.map(roundOf));
  expect(oldest.pages.map(({ total }) => total)).toEqual(Array(8).fill(24));

  const recent = await walk('order=recent');
  expect(recent.seen.toSorted()).toEqual(ids.toSorted());
  expect(recent.seen.slice(0, 5).toSorted()).toEqual(ids.slice(4, 9).toSorted());
  expect(recent.seen.slice(5).map(roundOf)).toEqual(ids.toSpliced(4, 5).reverse().map(roundOf));
  expect((await call('GET /v1/deliveries?cursor=nonsense')).status).toBe(400);
});

gatewayTest('the first page follows a queue whose head comes and goes', async (world, open) => {
  world.configure(withoutIndex);
  const { call } = await open();
  const ids: string[] = [];
  for (let count = 0; count < 24; count++) ids.push(await world.submit(world.command('keyed')));
  async function expectHead(state: string, queue: string[]) {
    const page = async (query) => (await call(`GET /v1/deliveries?state=${state}&${query}`)).json;
    await eventually(async () => (await page('total=true&limit=1')).total === queue.length);
    const { deliveries, next } = await page('order=oldest&limit=2');
    expect([deliveries.map(({ workflowId }) => workflowId), Boolean(next)]).toEqual([
      queue.slice(0, 2),
      queue.length > 2,
    ]);
  }
  const terminate = (some: string[]) =>
    Promise.all(some.map((id) => world.temporal.workflow.getHandle(id).terminate()));

  await expectHead('recorded', ids);
  await terminate(ids.slice(16));
  await expectHead('interrupted', ids.slice(16));
  // More older ones join than one read takes.
  await terminate(ids.slice(0, 8));
  await expectHead('interrupted', ids.toSpliced(8, 8));
  for (let head = 8; head < 16; head++) {
    await expectHead('recorded', ids.slice(head, 16));
    await terminate([ids[head]]);
  }
  await expectHead('recorded', []);
});

gatewayTest('subjects that differ by a quote see only their own pages and counts', async (world, open) => {
  world.configure(withoutIndex);
  const subjects = ['', "'", '"', '\\'].map((mark) => world.subject + mark);
  world.configure((config) => {
    config.access = subjects.map((subject, index) => ({ ...config.access[0], subject, token: `t${index}` }));
  });
  for (const subject of [...subjects, ...subjects]) await world.submit(world.command('keyed', { subject }));
  const { call } = await open();
  for (const [index, subject] of subjects.entries()) {
    for (const order of ['oldest', 'recent']) {
      const page = async (more) =>
        (await call(`GET /v1/deliveries?order=${order}&${more}`, { as: `t${index}` })).json;
      await eventually(async () => (await page('')).deliveries.length >= 2);
      const first = await page('limit=1&total=true');
      const rest = await page(`cursor=${first.next}`);
      expect([...first.deliveries, ...rest.deliveries].map((row) => row.subject)).toEqual([subject, subject]);
      expect([first.total, rest.total]).toEqual([index ? undefined : 2, undefined]);
    }
  }
});

gatewayTest('metrics and figures count known scenarios exactly', async (world, open) => {
  await world.startWorker();
  const { call } = await open();
  const post = (key, body) => call('POST /v1/deliveries', { key, body });
  const [, , , waiting, manual] = await Promise.all(
    [
      ['keyed'],
      ['keyed', 'lose-reply'],
      ['lookup', 'lose-reply'],
      ['opaque', 'lose-reply'],
      ['opaque', 'lose-reply'],
    ].map(async ([destination, fault], index) =>
      world.wait((await post(`k${index}`, letterTo(destination, fault))).json.workflowId),
    ),
  );
  await world.act(manual, 'attach-receipt', { reference: 'one' });
  await world.act(manual, 'link-duplicate', { reference: 'two', evidence: 'Seen twice' });
  await post('k0', letterTo('keyed'));
  await post('k0', letterTo('keyed'));
  await post('k0', letterTo('lookup'));
  await post('old', letterTo('keyed', '', { confirmedAt: '2020-01-01T00:00:00Z' }));

  const figures = await eventually(async () => {
    const { json } = await call('GET /v1/figures');
    return json.duplicatedSteps && json.states.delivered === 3 && json.reviews.open === 1 && json;
  });
  const results = { accepted: 5, 'already-accepted': 2, 'key-conflict': 1, 'key-expired': 1 };
  expect(figures).toMatchObject({
    sample: { deliveries: 5, steps: 5, complete: true },
    states: { delivered: 3, duplicated: 1, 'needs-review': 1 },
    attempts: { 1: 4, 2: 1 },
    duplicatedSteps: 1,
    resolved: { replay: 1, lookup: 1, review: 1, waived: 0 },
    inDoubt: { inReview: 1, checking: 0 },
    timeToReceipt: { steps: 4 },
    reviews: { oldestSince: waiting.steps[0].since },
    submissions: { results },
  });

  const age = () => (Date.now() - Date.parse(waiting.steps[0].since)) / 1000;
  const before = age();
  const text = await eventually(async () => {
    const scraped = (await call('GET /metrics', { as: null })).bytes.toString();
    return scraped.includes('z29c_open_reviews 1\n') && scraped;
  });
  for (const [result, count] of Object.entries(results))
    expect(text).toMatch(`z29c_submissions_total{result="${result}"} ${count}\n`);
  const reported = Number(/^z29c_oldest_review_age_seconds (.*)$/m.exec(text)![1]);
  expect(reported).toBeGreaterThanOrEqual(before);
  expect(reported).toBeLessThanOrEqual(age());
});

gatewayTest(
  'a caller past its rate gets 429, and others go on',
  async (_, open) => {
    const { call } = await open();
    const statuses: number[] = [];
    for (const as of ['both', 'both', 'both', 'sender'])
      statuses.push((await call('GET /v1/session', { as })).status);
    expect(statuses).toEqual([200, 200, 429, 200]);
    expect(Number((await call('GET /v1/session')).headers['retry-after'])).toBeGreaterThan(0);
  },
  (config) => Object.assign(config, { gateway: { requestsPerMinute: 2 } }),
);

gatewayTest('rotating a token in its file ends the token and its sessions', async (world, open) => {
  world.file('token', 'first\n');
  world.configure((config) => Object.assign(config.access[0], { token: '${file:token}' }));
  const { call } = await open();
  const [cookie] = (await call('PUT /v1/session', { as: 'first' })).headers['set-cookie'].split(';');
  const bySession = async () => (await call('GET /v1/session', { as: null, headers: { cookie } })).status;
  expect(await bySession()).toBe(200);

  world.file('token', 'second\n');
  await eventually(async () => (await call('GET /v1/session', { as: 'second' })).status === 200);
  expect([await bySession(), (await call('GET /v1/session', { as: 'first' })).status]).toEqual([401, 401]);

  world.file('token', '');
  await eventually(async () => (await call('GET /v1/session', { as: 'second' })).status === 401);
  expect((await call('GET /v1/session', { as: 'sender' })).status).toBe(200);
});

gatewayTest(
  'without its store it is not ready, and does not say that a key has no record',
  async (world, open) => {
    const { call } = await open();
    const store = join(world.directory, 'store');
    renameSync(store, `${store}-away`);
    expect((await call('GET /readyz')).json).toMatchObject({ temporal: 'ok', store: 'unavailable' });
    const tombstone = join(store, tombstoneKey(workflowIdOf(world.subject, 'k')));
    mkdirSync(tombstone, { recursive: true });
    expect((await call('GET /v1/operations/k')).status).toBe(503);
  },
);

gatewayTest(
  'an action reaches a delivery that Temporal has forgotten, for its own subject only',
  async (world, open) => {
    await world.startWorker();
    const { call } = await open();
    const { workflowId } = await world.deliver(world.command('keyed'));
    await world.closed(workflowId);
    await world.client.deleteRuns(workflowId);
    const withdraw = (as) =>
      call(`POST /v1/deliveries/${workflowId}/actions`, { as, key: 'w', body: { action: 'withdraw' } });
    expect((await withdraw('stranger')).status).toBe(404);
    await eventually(async () => (await withdraw('sender')).status === 200);
    await world.wait(workflowId, 'withdrawn');
    expect(world.requests(workflowId, 'keyed')).toHaveLength(1);
  },
);

gatewayTest('it does not start without sound access rules', async (world, open) => {
  const [rule] = accessRules('acme');
  for (const [change, message] of [
    [{ access: undefined }, 'access: must list at least one rule'],
    [{ access: [rule, { ...rule, subject: 'other' }] }, 'access[1].token: is used twice'],
    [{ access: [{ ...rule, token: '' }] }, 'access[0].token'],
    [
      { access: [{ ...rule, token: 'short' }], gateway: { publicUrl: 'https://z29c.example' } },
      'at least 24',
    ],
  ] as const) {
    world.configure((config) => Object.assign(config, change));
    await expect(open()).rejects.toThrow(message);
  }
});

gatewayTest('z29c serve listens on loopback, says ready, and stops cleanly', async (world) => {
  const port = await freePort();
  const serving = world.spawn([CLI, 'serve', '--port', String(port)]);
  await serving.prints(`"url":"http://127.0.0.1:${port}","msg":"gateway ready"`);
  const response = await fetch(`http://127.0.0.1:${port}/v1/session`, {
    headers: { authorization: `Bearer ${TOKENS.sender}` },
  });
  expect(await response.json()).toMatchObject({ subject: world.subject, name: 'billing' });
  expect(await serving.kill('SIGTERM')).toMatchObject({ code: 0, stderr: '' });
});
