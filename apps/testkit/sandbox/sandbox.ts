import { once } from 'node:events';
import { createServer, type IncomingMessage, type Server, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { buffer } from 'node:stream/consumers';
import { DAY } from '../../../protocol/duration';
import { json, type SandboxRequest, serve } from './destinations';
import { DESTINATIONS, type DestinationName, type Effect, Effects } from './effects';
import { type Answer, FAULT_ADVICE, type Fault, scriptedFault } from './faults';
import { SANDBOX_MAIL, takeMail } from './mail';

export interface SandboxOptions {
  /** Where the effects are kept. */
  directory: string;
  /** By default, any that is free. */
  port?: number;
  /** How long `keyed` remembers a key. A day by default. */
  keyWindowMs?: number;
  /** What the config calls its mail provider. `sandbox-mail` by default. */
  mailName?: string;
  /** Asked once each document has been taken. If it says so, the reply is lost. */
  losesReply?(): boolean;
}

export type SeenRequest = Omit<SandboxRequest, 'body'> & {
  /** The fault that was played, once it has been. */
  fault?: Fault;
  committed: boolean;
};

const ROUTE = new RegExp(`^/(${DESTINATIONS.join('|')})/documents(?:/([^/]+))?$`);

/**
 * Three HTTP destinations on loopback: `keyed` drops repeats, `lookup` can be asked what it holds, and
 * `opaque` can do neither. A request's `fault` query parameter, or `onRequest`, makes things go wrong.
 * A script of faults starts again under each key, unless the requests share a `series` parameter.
 */
export class Sandbox {
  readonly requests: SeenRequest[] = [];
  port: number;
  /** Where the events of its mails go. */
  gatewayUrl?: string;
  private readonly held: Effects;
  private readonly counts = new Map<string, number>();
  private readonly rules = new Set<(request: SandboxRequest) => Fault | undefined>();
  private readonly server: Server = createServer((request, response) => {
    this.handle(request, response).catch(() => response.destroy());
  });

  private constructor(private readonly options: SandboxOptions) {
    this.held = new Effects(options.directory);
    this.port = options.port ?? 0;
  }

  static async start(options: SandboxOptions): Promise<Sandbox> {
    const sandbox = new Sandbox(options);
    await sandbox.listen();
    return sandbox;
  }

  get url(): string {
    return `http://127.0.0.1:${this.port}`;
  }

  /** What the destinations really hold; with a key, only what arrived under it. */
  effects(key?: string): Effect[] {
    return this.held.all.filter((effect) => key === undefined || effect.key === key);
  }

  /** The bytes that arrived. A withdrawal has none. */
  readDocument(effect: Effect): Buffer | undefined {
    return this.held.readDocument(effect);
  }

  /** The first rule that returns a fault decides a request. Returns how to remove the rule. */
  onRequest(rule: (request: SandboxRequest) => Fault | undefined): () => void {
    this.rules.add(rule);
    return () => this.rules.delete(rule);
  }

  /** Also ends an outage that `close` began, on the same port. */
  async listen(): Promise<void> {
    await once(this.server.listen(this.port, '127.0.0.1'), 'listening');
    this.port = (this.server.address() as AddressInfo).port;
  }

  async close(): Promise<void> {
    const closed = new Promise((resolve) => this.server.close(resolve));
    this.server.closeAllConnections();
    await closed;
  }

  private async handle(incoming: IncomingMessage, response: ServerResponse): Promise<void> {
    const { method = '', headers } = incoming;
    const send = (answer: Answer): void => {
      if (method === 'POST' && answer.status < 300 && this.options.losesReply?.()) response.destroy();
      else response.writeHead(answer.status, answer.headers).end(answer.body);
    };
    const url = new URL(incoming.url ?? '', this.url);
    if (method === 'GET' && url.pathname === '/effects')
      return send(json(200, this.effects(url.searchParams.get('key') ?? undefined)));
    // Its search finds nothing, as a provider's does at first, so that it is a report which settles a lost reply.
    if (url.pathname === '/messages/outbound') return send(json(200, { TotalCount: 0, Messages: [] }));
    if (url.pathname === '/bounces') return send(json(200, { TotalCount: 0, Bounces: [] }));
    if (method === 'POST' && url.pathname === '/email') {
      const eventsUrl =
        this.gatewayUrl && `${this.gatewayUrl}/v1/events/${this.options.mailName ?? SANDBOX_MAIL}`;
      const answer = takeMail(await buffer(incoming), this.held, eventsUrl);
      return answer ? send(answer) : void response.destroy();
    }
    const [, destination, name] = ROUTE.exec(url.pathname) ?? [];
    if (!destination)
      return send(
        json(404, { error: 'see /effects, or /keyed/documents, /lookup/documents and /opaque/documents' }),
      );

    const body = await buffer(incoming);
    const key =
      (method === 'GET' ? name : String(headers['idempotency-key'] ?? '').replace(/^"(.*)"$/, '$1')) ?? '';
    const nth = this.count(destination, method, key);
    const about = {
      destination: destination as DestinationName,
      method,
      url,
      name,
      key,
      nth,
      headers,
      at: Date.now(),
    };
    const seen: SeenRequest = { ...about, committed: false };
    this.requests.push(seen);
    const request = { ...about, body };

    const fault = this.faultFor(request);
    if (!fault) return send(json(400, { error: `unknown fault; ${FAULT_ADVICE}` }));
    await fault.before?.();
    const before = this.held.all.length;
    const answer =
      fault.commit === false
        ? json(503, { error: 'not now' })
        : serve(request, this.held, this.options.keyWindowMs ?? DAY);
    seen.committed = this.held.all.length > before;
    await fault.after?.();
    if (Object.keys(fault).length) seen.fault = fault;
    if (fault.reply === 'lose') response.destroy();
    else send(fault.reply ?? answer);
  }

  private count(...name: string[]): number {
    const counter = name.join(' ');
    const nth = (this.counts.get(counter) ?? 0) + 1;
    this.counts.set(counter, nth);
    return nth;
  }

  private faultFor(request: SandboxRequest): Fault | undefined {
    for (const rule of this.rules) {
      const fault = rule(request);
      if (fault) return fault;
    }
    const { searchParams } = request.url;
    // "Send again" comes under a new key, and only a `series` tells it from another delivery.
    const series = searchParams.get('series');
    const nth = series ? this.count('series', request.destination, series) : request.nth;
    return scriptedFault(searchParams.get('fault') ?? 'ok', nth);
  }
}
