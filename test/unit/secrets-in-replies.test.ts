import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Rehearsal, samplePdf } from '../../apps/testkit';
import { Trial } from '../../destinations/trial';
import { resendRig } from '../support/stand-ins/resend';
import { s3Rig } from '../support/stand-ins/s3';
import { CREATED, scriptedApi } from '../support/stand-ins/scripted-api';
import { scratchDirectory, useClosing } from '../support/stand-ins/serving';
import { SMTP_PASSWORD, smtpRig } from '../support/stand-ins/smtp';

const closing = useClosing();
const api = scriptedApi(closing);
const scratch = scratchDirectory();
afterAll(scratch.remove);

const SECRET = 'hush/a+b=c&"d" e%41';
const withSecret = (url: string) => ({
  headers: { Authorization: `Bearer ${SECRET}` },
  contract: { withdraw: { url: `${url}/documents/{reference}` } },
});
const inJson = (text: string) => JSON.stringify(text).slice(1, -1).replaceAll('/', '\\/');
const signs = (spell: (code: number) => string) => SECRET.replace(/\W/g, (sign) => spell(sign.charCodeAt(0)));

test.each([
  ['JSON with escaped slashes', inJson(SECRET)],
  ['JSON within JSON', inJson(inJson(SECRET))],
  ['JSON with numbered escapes', signs((code) => `\\u00${code.toString(16).toUpperCase()}`)],
  ['a URL in lower case', encodeURIComponent(SECRET).toLowerCase()],
  ['a URL within a URL', encodeURIComponent(encodeURIComponent(SECRET))],
  ['a form', String(new URLSearchParams({ a: SECRET })).slice(2)],
  ['HTML', SECRET.replace('&', '&amp;').replaceAll('"', '&quot;').replace('/', '&#x2F;')],
  ['HTML with numbers', signs((code) => `&#${code};`)],
  ['base64', Buffer.from(SECRET).toString('base64').replace(/=+$/, '')],
])(
  'a secret that is spelled as in %s is blanked out, and the rest is left as it came',
  async (_, spelled) => {
    const { trial, request } = await api([[401, `Bad \\/ %20 ${spelled}, ${spelled}!`]], withSecret);
    expect(await trial.send(request)).toMatchObject({ message: 'HTTP 401: Bad \\/ %20 [secret], [secret]!' });
  },
);

test('a megabyte of escapes and near misses is redacted', async () => {
  const { delivery } = await api([CREATED], withSecret);
  const noise = ['\\', '%25', '&#', 'hush/a', '%c3'].map((part) => part.repeat(60_000)).join(' ');
  expect(delivery.destination.redact(`${noise} ${inJson(SECRET)}`) === `${noise} [secret]`).toBe(true);
});

describe('a reference', () => {
  test('loses a secret, and then nothing is withdrawn by it', async () => {
    const { trial, request, requests } = await api([[201, { id: `doc-${SECRET}` }], [204]], withSecret);
    expect(await trial.send(request)).toEqual({ status: 'accepted', reference: 'doc-[secret]' });
    expect(await trial.withdraw(request, 'doc-[secret]')).toMatchObject({ kind: 'invalid' });
    expect(requests).toHaveLength(1);
  });

  test("of Resend's loses the API key", async () => {
    const rig = await closing(resendRig());
    rig.script.push([200, { id: rig.settings.apiKey }]);
    expect((await (await Rehearsal.of(rig)).run()).receipt?.reference).toBe('[secret]');
  });

  test.each([
    ['a1\nstate: failed', undefined],
    ['a1\u001b[2K', undefined],
    ['a1\u2028b', undefined],
    ['a1\u202eb', undefined],
    ['a1\r\n', 'a1'],
  ])('of %j is kept as %s', async (id, reference) => {
    const { trial, request } = await api([[201, { id }]]);
    expect(await trial.send(request)).toEqual({ status: 'accepted', reference });
  });

  test('that Z29C makes itself stays whole when the bucket comes from the environment', async () => {
    const rig = await closing(s3Rig());
    process.env.TESTED_BUCKET = 'documents';
    const delivery = await Rehearsal.of({
      settings: { ...rig.settings, bucket: '${TESTED_BUCKET}' },
      filename: 'a.pdf',
    });
    expect((await delivery.run()).receipt?.reference).toBe('s3://documents/2026/a.pdf');
  });
});

test("a module's receipt and finding lose a secret wherever they hold it", async () => {
  const module = join(scratch.path, 'echo.js');
  writeFileSync(
    module,
    `const proof = ({ token, pinKey }) => ({ reference: token, details: { [token]: [token, Number(pinKey), 7] } });
    exports.send = (_, { options }) => proof(options);
    exports.lookup = (_, { options }) => ({ status: 'found', ...proof(options) });
    exports.withdraw = () => ({});`,
  );
  const settings = { type: 'module', module, options: { token: SECRET, pinKey: '73829104' } };
  const trial = new Trial((await Rehearsal.of({ settings })).destination);
  const request = trial.request(samplePdf());
  const proof = { reference: '[secret]', details: { '[secret]': ['[secret]', '[secret]', 7] } };
  expect([await trial.send(request), await trial.lookup(request)]).toMatchObject([proof, proof]);
  expect(await trial.withdraw(request, '[secret]')).toMatchObject({ kind: 'invalid' });
});

test("a relay's reply is not cut in the middle of a secret", async () => {
  const onData = (stream, _, done) =>
    stream.resume().on('end', () => done(null, `${'x'.repeat(100)} ${SMTP_PASSWORD}`));
  const { receipt } = await (await Rehearsal.of(await closing(smtpRig({ onData })))).run();
  expect(receipt?.details?.reply).toMatch(/x \[secret\]$/);
});

describe('a recorded step with a param that differs from a field of the config only by case', () => {
  const settings = (url: string) => ({
    url: `${url}/documents?account=ours`,
    contract: {
      lookup: { url: `${url}/documents/{effectKey}` },
      withdraw: { url: `${url}/documents/{reference}` },
    },
  });
  const params = { Account: 'theirs' };

  test('is not sent', async () => {
    const { delivery, requests } = await api([CREATED], settings, { params });
    expect([(await delivery.run()).state, requests]).toEqual(['failed', []]);
  });

  test('can still be found and withdrawn, if it went out before', async () => {
    const { trial, request } = await api([[200, { id: 'a1' }]], settings, { params });
    expect((await trial.lookup(request)).status).toBe('found');
    expect((await trial.withdraw(request, 'a1')).status).toBe('accepted');
  });

  test('is never reported as failed while it is in doubt', async () => {
    const contract = { dedupe: { window: '24h' } };
    const { delivery, requests } = await api([[500], CREATED], (url) => ({ ...settings(url), contract }), {
      params,
    });
    // The first attempt is made as it was before there was such a rule.
    const { adapter } = delivery.destination;
    const { send } = adapter;
    jest
      .spyOn(adapter, 'send')
      .mockImplementationOnce((sending, call) => send({ ...sending, params: {} }, call));
    expect([(await delivery.run()).state, requests.length]).toEqual(['outcome-unknown', 1]);
  });
});
