// A send in doubt may be repeated by a later release, under the same key. It must be the same request.
import { Config } from '../../config/config';
import { openDestination } from '../../destinations/destinations';
import { DESTINATION_TYPES } from '../../destinations/types';
import { readFixture, releases } from '../upgrade/releases';
import { captureWire } from '../upgrade/wire';
import { WIRE_CASES } from '../upgrade/wire-cases';

process.env.AWS_EC2_METADATA_DISABLED = 'true';

/** Where an SFTP upload waits is no part of its effect, which is the final name and the bytes. */
const inAnyStaging = (captured) =>
  JSON.parse(JSON.stringify(captured).replace('"rename":"/.in.z29c/', '"rename":"/in/'));

describe.each(releases())('as in release %s', (version) => {
  const cases = readFixture(version, 'wire.json');

  test.each(cases)('the requests, endpoint and fingerprint of: $name', async (asked: any) => {
    const today = await captureWire({ Config, openDestination }, asked);
    // A module may be told more than before.
    if (asked.settings.type === 'module') expect(today).toMatchObject(asked.captured);
    else expect(inAnyStaging(today)).toEqual(inAnyStaging(asked.captured));
  });

  test('a request that differs in the order of two fields is told apart', async () => {
    const { settings, params, captured } = cases.find(({ settings }) => settings.body?.type === 'json');
    const fields = Object.fromEntries(Object.entries(settings.body.fields).reverse());
    const changed = { settings: { ...settings, body: { type: 'json', fields } }, params };
    const today: any = await captureWire({ Config, openDestination }, changed);
    expect(today.send[0].body).not.toEqual(captured.send[0].body);
    expect(today.fingerprint).not.toBe(captured.fingerprint);
  });
});

test("the recorder's case of a folder is the same in any directory", async () => {
  const capture = () => captureWire({ Config, openDestination }, WIRE_CASES.folder);
  expect(await capture()).toEqual(await capture());
});

test('the recorder has a case for every type of destination', () => {
  const types = new Set(Object.values(WIRE_CASES).map(({ settings }) => settings.type));
  expect([...types].sort()).toEqual(Object.keys(DESTINATION_TYPES).sort());
});
