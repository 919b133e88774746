import { createHash, createHmac, randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:https';
import { createServer as createTcpServer } from 'node:net';
import { Webhook } from 'standardwebhooks';
import { Trial } from '../../activities/destinations/trial';
import { Rehearsal } from '../../testing';
import { loopbackCertificate } from '../support/stand-ins/certificate';
import { formOf } from '../support/stand-ins/document-api';
import { QUICK, type Said, type Seen, serveHttp, useClosing } from '../support/stand-ins/serving';

const closing = useClosing();

/** A destination whose API gives these answers in turn, and then the last again. */
async function api(answers: Said[], settings: (url: string) => object = () => ({}), more: object = {}) {
  const script = [...answers];
  const server = await closing(serveHttp(() => (script.length > 1 ? script.shift()! : script[0])));
  const delivery = await Rehearsal.of({
    settings: { type: 'http', url: `${server.url}/documents`, ...QUICK, ...settings(server.url) },
    ...more,
  });
  const trial = new Trial(delivery.destination, (more as any).params);
  return { ...server, delivery, trial, request: trial.request(delivery.bytes, 'Faktura ł.pdf') };
}
const CREATED: Said = [201, { id: 'a1' }];
const jsonIn = ({ body }: Seen) => JSON.parse(body.toString());

describe('requests', () => {
  test('a raw body is the PDF, with params in the query as text', async () => {
    const { requests, trial, request } = await api([CREATED], undefined, { params: { b: 'x&y=1#', a: 2 } });
    await trial.send(request);
    const [{ url, headers, body }] = requests;
    expect(url.search).toBe('?a=2&b=x%26y%3D1%23');
    expect(body).toEqual(request.document.bytes);
    expect(headers).toMatchObject({
      'idempotency-key': request.effectKey,
      'content-type': 'application/pdf',
      'content-digest': `sha-256=:${createHash('sha256').update(body).digest('base64')}:`,
    });
  });

  test('a multipart body holds the stated fields, the params, and the file last', async () => {
    const fields = { upload: '{document}', external_id: 'z-{effectKey}', meta: { name: '{filename}' } };
    const params = { note: 'a\r\n--b\r\n{effectKey}', copies: 2 };
    const { requests, trial, request } = await api(
      [CREATED],
      () => ({ body: { type: 'multipart', fields } }),
      { params },
    );
    await trial.send(request);
    const entries = [...(await formOf(requests[0]))];
    const [name, file] = entries.pop() as [string, File];
    expect(entries).toEqual([
      ['external_id', `z-${request.effectKey}`],
      ['meta', '{"name":"Faktura ł.pdf"}'],
      ['copies', '2'],
      ['note', params.note],
    ]);
    expect([name, file.name, file.type]).toEqual(['upload', 'Faktura ł.pdf', 'application/pdf']);
    expect(Buffer.from(await file.arrayBuffer())).toEqual(request.document.bytes);
  });

  test('a JSON body places params where the config says, and keeps their types', async () => {
    const fields = {
      to: '{params.to}',
      title: 'For {params.name}',
      files: [{ data: 'data:application/pdf;base64,{document}' }],
    };
    const params = { to: ['a', 'b'], name: '{document}', address: { city: 'Łódź' } };
    const { requests, trial, request } = await api([CREATED], () => ({ body: { type: 'json', fields } }), {
      params,
    });
    await trial.send(request);
    expect(jsonIn(requests[0])).toEqual({
      to: ['a', 'b'],
      title: 'For {document}',
      files: [
        { data: `data:application/pdf;base64,${Buffer.from(request.document.bytes).toString('base64')}` },
      ],
      address: { city: 'Łódź' },
    });
  });

  test.each(['raw', 'multipart', 'json'])(
    'a repeated %s request is the same, byte for byte',
    async (body) => {
      const { requests, delivery } = await api(
        [[500], CREATED],
        () => ({ body, contract: { dedupe: { window: '1h' } } }),
        {
          params: { z: 1, a: 'b' },
        },
      );
      expect((await delivery.run()).receipt).toMatchObject({ via: 'replay', reference: 'a1' });
      expect(requests).toHaveLength(2);
      expect(requests[1]).toEqual(requests[0]);
    },
  );

  test("the method, the URL, and the key's header and quoting follow the config", async () => {
    const { requests, trial, request } = await api([CREATED], (url) => ({
      url: `${url}/files/{filename}`,
      method: 'put',
      key: { header: 'X-Request-Id', quoted: true },
      headers: { 'X-Trace': '{workflowId}', 'Content-Type': 'application/octet-stream' },
    }));
    await trial.send(request);
    const [{ method, url, headers }] = requests;
    expect([method, url.pathname]).toEqual(['PUT', '/files/Faktura%20%C5%82.pdf']);
    expect(headers).toMatchObject({
      'x-request-id': `"${request.effectKey}"`,
      'x-trace': request.workflowId,
      'content-type': 'application/octet-stream',
    });
    expect(headers).not.toHaveProperty('idempotency-key');
  });

  test("the standard's own library verifies the signature, under either of two secrets", async () => {
    const secret = [1, 2].map(() => `whsec_${randomBytes(32).toString('base64')}`);
    const { requests, trial, request } = await api([CREATED], () => ({ body: 'json', signing: { secret } }));
    await trial.send(request);
    const [{ body, headers }] = requests;
    expect(headers['webhook-id']).toBe(request.effectKey);
    for (const one of secret)
      expect(new Webhook(one).verify(body, headers as any)).toEqual(jsonIn(requests[0]));
  });

  test('the signature of a raw body covers its bytes, and not their reading as text', async () => {
    const key = randomBytes(32);
    const { requests, trial, request } = await api([CREATED], () => ({
      signing: { secret: `whsec_${key.toString('base64')}` },
    }));
    await trial.send(request);
    const [{ body, headers }] = requests;
    const signed = Buffer.concat([
      Buffer.from(`${request.effectKey}.${headers['webhook-timestamp']}.`),
      body,
    ]);
    expect(headers['webhook-signature']).toBe(
      `v1,${createHmac('sha256', key).update(signed).digest('base64')}`,
    );
  });
});

describe('settings from the environment', () => {
  afterEach(() => {
    delete process.env.TESTED;
  });

  test("a sender cannot replace an operator's field that is one", async () => {
    process.env.TESTED = 'our-account';
    const body = { type: 'json', fields: { account: '${TESTED}', document: '{document}' } };
    await expect(api([CREATED], () => ({ body }), { params: { account: 'other' } })).rejects.toThrow(
      'params.account: is set by the config',
    );
  });

  test("a sender cannot replace the operator's fields when the body's type is one", async () => {
    process.env.TESTED = 'json';
    const body = { type: '${TESTED}', fields: { account: 'ours', document: '{document}' } };
    for (const params of [{ account: 'other' }, { document: 'x' }]) {
      const { delivery, requests } = await api([CREATED], () => ({ body }), { params });
      expect(await delivery.run()).toMatchObject({
        state: 'failed',
        reason: { detail: expect.stringContaining('is set by the config') },
      });
      expect(requests).toEqual([]);
    }
  });

  test.each([
    ['the whole URL', (url) => [`${url}/hooks/s3cr3t-token?v=1`, '${TESTED}']],
    ['a part of its path', (url) => ['s3cr3t-token', `${url}/hooks/\${TESTED}`]],
  ])('the journal holds no secret that is %s, and the receipt still names the document', async (_, made) => {
    const { delivery } = await api([[201, '', { location: '/hooks/s3cr3t-token/a1' }]], (origin) => {
      const [secret, url] = made(origin);
      process.env.TESTED = secret;
      return { url };
    });
    expect((await delivery.run()).receipt!.reference).toBe('a1');
    expect(JSON.stringify(await delivery.journal())).not.toContain('s3cr3t');
  });
});

describe('replies', () => {
  const replies = [
    { status: 409, field: 'error.code', equals: ['duplicate', 17], means: 'accepted' },
    { status: '2xx', field: 'ok', equals: false, means: 'refused' },
    { status: 200, field: 'errors', means: 'refused' },
    { status: [502, 503], means: 'try-later' },
    { status: 400, field: 'error.code', equals: 'expired', means: 'blocked' },
  ];

  test.each<[Said, string]>([
    [[409, { error: { code: 'duplicate' } }], 'accepted'],
    [[409, { error: { code: '17' } }], 'accepted'],
    [[409, { error: { code: 'busy' } }], 'unknown'],
    [[200, { ok: false }], 'refused'],
    [[200, '\ufeff{"ok":false}'], 'refused'],
    [[200, { ok: true, errors: [] }], 'accepted'],
    [[200, { errors: ['no'] }], 'refused'],
    [[200, '<html>Please log in</html>'], 'unknown'],
    [[400, { error: { code: 'expired' }, padding: 'x'.repeat(1e6) }], 'unknown'],
    [[400, { error: { code: 'expired' } }], 'credentials'],
    [[400, 'Bad request'], 'refused'],
    [[503], 'transient'],
    [[500], 'unknown'],
  ])('reply %# means what the first fitting rule says', async (said, meaning) => {
    const { trial, request } = await api([said], () => ({ contract: { replies } }));
    const outcome: any = await trial.send(request);
    expect(outcome.kind ?? outcome.status).toBe(meaning);
  });

  test.each<[object | undefined, Said, string | undefined]>([
    [undefined, [201, { id: 7 }], '7'],
    [undefined, [201, '', { location: '/documents/7' }], '/documents/7'],
    [undefined, [201, '{"id":9007199254740993}'], undefined],
    [{ field: 'data.items.0.ref' }, [200, { id: 1, data: { items: [{ ref: 'r' }] } }], 'r'],
    [{ field: 'constructor.name' }, [200, {}], undefined],
    [{ header: 'X-Message-Id' }, [202, { id: 1 }, { 'x-message-id': 'm' }], 'm'],
  ])('the reference at %j of %j is %s', async (reference, said, expected) => {
    const { trial, request } = await api([said], () => ({ reference }));
    expect(await trial.send(request)).toEqual({ status: 'accepted', reference: expected });
  });

  test.each<[string, (key: string) => Said, object]>([
    [
      'our item',
      (key) => [200, { data: [{ ref: 'x' }, { id: 5, ref: key }] }],
      { status: 'found', reference: '5' },
    ],
    ['two of ours', (key) => [200, { data: [{ ref: key }, { ref: key }] }], { details: { copies: 2 } }],
    ['an empty list', () => [200, { data: [] }], { status: 'absent' }],
    [
      "others' items, as when the filter is ignored",
      () => [200, { data: [{ ref: 'x' }] }],
      { status: 'cannot-tell' },
    ],
    ['no list', () => [200, { results: [] }], { status: 'cannot-tell' }],
    ['a 404', () => [404], { status: 'cannot-tell' }],
  ])('a search that answers with %s', async (_, answer, finding) => {
    const server = await closing(serveHttp(({ url }) => answer(url.searchParams.get('ref')!)));
    const lookup = { url: `${server.url}/?ref={effectKey}`, list: 'data', match: 'ref' };
    const { trial, request } = await api([CREATED], () => ({ contract: { lookup } }));
    expect(await trial.lookup(request)).toMatchObject(finding);
  });

  test('an empty list is not taken for a document when the config expects no list', async () => {
    const { trial, request } = await api([[200, []]], (url) => ({
      contract: { lookup: { url: `${url}/?k={effectKey}` } },
    }));
    expect(await trial.lookup(request)).toEqual({
      status: 'cannot-tell',
      message: expect.stringContaining('set "list"'),
    });
  });

  test.each([
    ['a/b?c', '/documents/a%2Fb%3Fc/cancel'],
    ['/documents/7', '/documents/7/cancel'],
    ['/documents/7/?token=[secret]', '/documents/7/cancel'],
    ['/elsewhere/7', '/documents/%2Felsewhere%2F7/cancel'],
    ['/documents/%zz', '/documents/%2Fdocuments%2F%25zz/cancel'],
    ['/documents/', '/documents/%2Fdocuments%2F/cancel'],
    ['..', undefined],
    [undefined, undefined],
  ])('a withdrawal of the reference %s goes to %s', async (reference, path) => {
    const { requests, trial, request } = await api([[204]], (url) => ({
      contract: { withdraw: { url: `${url}/documents/{reference}/cancel`, method: 'POST' } },
    }));
    expect((await trial.withdraw(request, reference)).status).toBe(path ? 'accepted' : 'no-effect');
    expect(requests.map(({ method, url }) => `${method} ${url.pathname}`)).toEqual(
      path ? [`POST ${path}`] : [],
    );
  });
});

describe('faults', () => {
  test.each([301, 302, 303, 307, 308])('a %i is not followed, and the outcome is unknown', async (status) => {
    const { requests, delivery } = await api([[status, '', { location: '/elsewhere' }], CREATED]);
    expect((await delivery.run()).state).toBe('outcome-unknown');
    expect(requests).toHaveLength(1);
  });

  test('500 deliveries to a server that closes idle sockets at once leave no unknown', async () => {
    const { server, requests, url } = await api([CREATED]);
    // It offers to keep each connection, and drops it about when a client would use it again.
    let closed = 0;
    server.on('request', ({ socket }, response) => {
      response.setHeader('connection', 'keep-alive');
      response.on('finish', () => setTimeout(() => socket.destroy(), closed++ % 3));
    });
    const lane = async () => {
      const states: string[] = [];
      for (let count = 0; count < 100; count++)
        states.push((await (await Rehearsal.of({ settings: { type: 'http', url } })).run()).state);
      return states;
    };
    expect((await Promise.all([1, 2, 3, 4, 5].map(lane))).flat()).toEqual(Array(500).fill('delivered'));
    expect([requests.length, closed]).toEqual([500, 500]);
  });

  const inAnHour = () => new Date(Date.now() + 3_600_000).toUTCString();
  test.each<[string, () => string, number, number]>([
    ['seconds', () => '120', 120_000, 120_000],
    ['an HTTP date', inAnHour, 3_480_000, 3_600_000],
    ['more seconds than a timer holds', () => '2147484', 2_147_484_000, 2_147_484_000],
    ['a negative number', () => '-3', 30_000, 60_000],
    ['a past date', () => 'Wed, 21 Oct 2015 07:28:00 GMT', 30_000, 60_000],
    ['junk', () => 'soon', 30_000, 60_000],
  ])('a Retry-After of %s is never answered early', async (_, header, leastMs, mostMs) => {
    const { requests, delivery } = await api([[429, '', { 'retry-after': header() }], CREATED], () => ({
      retry: { initial: '1m' },
    }));
    const { view, plan } = await delivery.move();
    const waitMs = Date.parse(view.nextAttemptAt!) - Date.parse((await delivery.journal())[1].at);
    expect(waitMs).toBeGreaterThanOrEqual(leastMs);
    expect(waitMs).toBeLessThanOrEqual(mostMs);
    delivery.skip(plan.inMs! - 20_000);
    await delivery.move();
    expect(requests).toHaveLength(1);
    delivery.skip(20_000);
    expect((await delivery.move()).view.state).toBe('delivered');
  });

  test('a 5 MB error body leaves a short excerpt as evidence', async () => {
    const { delivery } = await api([[400, `No such account. ${'x'.repeat(5e6)}`]]);
    const { state, reason } = await delivery.run();
    expect([state, reason?.detail?.slice(0, 26)]).toEqual(['failed', 'HTTP 400: No such account.']);
    expect(JSON.stringify(await delivery.journal()).length).toBeLessThan(3000);
  });

  test('a certificate that is not trusted stops the send before its claim', async () => {
    const server = await closing(createServer(loopbackCertificate()).listen(0, '127.0.0.1'));
    if (!server.listening) await once(server, 'listening');
    const url = `https://127.0.0.1:${(server.address() as any).port}`;
    const delivery = await Rehearsal.of({ settings: { type: 'http', url, ...QUICK } });
    expect(await delivery.run()).toMatchObject({
      state: 'blocked',
      reason: { detail: expect.stringMatching(/self.signed/) },
    });
    expect((await delivery.journal()).map(({ type }) => type)).not.toContain('claim');
  });

  test('a handshake that stalls leaves no connection open', async () => {
    const closes: Promise<unknown>[] = [];
    const server = createTcpServer((socket) => closes.push(once(socket.resume(), 'close')));
    await once(server.listen(0, '127.0.0.1'), 'listening');
    const url = `https://127.0.0.1:${(server.address() as any).port}`;
    const delivery = await Rehearsal.of({ settings: { type: 'http', url, timeout: '300ms' } });
    expect((await delivery.move()).view.state).toBe('waiting');
    expect(await Promise.all(closes)).toHaveLength(1);
    server.close();
  });

  test('a reply that never comes is unknown at the timeout', async () => {
    const server = await closing(serveHttp(() => new Promise(() => {})));
    const delivery = await Rehearsal.of({
      settings: { type: 'http', url: server.url, timeout: '300ms', retry: { attempts: 50 } },
    });
    expect(await delivery.run()).toMatchObject({
      state: 'outcome-unknown',
      reason: { detail: 'no answer within 300ms' },
    });
  });

  test('a changed body stops a repeat, and a changed token does not', async () => {
    const settings = () => ({
      headers: { Authorization: 'Bearer first-token' },
      contract: { dedupe: { window: '1h' } },
    });
    const states: string[] = [];
    for (const change of [
      { body: 'json' },
      { key: { quoted: true } },
      { headers: { Authorization: 'Bearer second-token' } },
    ]) {
      const { delivery } = await api([[500], CREATED], settings);
      await delivery.move();
      await delivery.reconfigure(change);
      states.push((await delivery.run()).state);
    }
    expect(states).toEqual(['outcome-unknown', 'outcome-unknown', 'delivered']);
  });
});
