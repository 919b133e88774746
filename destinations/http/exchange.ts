import type { IncomingHttpHeaders } from 'node:http';
import type { Socket } from 'node:net';
import { buildConnector, Client, EnvHttpProxyAgent } from 'undici';
import { proxiesFor } from '../../config/proxy';
import type { Call } from '../adapter';

/** Room for any receipt. The rest of a reply is not read. */
const MAX_REPLY_BYTES = 256 * 1024;

export interface HttpRequest {
  method: string;
  url: URL;
  headers: Record<string, string>;
  body?: Uint8Array;
}

export interface Reply {
  status: number;
  headers: IncomingHttpHeaders;
  /** As much of the body as arrived, up to a limit. */
  text: string;
  /** The body ended as it should, within the limit. */
  complete: boolean;
}

/** The connection closed before a byte of the request was written, even if that was after the claim. */
export class NothingSentError extends Error {
  override readonly name = 'NothingSentError';
}

/** Its types leave out that it returns the socket. */
const connect = buildConnector({ timeout: 0, allowH2: false }) as (
  ...args: Parameters<buildConnector.connector>
) => Socket;

/**
 * One request on a connection of its own: a kept-alive one may be closing as we write, which would
 * leave the outcome unknown. Nothing is repeated and no redirect is followed.
 */
export async function exchange(
  { method, url, headers, body }: HttpRequest,
  { signal, claim }: Call & { claim?: () => Promise<void> },
): Promise<Reply> {
  let connections = 0;
  /** Still connecting, it is not yet the client's to close. */
  let opening: Socket | undefined;
  const direct: buildConnector.connector = (options, done) => {
    opening = connect(options, done);
  };
  /** undici writes the request as soon as it has the socket, so it gets it only after the claim. */
  const clientOver = (open: buildConnector.connector): Client =>
    new Client(url.origin, {
      headersTimeout: 0,
      bodyTimeout: 0,
      connect(options, done) {
        if (connections++) return done(new Error('the connection closed'), null);
        open(options, (error, socket) => {
          if (error) return done(error, null);
          // Until undici has the socket, an error on it has no other listener.
          socket.on('error', () => {});
          Promise.resolve(claim?.())
            .then(() => {
              if (!socket.writable || signal.aborted)
                throw new NothingSentError('the connection closed before the request');
              done(null, socket);
            })
            .catch((refusal: Error) => {
              socket.destroy();
              done(refusal, null);
            });
        });
      },
    });
  const proxies = proxiesFor(url.hostname);
  // The agent hands its factory the way to connect: a tunnel, or ours for a host in NO_PROXY.
  const client = proxies
    ? new EnvHttpProxyAgent({
        ...proxies,
        connect: direct,
        factory: (_, options) => clientOver((options as { connect: buildConnector.connector }).connect),
      })
    : clientOver(direct);
  const abort = (): void => void client.destroy(signal.reason);
  signal.addEventListener('abort', abort);
  try {
    signal.throwIfAborted();
    const path = url.pathname + url.search;
    const reply = await client.request({
      origin: url.origin,
      method,
      path,
      headers,
      body,
      reset: true,
      idempotent: false,
    });
    return { status: reply.statusCode, headers: reply.headers, ...(await readBody(reply.body)) };
  } finally {
    signal.removeEventListener('abort', abort);
    opening?.destroy();
    await client.destroy();
  }
}

async function readBody(body: AsyncIterable<Buffer>): Promise<Pick<Reply, 'text' | 'complete'>> {
  const chunks: Buffer[] = [];
  let size = 0;
  let complete = true;
  try {
    for await (const chunk of body) {
      chunks.push(chunk);
      size += chunk.length;
      complete = size <= MAX_REPLY_BYTES;
      if (!complete) break;
    }
  } catch {
    // The status line was the answer; a cut in the body does not take it back.
    complete = false;
  }
  return { text: new TextDecoder().decode(Buffer.concat(chunks)), complete };
}
