import { once } from 'node:events';
import { type AddressInfo, connect, createServer, type Socket } from 'node:net';

/** Enough of a connection's past to recognise a request by its first line. */
const REMEMBERED_BYTES = 1024 * 1024;

/** Bytes on their way through, as Latin-1 text. */
export interface Passage {
  from: 'client' | 'server';
  text: string;
  /** What the client has sent since the server last spoke, these bytes included. */
  request: string;
}

/** `before` loses the bytes; `after` passes them on first. */
export type Cut = 'before' | 'after';
type Rule = (passage: Passage) => Cut | undefined | Promise<Cut | undefined>;

/** A TCP proxy between two loopback ports, which cuts a connection at a chosen point. */
export class CuttingProxy {
  private readonly rules = new Set<Rule>();
  private readonly sockets = new Set<Socket>();
  private readonly server = createServer({ allowHalfOpen: true, noDelay: true }, (client) =>
    this.relay(client),
  );

  private constructor(
    private readonly targetPort: number,
    public port: number,
  ) {}

  /** By default on any port that is free. */
  static async start(targetPort: number, port = 0): Promise<CuttingProxy> {
    const proxy = new CuttingProxy(targetPort, port);
    await proxy.listen();
    return proxy;
  }

  /** The rule sees all traffic, and may hold it up, until it has cut once. Returns how to ask whether it has. */
  cutOnce(rule: Rule): () => boolean {
    this.rules.add(rule);
    return () => !this.rules.has(rule);
  }

  /** Loses the first reply for which `committed` holds: the server has acted, and the client will never know. */
  loseReply(committed: (passage: Passage) => boolean): () => boolean {
    return this.cutOnce((passage) =>
      passage.from === 'server' && committed(passage) ? 'before' : undefined,
    );
  }

  /** Also ends an outage that `close` began, on the same port. */
  async listen(): Promise<void> {
    await once(this.server.listen(this.port, '127.0.0.1'), 'listening');
    this.port = (this.server.address() as AddressInfo).port;
  }

  async close(): Promise<void> {
    const closed = new Promise((resolve) => this.server.close(resolve));
    for (const socket of this.sockets) socket.destroy();
    await closed;
  }

  private relay(client: Socket): void {
    const server = connect({ host: '127.0.0.1', port: this.targetPort, allowHalfOpen: true, noDelay: true });
    const cut = (): void => {
      client.destroy();
      server.destroy();
    };
    let request = '';
    let answered = false;
    const pump = async (from: Passage['from'], source: Socket, sink: Socket): Promise<void> => {
      for await (const chunk of source.iterator({ destroyOnReturn: false }) as AsyncIterable<Buffer>) {
        const text = chunk.toString('latin1');
        if (from === 'client') request = ((answered ? '' : request) + text).slice(-REMEMBERED_BYTES);
        answered = from === 'server';
        const verdict = await this.verdict({ from, text, request });
        if (verdict !== 'before') await new Promise((written) => sink.write(chunk, written));
        if (verdict) return cut();
      }
      sink.end();
    };
    for (const socket of [client, server]) {
      this.sockets.add(socket.on('error', cut).on('close', () => this.sockets.delete(socket)));
    }
    pump('client', client, server).catch(cut);
    pump('server', server, client).catch(cut);
  }

  private async verdict(passage: Passage): Promise<Cut | undefined> {
    for (const rule of this.rules) {
      const cut = await rule(passage);
      if (cut && this.rules.delete(rule)) return cut;
    }
    return undefined;
  }
}
