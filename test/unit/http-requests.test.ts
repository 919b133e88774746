import { createHash, createHmac, randomBytes } from 'node:crypto';
import { Webhook } from 'standardwebhooks';
import { formOf } from '../support/stand-ins/document-api';
import { CREATED, scriptedApi } from '../support/stand-ins/scripted-api';
import { type Seen, useClosing } from '../support/stand-ins/serving';

const api = scriptedApi(useClosing());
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
