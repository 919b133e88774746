import { randomUUID } from 'node:crypto';
import { request } from 'node:http';
import { join } from 'node:path';
import Ajv2020 from 'ajv/dist/2020';
import { digestOfBytes, workflowIdOf } from '../../protocol/identity';
import { writeTombstone } from '../../store/records';
import { letterTo, openGateway, TOKENS, useGateway } from '../support/gateway';
import { ROOT, startProcess } from '../support/processes';
import { eventually } from '../support/waiting';
import { LETTER } from '../support/world';

const { world, gateway } = useGateway();
const submit = (body, key: string = randomUUID(), more = {}) =>
  gateway.call('POST /v1/deliveries', { key, body, ...more });
const inReview = async () => world.wait((await submit(letterTo('opaque', 'lose-reply'))).json.workflowId);
const PDF = Buffer.from('%PDF-1.7\nan upload\n%%EOF\n');

describe('submitting', () => {
  test.concurrent('repeats that race through two gateways make one workflow and one effect', async () => {
    const second = await openGateway(world);
    const [key, body] = [randomUUID(), letterTo('opaque')];
    const answers = await Promise.all(
      [gateway, second, gateway, second].map(({ call }) => call('POST /v1/deliveries', { key, body })),
    ).finally(second.stop);
    const workflowId = workflowIdOf(world.subject, key);

    expect(answers.map(({ status }) => status).sort()).toEqual([200, 200, 200, 201]);
    expect(answers[0].json).toMatchObject({ workflowId, url: `${gateway.url}/deliveries/${workflowId}` });
    expect(answers[0].headers.location).toBe(`/v1/deliveries/${workflowId}`);
    const { state, artifact } = await world.wait(workflowId);
    expect(state).toBe('delivered');
    expect(world.effects(workflowId, 'opaque')).toHaveLength(1);

    const preview = await gateway.call('POST /v1/previews', { body: body.document });
    const document = await gateway.call(`GET /v1/deliveries/${workflowId}/document`);
    expect([document.bytes, preview.bytes].map(digestOfBytes)).toEqual([artifact!.digest, artifact!.digest]);
  });

  test.concurrent('another command under a used key is a 422, and an old confirmation a 410', async () => {
    const key = randomUUID();
    await submit(letterTo('keyed'), key);
    const conflict = await submit(letterTo('lookup'), key);
    const { digest } = (await gateway.call(`GET /v1/operations/${key}`)).json;
    expect(conflict.json).toMatchObject({ status: 422, code: 'key-conflict', expectedDigest: digest });
    expect(conflict.headers['content-type']).toMatch('application/problem+json');

    const late = await submit(letterTo('keyed', undefined, { confirmedAt: '2020-01-01T00:00:00Z' }));
    expect(late.json).toMatchObject({
      status: 410,
      code: 'key-expired',
      expiredAt: '2020-01-31T00:00:00.000Z',
    });
  });

  test.concurrent('a key names one delivery whether it is bare, quoted, UTF-8 or Latin-1', async () => {
    const key = `fäktura/1 "a" ${'x'.repeat(241)}`;
    const forms = [key, JSON.stringify(key), Buffer.from(key).toString('latin1')];
    const statuses: number[] = [];
    for (const form of forms) statuses.push((await submit(letterTo('keyed'), form)).status);
    expect(statuses).toEqual([201, 200, 200]);
    expect((await gateway.call(`GET /v1/operations/${encodeURIComponent(key)}`)).json.key).toBe(key);
  });

  test.concurrent.each([
    ['no key', { key: undefined }, 400, 'Idempotency-Key: must be given once'],
    ['a long key', { key: 'k'.repeat(256) }, 400, 'at most 255'],
    ['a subject of its own', { body: letterTo('keyed', '', { subject: 'x' }) }, 400, 'comes from the token'],
    ['an unknown destination', { body: letterTo('nowhere') }, 400, 'deliveries[0].destination'],
    [
      'bad data',
      { body: { ...letterTo('keyed'), document: { template: 'letter', data: {} } } },
      400,
      'data.title',
    ],
    ['a list', { body: [] }, 400, 'must be a JSON object'],
    ['a field given twice', { body: '{"document":1,\n"document":2}' }, 400, 'line 2'],
    ['Latin-1 text', { body: Buffer.from('{"a":"ä"}', 'latin1') }, 400, 'not UTF-8'],
    ['a form', { headers: { 'content-type': 'application/x-www-form-urlencoded' } }, 415, 'application/json'],
    ['no token', { as: null }, 401, 'Bearer'],
    ['a wrong token', { as: 'wrong' }, 401, 'Bearer'],
    ["a reviewer's token", { as: 'reviewer' }, 403, 'role sender'],
  ])('a request with %s is refused, and its key stays free', async (_, change, status, detail) => {
    const key = randomUUID();
    const { json } = await submit(letterTo('keyed'), key, change);
    expect(json).toMatchObject({ status, detail: expect.stringContaining(detail) });
    expect((await gateway.call(`GET /v1/operations/${key}`)).status).toBe(404);
  });

  test.concurrent.each([
    ['POST', '/v1/deliveries', 1],
    ['PUT', '/v1/uploads', 25],
  ])('%s %s refuses more than %d MiB before the body is sent', async (method, path, mebibytes) => {
    const headers = {
      authorization: `Bearer ${TOKENS.both}`,
      'content-type': 'application/json',
      'content-length': mebibytes * 2 ** 20 + 1,
    };
    const sending = request(gateway.url + path, { method, headers }).on('error', () => {});
    const status = await new Promise((resolve) => {
      sending.on('response', ({ statusCode }) => resolve(statusCode)).flushHeaders();
    });
    sending.destroy();
    expect(status).toBe(413);
  });

  test.concurrent('an upload is delivered byte for byte, and only for its own subject', async () => {
    const put = (body) =>
      gateway.call('PUT /v1/uploads', { body, headers: { 'content-type': 'application/pdf' } });
    expect((await put(Buffer.from('<html>'))).json.detail).toMatch('is not a PDF');
    const { upload } = (await put(PDF)).json;
    const body = {
      document: { upload, filename: 'Łódź "1"\r\nX-Evil: 1.pdf' },
      deliveries: [{ destination: 'keyed' }],
    };
    expect((await submit(body, undefined, { as: 'stranger' })).json.detail).toMatch(
      'not an upload of this subject',
    );

    const { workflowId } = await world.wait((await submit(body)).json.workflowId);
    expect(world.effects(workflowId, 'keyed')).toMatchObject([{ documentDigest: digestOfBytes(PDF) }]);
    const { bytes, headers } = await gateway.call(`GET /v1/deliveries/${workflowId}/document`);
    expect(bytes).toEqual(PDF);
    expect(headers['content-disposition']).toMatch("filename*=UTF-8''%C5%81%C3%B3d%C5%BA");
    expect(headers['x-evil']).toBeUndefined();
  });

  test.concurrent('an erased key reads as erased, never as unrecorded', async () => {
    const key = randomUUID();
    const tombstone = { v: 1, digest: digestOfBytes(PDF), erasedAt: new Date().toISOString() } as const;
    await writeTombstone(world.store, workflowIdOf(world.subject, key), tombstone);
    expect((await gateway.call(`GET /v1/operations/${key}`)).json).toMatchObject({ state: 'erased', key });
  });
});

describe('acting', () => {
  test.concurrent("a reviewer's action applies once under its key, in the token's name", async () => {
    const { workflowId, steps } = await inReview();
    const body = {
      action: 'authorize-duplicate',
      stepRevision: steps[0].revision,
      residualRisk: 'Two copies',
    };
    const act = (more) =>
      gateway.call(`POST /v1/deliveries/${workflowId}/actions`, { as: 'reviewer', key: 'a', body, ...more });

    expect((await act({ as: 'sender' })).status).toBe(403);
    expect((await act({ body: { ...body, author: 'Ana' } })).status).toBe(400);
    expect(await act({})).toMatchObject({ status: 200, json: { status: 'applied' } });
    expect(await act({})).toMatchObject({ status: 200, json: { status: 'already-applied' } });
    expect(await act({ key: 'b' })).toMatchObject({ status: 409, json: { status: 'rejected' } });
    expect(await act({ body: { ...body, residualRisk: 'None' } })).toMatchObject({
      status: 422,
      json: { status: 'key-conflict' },
    });

    await eventually(() => world.effects(workflowId, 'opaque').length === 2);
    const { actions } = (await gateway.call(`GET /v1/deliveries/${workflowId}/evidence`)).json;
    expect(actions.filter(({ status }) => status === 'applied')).toMatchObject([
      { action: { author: 'Ben' } },
    ]);
    expect((await gateway.call(`GET /v1/deliveries/${workflowId}/sandbox-effects`)).json).toHaveLength(2);
  });
});

describe('keeping subjects apart', () => {
  test.concurrent("no filter reaches another subject's deliveries", async () => {
    await inReview();
    const stranger = (route) => gateway.call(route, { as: 'stranger' });
    await eventually(async () => (await gateway.call('GET /v1/deliveries')).json.deliveries.length);
    const batch = encodeURIComponent(`x' OR Z29cSubject = '${world.subject}`);
    for (const query of ['', '?order=oldest', `?batch=${batch}`, `?batch=${encodeURIComponent('\\')}`])
      expect((await stranger(`GET /v1/deliveries${query}`)).json.deliveries).toEqual([]);
    expect((await stranger(`GET /v1/deliveries?subject=${world.subject}`)).status).toBe(400);
    expect((await stranger('GET /v1/figures')).json).toMatchObject({
      sample: { deliveries: 0 },
      reviews: { open: 0 },
    });
  });

  test.concurrent("a session works on any gateway, and changes things only from the app's pages", async () => {
    const { headers, json: session } = await gateway.call('PUT /v1/session');
    expect(headers['set-cookie']).toMatch(/; HttpOnly; SameSite=Strict$/);
    expect(headers['set-cookie']).not.toMatch(TOKENS.both);
    const [cookie] = headers['set-cookie'].split(';');
    const second = await openGateway(world);
    const post = async (more) =>
      (
        await second.call('POST /v1/deliveries', {
          as: null,
          key: randomUUID(),
          body: letterTo('keyed'),
          headers: { cookie, ...more },
        })
      ).status;
    const caller = { 'z29c-caller': session.id };
    try {
      expect(await post(caller)).toBe(201);
      expect(await post({})).toBe(403);
      expect(await post({ ...caller, 'sec-fetch-site': 'same-site' })).toBe(403);
      expect(await post({ 'z29c-caller': 'someone-else' })).toBe(401);
      expect(await post({ ...caller, cookie: cookie.replace(/=\d/, '=9') })).toBe(401);
      expect(
        (await second.call('PUT /v1/session', { as: null, headers: { cookie, ...caller } })).status,
      ).toBe(401);
    } finally {
      await second.stop();
    }
  });

  test.concurrent('logs name the workflow, and hold no token, key or document data', async () => {
    const document = { template: 'letter', data: { ...LETTER, body: 'private-text' } };
    const { workflowId } = (await submit({ ...letterTo('keyed'), document }, 'private-key')).json;
    await submit('{"private-text": 1, "private-text": 2}');
    await gateway.call('GET /v1/operations/private-key');
    await gateway.call('GET /v1/session', { as: 'private-token' });
    const line = await eventually(() => gateway.logs.find((text) => text.includes(workflowId)));
    expect(JSON.parse(line)).toMatchObject({ subject: world.subject, route: '/v1/deliveries', status: 201 });
    expect(gateway.logs.join('')).not.toMatch(new RegExp(`private-|${TOKENS.both}`));
  });
});

describe('describing itself', () => {
  test.concurrent('real answers fit the OpenAPI description', async () => {
    const api = (await gateway.call('GET /openapi.json', { as: null })).json;
    expect(api.openapi).toBe('3.1.0');
    const { workflowId } = await inReview();
    const ajv = new Ajv2020({ strict: false, validateFormats: false });
    const paths = [
      'capabilities',
      'session',
      'figures',
      'deliveries',
      'deliveries/{id}',
      'deliveries/{id}/evidence',
      'operations/{key}',
    ];
    for (const path of paths) {
      const { status, headers, json } = await gateway.call(`GET /v1/${path.replace(/\{\w+\}/, workflowId)}`);
      const { schema } =
        api.paths[`/v1/${path}`].get.responses[status].content[headers['content-type'].split(';')[0]];
      ajv.validate({ ...schema, components: api.components }, json);
      expect([path, status, ajv.errors]).toEqual([path, path.includes('{key}') ? 404 : 200, null]);
    }
  });

  test.concurrent('capabilities state each contract and no address', async () => {
    const { json, bytes } = await gateway.call('GET /v1/capabilities');
    expect(json.templates.map(({ name }) => name)).toEqual(['invoice', 'letter']);
    expect(json.keyWindowMs).toBe(30 * 86_400_000);
    expect(json.destinations.map(({ name, contract }) => [name, Object.keys(contract)])).toEqual([
      ['keyed', ['version', 'dedupe', 'withdraw']],
      ['lookup', ['version', 'lookup', 'withdraw']],
      ['both', ['version', 'dedupe', 'lookup']],
      ['opaque', ['version']],
    ]);
    expect(bytes.toString()).not.toMatch(world.sandbox.url);
  });

  test.concurrent('examples/curl.sh loses a reply, reviews it and leaves one effect', async () => {
    const env = {
      ...process.env,
      Z29C_URL: gateway.url,
      Z29C_TOKEN: TOKENS.both,
      SANDBOX_URL: world.sandbox.url,
    };
    const { code, stdout, stderr } = await startProcess('bash', [join(ROOT, 'examples', 'curl.sh')], {
      env,
      cwd: world.directory,
    }).ended;
    expect([code, stderr]).toEqual([0, '']);
    expect(stdout).toMatch(
      /accepted[\s\S]*already-accepted[\s\S]*needs-review[\s\S]*applied[\s\S]*delivered/,
    );
    expect(world.effects(/delivery-\w{32}/.exec(stdout)![0], 'opaque')).toHaveLength(1);
  });
});
