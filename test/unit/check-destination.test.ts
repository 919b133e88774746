import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { stringify } from 'yaml';
import { ContractCheck } from '../../apps/cli/check/contract-check';
import { Rehearsal, Sandbox, samplePdf, sandboxDestinations } from '../../apps/testkit';
import { Trial } from '../../destinations/trial';
import { runCli } from '../support/processes';
import { documentApiRig } from '../support/stand-ins/document-api';
import { resendRig } from '../support/stand-ins/resend';
import { s3Rig } from '../support/stand-ins/s3';
import { QUICK, scratchDirectory, serveHttp, useClosing } from '../support/stand-ins/serving';
import { smtpRig } from '../support/stand-ins/smtp';

const closing = useClosing();
const scratch = scratchDirectory();
afterAll(scratch.remove);
const dedupe = { window: '24h' };

describe('the checks', () => {
  async function resultsOf(rig, changes: object = {}, repeatAfterMs?: number) {
    const { destination } = await Rehearsal.of({ ...rig, settings: { ...rig.settings, ...changes } });
    const trial = new Trial(destination, rig.params);
    const check = new ContractCheck(trial, [samplePdf(), samplePdf()], repeatAfterMs);
    await check.run();
    expect(rig.held?.().length ?? 0).toBeLessThanOrEqual(ContractCheck.mostDocuments(trial, repeatAfterMs));
    return Object.fromEntries(check.results.map(({ check, result }) => [check, result]));
  }
  const answering = async (answer) => ({
    settings: { type: 'http', url: (await closing(serveHttp(answer))).url, contract: { dedupe }, ...QUICK },
  });

  test('pass an honest API, say what they could not test, and take their documents back', async () => {
    const rig = await closing(documentApiRig());
    expect(await resultsOf(rig, { contract: rig.clauses }, 50)).toEqual({
      send: 'held',
      'look-up finds': 'held',
      'look-up misses': 'held',
      'proves absence': 'untested',
      repeat: 'held',
      'two at once': 'held',
      'changed payload': 'held',
      'repeat after 50ms': 'held',
      window: 'untested',
      withdrawal: 'held',
    });
    expect(rig.held()).toEqual([]);
  });

  test('pass Resend and a bucket', async () => {
    for (const rig of [await closing(resendRig()), await closing(s3Rig())])
      expect(new Set(Object.values(await resultsOf(rig)))).toEqual(new Set(['held', 'untested']));
  });

  test('catch an ignored key through the search, when replies give no reference', async () => {
    const rig = await closing(documentApiRig({ keys: false, ids: false }));
    expect((await resultsOf(rig, { contract: { dedupe, lookup: rig.clauses.lookup } })).repeat).toBe(
      'broken',
    );
  });

  test.each([
    ['no reference', () => [204]],
    ['one reference for everything', () => [200, { id: 'ok' }]],
    ['the key as the reference', ({ headers }) => [200, { id: headers['idempotency-key'] }]],
  ])('do not pass dedupe on replies with %s', async (_, answer) => {
    expect(await resultsOf(await answering(answer))).toMatchObject({
      repeat: 'unproved',
      'two at once': 'unproved',
    });
  });

  test('catch an API that checks its keys and then writes', async () => {
    const ids = new Map();
    let count = 0;
    const rig = await answering(async ({ headers }) => {
      const known = ids.get(headers['idempotency-key']);
      await new Promise((resolve) => setTimeout(resolve, 200));
      const id = known ?? `doc-${++count}`;
      ids.set(headers['idempotency-key'], id);
      return [200, { id }];
    });
    expect(await resultsOf(rig)).toMatchObject({ repeat: 'held', 'two at once': 'broken' });
  });

  test('catch a look-up that finds everything, and one that finds nothing', async () => {
    for (const [status, check] of [
      [200, 'look-up misses'],
      [404, 'look-up finds'],
    ] as const) {
      const rig = await answering(({ method }) => [method === 'GET' ? status : 201, {}]);
      const lookup = { url: `${rig.settings.url}/{effectKey}`, settle: '50ms' };
      expect((await resultsOf(rig, { contract: { lookup } }))[check]).toBe('broken');
    }
  });

  test('catch a bucket that ignores the condition', async () => {
    const rig = await closing(s3Rig('ignored'));
    expect((await resultsOf(rig)).send).toBe('broken');
    expect((await resultsOf(rig, { overwriteCheck: false }))['never overwrites']).toBe('broken');
  });

  test('stop at a send that is refused', async () => {
    const rig = await closing(resendRig());
    expect(await resultsOf(rig, rig.wrongCredentials)).toEqual({ send: 'broken', contract: 'untested' });
  });
});

describe('the command', () => {
  let sandbox: Sandbox;
  let relay: Awaited<ReturnType<typeof smtpRig>>;
  const check = (...args: string[]) =>
    runCli(['check-destination', ...args, '--config', join(scratch.path, 'z29c.yaml')]);

  beforeAll(async () => {
    sandbox = await closing(Sandbox.start({ directory: join(scratch.path, 'sandbox') }));
    relay = await closing(smtpRig());
    const { keyed, opaque } = sandboxDestinations(sandbox.url);
    const other = { ...opaque, headers: { Authorization: '${NOT_SET_HERE}' } };
    const destinations = { keyed, liar: { ...opaque, contract: { dedupe } }, mail: relay.settings, other };
    writeFileSync(join(scratch.path, 'z29c.yaml'), stringify({ destinations }));
  });

  test('sends nothing without --yes', async () => {
    const { code, stderr } = await check('keyed');
    expect([code, sandbox.requests]).toEqual([2, []]);
    expect(stderr).toMatch(/--yes: .* up to 6 real test documents/);
  });

  test('exits 1 for a destination that claims dedupe and ignores the key', async () => {
    const { code, stdout } = await check('liar', '--yes');
    expect(stdout).toMatch(/DID NOT HOLD +repeat +one key made separate documents: opaque-0001, opaque-0002/);
    expect(code).toBe(1);
  });

  test('exits 0 for one that keeps its contract', async () => {
    const { code, json } = await check('keyed', '--yes', '--json');
    expect([code, json.verdict]).toEqual([0, 'held']);
    expect(json.documents.map(({ withdrawn }) => withdrawn)).toEqual([true, true]);
  });

  test('asks for the params that a destination needs, and then mails one real PDF', async () => {
    expect(await check('mail', '--yes')).toMatchObject({
      code: 2,
      stderr: expect.stringMatching(/params.to: is required.*--params/s),
    });
    expect((await check('mail', '--yes', '--params', '{"to": "me@example.com"}')).code).toBe(0);
    expect(relay.held().map(({ bytes }) => bytes.toString('latin1', 0, 5))).toEqual(['%PDF-']);
  });
});
