import { renameSync } from 'node:fs';
import { join } from 'node:path';
import { Access } from '../../apps/gateway/access';
import { DAY, HOUR } from '../../protocol/duration';
import { isSignedOut, writeSignOut } from '../../store/sign-outs';
import { accessRules, createGatewayWorld, openGateway, type TestGateway, TOKENS } from '../support/gateway';
import type { World } from '../support/world';

let world: World;
let first: TestGateway;
let second: TestGateway;
beforeAll(async () => {
  world = await createGatewayWorld();
  [first, second] = [await openGateway(world), await openGateway(world)];
});
afterAll(async () => {
  await Promise.all([first.stop(), second.stop()]);
  await world.close();
});

const signIn = async () => (await first.call('PUT /v1/session')).headers['set-cookie'].split(';')[0];
const statusBy = async (cookie: string, gateway = second) =>
  (await gateway.call('GET /v1/session', { as: null, headers: { cookie } })).status;

async function signOut(cookie: string) {
  const headers = { cookie, 'z29c-caller': (await first.call('GET /v1/session')).json.id };
  return (await first.call('DELETE /v1/session', { as: null, headers })).status;
}

test('a sign-out ends one session, on every gateway and after a restart', async () => {
  const [ended, other] = [await signIn(), await signIn()];
  expect([await statusBy(ended), await signOut(ended)]).toEqual([200, 204]);
  await first.stop();
  first = await openGateway(world);
  for (const gateway of [first, second])
    expect([await statusBy(ended, gateway), await statusBy(other, gateway)]).toEqual([401, 200]);
  for (const respelt of [ended.replace('=', '=0'), `${ended}.more`, ended.replace(/\.[^.]*$/, '')])
    expect(await statusBy(respelt)).toBe(401);
});

test('two sign-ins of one millisecond are two sessions', () => {
  const rules = accessRules('acme') as any;
  const access = new Access(rules, () => rules);
  const expiresAt = Date.now() + HOUR;
  const ids = [1, 2].map(() => access.bySession(access.openSession(TOKENS.both, expiresAt))!.id);
  expect(ids[0]).not.toBe(ids[1]);
});

test('a sign-out clears those of sessions that ended over a day ago', async () => {
  const sessions = [2 * DAY, HOUR].map((age) => ({ id: 'earlier', expiresAt: Date.now() - age }));
  for (const session of sessions) await writeSignOut(world.store, session);
  await signOut(await signIn());
  expect(await Promise.all(sessions.map((each) => isSignedOut(world.store, each)))).toEqual([false, true]);
});

test('while the store is away only a token or a session that was in use works, and none is ended', async () => {
  const [ended, open, inUse] = [await signIn(), await signIn(), await signIn()];
  await statusBy(inUse);
  await signOut(ended);
  const store = join(world.directory, 'store');
  renameSync(store, `${store}-away`);
  try {
    expect([await statusBy(ended), await statusBy(open), await signOut(open)]).toEqual([503, 503, 503]);
    expect([await statusBy(ended, first), await statusBy(inUse)]).toEqual([503, 200]);
    expect((await second.call('GET /v1/session')).status).toBe(200);
  } finally {
    renameSync(`${store}-away`, store);
  }
  expect([await statusBy(ended), await statusBy(open)]).toEqual([401, 200]);
});
