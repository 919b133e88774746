// node --test headers.test.mjs
import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { startSandbox } from 'z29c/testing';

const { client, effects, stop } = await startSandbox({ destinations: { mail: 'sandbox-mail' } });
after(stop);

const statement = (key, headers) => ({
  subject: 'acme',
  key,
  document: { template: 'letter', data: { title: 'Your statement', body: 'Nothing is due this month.' } },
  deliveries: [{ destination: 'mail', params: { to: 'ana@example.com', headers } }],
});

test('a monthly statement says how to unsubscribe', async () => {
  const headers = {
    'List-Unsubscribe': '<https://example.com/leave/7>',
    'List-Unsubscribe-Post': 'List-Unsubscribe=One-Click',
    'X-Customer': 'C-7',
  };
  const { workflowId } = await client.submit(statement('statement-1', headers));
  const { state, steps } = await client.wait(workflowId);
  assert.equal(state, 'delivered');
  assert.deepEqual(effects(steps[0].effectKey)[0].mail.headers, headers);
});

test('a header cannot add a recipient', async () => {
  for (const headers of [
    { 'Resent-To': 'eve@example.com' },
    { 'X-SMTPAPI': '{"to": ["eve@example.com"]}' },
    { 'X-Customer': 'C-7\r\nBcc: eve@example.com' },
  ])
    await assert.rejects(client.submit(statement('statement-2', headers)), /params\.headers\./);
});
