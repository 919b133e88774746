import { ROOT } from '../processes';
import { formOf } from './document-api';
import { proxied, QUICK, serveHttp } from './serving';

/** The API that examples/ledger-destination.js is written for. */
export async function ledgerRig() {
  const documents: { filename: string; bytes: Buffer }[] = [];
  const api = await serveHttp(async (request) => {
    // No kept-alive connection, so that an outage always meets the first call.
    const close = { connection: 'close' };
    if (request.url.pathname === '/upload-links')
      return request.headers.authorization === 'Bearer ledger-token'
        ? [200, { link: `${url}/upload` }, close]
        : [401, '', close];
    const form = await formOf(request);
    if (form.get('account') !== '4000') return [422, 'No such account', close];
    const file = form.get('file') as File;
    const count = documents.push({ filename: file.name, bytes: Buffer.from(await file.arrayBuffer()) });
    return [201, { id: `entry-${count}` }, close];
  });
  const { proxy, goDown } = await proxied(api.port);
  const url = `http://127.0.0.1:${proxy.port}`;
  return {
    goDown,
    directory: ROOT,
    settings: {
      type: 'module',
      module: './examples/ledger-destination.js',
      options: { url, token: 'ledger-token' },
      ...QUICK,
    },
    params: { account: '4000' },
    wrongCredentials: { options: { url, token: 'revoked-token' } },
    held: () => documents,
    loseReply: () => proxy.loseReply(({ text }) => text.startsWith('HTTP/1.1 201')),
    close: () => Promise.all([proxy.close(), api.close()]),
  };
}
