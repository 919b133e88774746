import { execFileSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Rehearsal } from '../../apps/testkit';
import { ROOT } from '../support/processes';
import { ledgerRig } from '../support/stand-ins/ledger';
import { QUICK, scratchDirectory, useClosing } from '../support/stand-ins/serving';
import { eventually } from '../support/waiting';

const closing = useClosing();
const scratch = scratchDirectory();
afterAll(scratch.remove);
let modules = 0;

function moduleOf(source: string, settings: object = {}) {
  const module = `./module-${modules++}.js`;
  writeFileSync(join(scratch.path, module), source);
  return Rehearsal.of({
    settings: { type: 'module', module, ...QUICK, ...settings },
    directory: scratch.path,
  });
}
const node = (script: string) =>
  execFileSync(process.execPath, ['-e', script], { cwd: ROOT, encoding: 'utf8' }).trim();

test.each([
  ['return { reference: 7 }', 'delivered'],
  ['return {}', 'delivered'],
  ['return { status: "no-effect", kind: "refused", message: "No" }', 'failed'],
  ['throw new Error("ECONNREFUSED")', 'outcome-unknown'],
  ['throw undefined', 'outcome-unknown'],
  ['return', 'outcome-unknown'],
  ['return false', 'outcome-unknown'],
  ['return { ok: false }', 'outcome-unknown'],
  ['return new Response("", { status: 500 })', 'outcome-unknown'],
  ['return new Error("No")', 'outcome-unknown'],
  ['return new Promise(() => {})', 'outcome-unknown'],
])('a send of `%s` is called once and ends %s', async (body, state) => {
  const delivery = await moduleOf(`exports.send = () => { ${body} };`, { timeout: '200ms' });
  expect(await delivery.run()).toMatchObject({ state, attempts: 1 });
});

test('a receipt that comes after the timeout still counts', async () => {
  const delivery = await moduleOf(
    `exports.send = () => new Promise((resolve) => { globalThis.answer = resolve; });`,
    { timeout: '200ms' },
  );
  expect((await delivery.run()).state).toBe('outcome-unknown');
  (globalThis as any).answer({ reference: 'late' });
  expect((await eventually(async () => (await delivery.move()).view.receipt)).reference).toBe('late');
});

test('a failure to connect is tried again, and one to disconnect does not cost the receipt', async () => {
  const delivery = await moduleOf(`let tries = 0;
    exports.connect = () => { if (++tries < 2) throw new Error('Not yet'); return 'session-' + tries; };
    exports.send = (_, { session }) => ({ reference: session });
    exports.disconnect = () => { throw new Error('Gone'); };`);
  expect(await delivery.run()).toMatchObject({ state: 'delivered', receipt: { reference: 'session-2' } });
});

test('a look-up is used only once the contract states it', async () => {
  const source = `exports.send = () => { throw new Error('Cut'); };
    exports.lookup = () => ({ status: 'found', reference: 'r' });`;
  expect((await (await moduleOf(source)).run()).state).toBe('outcome-unknown');
  expect((await (await moduleOf(source, { contract: { lookup: {} } })).run()).receipt?.via).toBe('lookup');
});

test('credentials among its options are blanked out of its errors, at any depth', async () => {
  const options = { apiKey: 'first-secret', login: { user: 'someone', password: 'second-secret' } };
  const delivery = await moduleOf(
    'exports.send = (_, { options }) => { throw new Error(JSON.stringify(options)); };',
    { options },
  );
  expect((await delivery.run()).reason?.detail).toBe(
    '{"apiKey":"[secret]","login":{"user":"someone","password":"[secret]"}}',
  );
});

test('a password deep in its options may change while a send is in doubt, and a user may not', async () => {
  const states: string[] = [];
  for (const login of [
    { user: 'a', password: 'new' },
    { user: 'b', password: 'old' },
  ]) {
    const delivery = await moduleOf('let calls = 0; exports.send = () => (calls++ ? {} : undefined);', {
      options: { login: { user: 'a', password: 'old' } },
      contract: { dedupe: { window: '1h' } },
    });
    await delivery.move();
    await delivery.reconfigure({ options: { login } });
    states.push((await delivery.run()).state);
  }
  expect(states).toEqual(['delivered', 'outcome-unknown']);
});

test.each([
  ['exports.sned = () => {};', {}, 'module.send: must be a function'],
  ['module.exports = () => {};', {}, 'must export the result of defineDestination'],
  ['throw new Error("Broken at load");', {}, 'could not be loaded: Broken at load'],
  ['exports.send = () => {}; exports.params = { to: "text" };', {}, 'module.params: must be a zod schema'],
  [
    'exports.send = () => {};',
    { contract: { lookup: {} } },
    'contract.lookup: is more than this destination can do',
  ],
])('`%s` is refused at start', async (source, settings, message) => {
  await expect(moduleOf(source, settings)).rejects.toThrow(message);
});

test("the example's own schemas check its options and params", async () => {
  const rig = await closing(ledgerRig());
  await expect(Rehearsal.of({ ...rig, params: {} })).rejects.toThrow('params.account: is required');
  await expect(Rehearsal.of({ ...rig, settings: { ...rig.settings, options: {} } })).rejects.toThrow(
    'options.url: is required',
  );
  expect((await (await Rehearsal.of({ ...rig, params: { account: '1' } })).run()).state).toBe('failed');
});

test('the example is under 40 lines', () => {
  expect(
    readFileSync(join(ROOT, 'examples', 'ledger-destination.js'), 'utf8').split('\n').length,
  ).toBeLessThan(40);
});

test('an ES module works under Node itself', () => {
  const module = join(scratch.path, 'modern.mjs');
  writeFileSync(module, 'export default { send: () => ({ reference: "esm" }) };');
  const script = `require('z29c/testing').Rehearsal.of({ settings: { type: 'module', module: ${JSON.stringify(module)} } })
    .then((delivery) => delivery.run()).then(({ receipt }) => console.log(receipt.reference))`;
  expect(node(script)).toBe('esm');
});

test('z29c/destination can be imported by name, and loads no library but zod', () => {
  const script = `import('z29c/destination').then(({ defineDestination, z, refused }) => {
    const libraries = Object.keys(require.cache).flatMap((path) => path.match(/node_modules\\/([^/]+)/)?.[1] ?? []);
    console.log(typeof defineDestination, typeof z.object, typeof refused, ...new Set(libraries));
  })`;
  expect(node(script)).toBe('function function function zod');
});
