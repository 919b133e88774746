// jest --testMatch '**/*.jest.js'
const { startSandbox } = require('z29c/testing');
const { sendRenewal } = require('./renewals');

const TIMEOUT_MS = 60_000;

let sandbox;
beforeAll(async () => {
  sandbox = await startSandbox({ destinations: { archive: 'keyed', mail: 'sandbox-mail' } });
}, TIMEOUT_MS);
afterAll(() => sandbox?.stop(), TIMEOUT_MS);

test(
  'an archive that drops repeats gets one copy, although its reply was lost',
  async () => {
    sandbox.loseNextReply('archive');
    const { state, steps } = await sendRenewal(sandbox.client, { contract: 'C-1', email: 'ana@example.com' });
    expect([state, steps[0].receipt.via]).toEqual(['delivered', 'replay']);
    expect(sandbox.effects('archive')).toHaveLength(1);
  },
  TIMEOUT_MS,
);
