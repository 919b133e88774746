// node --test renewals.test.mjs
import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { startSandbox } from 'z29c/testing';
import { sendRenewal } from './renewals.js';

const { client, effects, loseNextReply, stop } = await startSandbox({
  destinations: { archive: 'opaque', mail: 'sandbox-mail' },
});
after(stop);

test('a renewal that is asked for twice is mailed once', async () => {
  for (const _ of [1, 2]) {
    const status = await sendRenewal(client, { contract: 'C-1', email: 'ana@example.com' });
    assert.equal(status.state, 'delivered');
  }
  const [{ mail, bytes }, ...more] = effects('mail');
  assert.deepEqual([mail.recipients, mail.subject, more], [['ana@example.com'], 'Your renewal', []]);
  assert.equal(bytes.toString('latin1', 0, 5), '%PDF-');
});

test('an archive that loses its reply, and cannot be asked, needs a person', async () => {
  loseNextReply('archive');
  const { state, steps } = await sendRenewal(client, { contract: 'C-2', email: 'bo@example.com' });
  assert.equal(state, 'needs-review');
  assert.equal(effects(steps[0].effectKey).length, 1);
});
