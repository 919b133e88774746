// A program that was written against a release's HTTP API keeps working.
import { useGateway } from '../support/gateway';
import { apiBreaks } from '../upgrade/openapi';
import { readFixture, releases } from '../upgrade/releases';

const { gateway } = useGateway();

describe.each(releases())('release %s', (version) => {
  test("has an OpenAPI document that today's only adds to", async () => {
    const { json } = await gateway.call('GET /openapi.json');
    // Evidence shows a journal as it is stored, so it passes on a later release's reasons.
    const passedOn = /\/evidence 200\..*\.reason\.code may now be any value$/;
    // Only a token that the config gives the new role has it.
    const ownRole = /\/session 200\.roles\[\] may now be approver$/;
    const breaks = apiBreaks(readFixture(version, 'openapi.json'), json);
    expect(breaks.filter((text) => !passedOn.test(text) && !ownRole.test(text))).toEqual([]);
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
