import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { createServer, type IncomingHttpHeaders } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { CuttingProxy } from '../../../apps/testkit/cutting-proxy';
import { freePort } from '../ports';

export const QUICK = { retry: { attempts: 3, initial: '20ms', max: '200ms' } };

export interface Seen {
  method: string;
  url: URL;
  headers: IncomingHttpHeaders;
  body: Buffer;
}
/** An object as the body is sent as JSON. */
export type Said = [status: number, body?: unknown, headers?: Record<string, string>];

/** An HTTP server on loopback that keeps every request. */
export async function serveHttp(answer: (request: Seen) => Said | Promise<Said>) {
  const requests: Seen[] = [];
  const server = createServer(async (incoming, response) => {
    const body = await buffer(incoming).catch(() => undefined);
    if (!body) return;
    const { method = '', headers } = incoming;
    const request = { method, url: new URL(incoming.url!, 'http://127.0.0.1'), headers, body };
    requests.push(request);
    const [status, said = '', more] = await answer(request);
    response
      .writeHead(status, more)
      .end(typeof said === 'string' || Buffer.isBuffer(said) ? said : JSON.stringify(said));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const { port } = server.address() as any;
  const close = () => {
    server.close();
    server.closeAllConnections();
  };
  return { server, port, url: `http://127.0.0.1:${port}`, requests, close };
}

/** A cutting proxy before `port`, and an outage in the form that rigs give it. */
export async function proxied(port: number) {
  const proxy = await CuttingProxy.start(port, await freePort());
  const goDown = async () => {
    await proxy.close();
    return () => proxy.listen();
  };
  return { proxy, goDown };
}

export function scratchDirectory() {
  const path = mkdtempSync(join(tmpdir(), 'z29c-destination-'));
  return { path, remove: () => rmSync(path, { recursive: true, force: true }) };
}

/** Returns how to have something closed when the file's tests have ended. */
export function useClosing() {
  const open: { close(): unknown }[] = [];
  afterAll(() => Promise.all(open.map((thing) => thing.close())));
  return async <Thing extends { close(): unknown }>(starting: Thing | Promise<Thing>) => {
    open.push(await starting);
    return starting;
  };
}
