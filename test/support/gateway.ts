import { randomUUID } from 'node:crypto';
import pino from 'pino';
import { type GatewayOptions, startGateway } from '../../apps/gateway/start-gateway';
import { loadConfig } from '../../config/config';
import { createWorld, LETTER, type World } from './world';

/** `both` is a sender and a reviewer of the world's subject; `boss` sends and approves; `stranger` is of another subject. */
export const TOKENS = Object.fromEntries(
  ['both', 'sender', 'reviewer', 'approver', 'boss', 'stranger'].map((name) => [
    name,
    `${name}-${randomUUID()}`,
  ]),
);

export function accessRules(subject: string) {
  return [
    { token: TOKENS.both, subject, name: 'Ana', roles: ['sender', 'reviewer'] },
    { token: TOKENS.sender, subject, name: 'billing', roles: ['sender'] },
    { token: TOKENS.reviewer, subject, name: 'Ben', roles: ['reviewer'] },
    {
      token: TOKENS.stranger,
      subject: `other-${subject}`,
      name: 'Cy',
      roles: ['sender', 'reviewer', 'approver'],
    },
    { token: TOKENS.approver, subject, name: 'Dee', roles: ['approver'] },
    { token: TOKENS.boss, subject, name: 'Eli', roles: ['sender', 'approver'] },
  ];
}

/** A gateway in this process, with a way to call it. */
export async function openGateway(world: World, options: Partial<GatewayOptions> = {}) {
  const logs: string[] = [];
  const log = pino({ level: 'debug' }, { write: (line) => void logs.push(line) });
  const config = loadConfig(world.configFile);
  const gateway = await startGateway({
    config,
    log,
    port: 0,
    env: world.env,
    callTimeoutMs: 30_000,
    ...options,
  });

  /** `route` is a method and a path. A body that is not text or bytes is sent as JSON. */
  async function call(route: string, { as = 'both', key, body, headers }: any = {}) {
    const [method, path] = route.split(' ');
    const response = await fetch(gateway.url + path, {
      method,
      headers: {
        ...(as && { authorization: `Bearer ${TOKENS[as] ?? as}` }),
        ...(key && { 'idempotency-key': key }),
        ...(body !== undefined && !(body instanceof FormData) && { 'content-type': 'application/json' }),
        ...headers,
      },
      body:
        typeof body === 'string' || ArrayBuffer.isView(body) || body instanceof FormData
          ? (body as any)
          : JSON.stringify(body),
    });
    const bytes = Buffer.from(await response.arrayBuffer());
    const json = response.headers.get('content-type')?.includes('json')
      ? JSON.parse(bytes.toString())
      : undefined;
    return { status: response.status, headers: Object.fromEntries(response.headers), bytes, json };
  }
  return { ...gateway, logs, call };
}
export type TestGateway = Awaited<ReturnType<typeof openGateway>>;

export const letterTo = (destination: string, fault?: string, more: object = {}) => ({
  document: { template: 'letter', data: LETTER },
  deliveries: [{ destination, ...(fault && { params: { fault } }) }],
  ...more,
});

export async function createGatewayWorld(configure: Parameters<typeof createWorld>[0] = () => {}) {
  const world = await createWorld(configure);
  world.configure((config) => {
    config.access ??= accessRules(world.subject);
  });
  return world;
}

/** One world, worker and gateway for a file's tests. Use them inside tests only. */
export function useGateway(configure?: Parameters<typeof createWorld>[0]) {
  const [world, gateway] = [{} as World, {} as TestGateway];
  beforeAll(async () => {
    Object.assign(world, await createGatewayWorld(configure));
    await world.startWorker();
    const dev = { sandbox: world.sandbox, temporalUi: process.env.TEST_TEMPORAL_UI };
    Object.assign(gateway, await openGateway(world, { dev }));
  });
  afterAll(async () => {
    await gateway.stop?.();
    await world.close?.();
  });
  return { world, gateway };
}
