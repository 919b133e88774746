import contentDisposition from 'content-disposition';
import { proxied, QUICK, type Said, type Seen, serveHttp } from './serving';

const TOKEN = 'Bearer partner-token';

export const formOf = ({ body, headers }: Seen) =>
  new Response(body, { headers: { 'content-type': headers['content-type']! } }).formData();

async function documentIn(request: Seen) {
  const { headers, body } = request;
  if (headers['content-disposition'])
    return {
      filename: contentDisposition.parse(headers['content-disposition']).parameters.filename,
      bytes: body,
    };
  if (headers['content-type'] === 'application/json') {
    const { filename, document, more } = JSON.parse(body.toString());
    const attachments = more?.map((file) => ({
      filename: file.filename,
      bytes: Buffer.from(file.content, 'base64'),
    }));
    return { filename, bytes: Buffer.from(document, 'base64'), ...(more?.length && { attachments }) };
  }
  const form = await formOf(request);
  const [document, ...attachments] = await Promise.all(
    ([form.get('file'), ...form.getAll('more')] as File[]).map(async (file) => ({
      filename: file.name,
      bytes: Buffer.from(await file.arrayBuffer()),
    })),
  );
  return { ...document, ...(attachments.length && { attachments }) };
}

/** A partner's API that takes all three bodies, and can be searched. `keys`: it drops a repeat. */
export async function documentApiRig({ keys = true, ids = true } = {}) {
  const documents = new Map<string, any>();
  const used = new Map<unknown, { id: string; body: Buffer }>();
  let count = 0;
  const receipt = (status: number, id: string): Said => [status, ids ? { id } : ''];
  const api = await serveHttp(async (request) => {
    const { method, url, headers, body } = request;
    if (headers.authorization !== TOKEN) return [401, `No such token: ${headers.authorization}`];
    if (method === 'GET') {
      const found = [...documents].filter(([, { key }]) => key === url.searchParams.get('key'));
      return [200, { data: found.map(([id, { key }]) => ({ id, external: { key } })) }];
    }
    if (method === 'DELETE') return [documents.delete(url.pathname.split('/').at(-1)!) ? 204 : 404];
    const document = await documentIn(request);
    const key = headers['idempotency-key'];
    const known = keys && used.get(key);
    if (known)
      return known.body.equals(body)
        ? receipt(200, known.id)
        : [422, 'This key was used for another request'];
    const id = `doc-${++count}`;
    used.set(key, { id, body });
    documents.set(id, { ...document, key });
    return receipt(201, id);
  });
  const { proxy, goDown } = await proxied(api.port);
  const base = `http://127.0.0.1:${proxy.port}`;
  return {
    requests: api.requests,
    goDown,
    clauses: {
      dedupe: { window: '24h' },
      lookup: {
        url: `${base}/documents?key={effectKey}`,
        list: 'data',
        match: 'external.key',
        settle: '0s',
        provesAbsence: true,
      },
      withdraw: { url: `${base}/documents/{reference}` },
    },
    settings: { type: 'http', url: `${base}/documents`, headers: { Authorization: TOKEN }, ...QUICK } as any,
    wrongCredentials: { headers: { Authorization: 'Bearer revoked-token' } },
    held: () => [...documents.values()],
    loseReply: () => proxy.loseReply(({ text }) => text.startsWith('HTTP/1.1 201')),
    forgetKeys: () => used.clear(),
    close: () => Promise.all([proxy.close(), api.close()]),
  };
}
