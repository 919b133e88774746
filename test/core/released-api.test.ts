// A program that was written against a release's HTTP API keeps working.
import { useGateway } from '../support/gateway';
import { apiBreaks } from '../upgrade/openapi';
import { readFixture, releases } from '../upgrade/releases';

const { gateway } = useGateway();

/** What the changelog or the docs tell a program to expect. */
const ANNOUNCED = [
  // Only a token that the config gives the new role has it.
  /\/session 200\.roles\[\] may now be approver$/,
  /\.state may now be (bounced|duplicated|standby)$/,
  /\/batches.*\.(state may now be blocked|event may now be change)$/,
  /\.reasonCode may now be (store-restored|template-mismatch|no-browser|fallback-\w+)$/,
  / may now be (approve|dismiss)$/,
  // The evidence shows each record as it is stored.
  /\/evidence 200\..*\.reason\.code may now be any value$/,
  /\/evidence 200\.(approvals is gone|artifact\.v may now be 2)$/,
  /\/evidence 200\.steps.*\.(type may now be report|v may now be 2|report is gone|failure is (gone|now optional))$/,
];

describe.each(releases())('release %s', (version) => {
  test("has an OpenAPI document that today's only adds to, but for what was announced", async () => {
    const { json } = await gateway.call('GET /openapi.json');
    const breaks = apiBreaks(readFixture(version, 'openapi.json'), json);
    expect(breaks.filter((text) => !ANNOUNCED.some((change) => change.test(text)))).toEqual([]);
  });
});

test('the OpenAPI check finds what is gone, stricter or unforeseen, and lets the rest grow', () => {
  const [old, changed] = [readFixture('0.1.0', 'openapi.json'), readFixture('0.1.0', 'openapi.json')];
  const only = ({ paths, components }, path) => ({ components, paths: { [path]: paths[path] } });
  const request = changed.paths['/v1/deliveries'].post.requestBody.content['application/json'].schema;
  const status = changed.components.schemas.Status;
  request.properties.later = { type: 'string' };
  request.properties.deliveries.maxItems++;
  status.properties.later = { type: 'string' };
  expect(apiBreaks(old, changed)).toEqual([]);

  delete changed.paths['/v1/uploads'];
  delete request.properties.deadline;
  request.required.push('later');
  request.properties.deliveries.maxItems = 2;
  status.properties.state.enum.push('paused');
  status.required = status.required.filter((name) => name !== 'steps');
  expect(apiBreaks(only(old, '/v1/uploads'), changed)).toEqual(['PUT /v1/uploads is gone']);
  expect(apiBreaks(old, changed)).toEqual(
    expect.arrayContaining([
      'POST /v1/deliveries body.deadline is gone',
      'POST /v1/deliveries body.later is now required',
      'POST /v1/deliveries body.deliveries has a tighter maxItems',
      'GET /v1/operations/{key} 200.state may now be paused',
      'GET /v1/operations/{key} 200.steps is now optional',
    ]),
  );
});
