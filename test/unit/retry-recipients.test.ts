import { isAsRetried, planRetry } from '../../apps/service/batches/retry';

const GONE = '5.1.1 no such user';
const FULL = '5.2.2 mailbox full';
const command = (params) => ({
  key: 'k',
  document: { template: 'letter', data: {} },
  deliveries: [{ id: 'mail', destination: 'mail', after: [], params }],
});

/** `bounces` is by address; under '' it names nobody. */
function attempt(params, state, bounces: Record<string, string> = {}, more = {}) {
  const reports = Object.entries(bounces).map(([recipient, detail]) => ({
    status: 'bounced',
    recipient: recipient || undefined,
    detail,
  }));
  return {
    workflowId: 'earlier',
    command: command(params),
    steps: [{ id: 'mail', journals: { send: { ledger: {} }, withdrawals: [] } }],
    snapshot: { steps: [{ id: 'mail', state, reports, ...more }] },
  };
}

const [a, b, c, d] = ['a', 'b', 'c', 'd'].map((name) => `${name}@example.com`);
const bounced = attempt({ to: a }, 'bounced', { [a]: GONE });
const partly = attempt({ to: [a, b] }, 'delivered', { [b]: GONE });
const refused = { receipt: { details: { refused: [{ address: b, reply: '450 try later' }] } } };

test.each([
  ['a bounce goes to the corrected address', [bounced], { to: c }, { to: c }],
  [
    'a dead address is not tried again',
    [bounced],
    { to: `Ana <A@example.com>` },
    `${a} has bounced for good; correct the address`,
  ],
  [
    'nor is one that the relay refused as unknown',
    [attempt({ to: a }, 'failed', {}, { reason: { code: 'refused', detail: `550 ${GONE}` } })],
    { to: a },
    `${a} has bounced for good; correct the address`,
  ],
  [
    'a refusal among two blames neither',
    [attempt({ to: [a, b] }, 'failed', {}, { reason: { code: 'refused', detail: `550 ${GONE}` } })],
    { to: [a, b] },
    { to: [a, b] },
  ],
  ['a full mailbox is', [attempt({ to: a }, 'bounced', { [a]: FULL })], { to: a }, { to: a }],
  ['whoever has it is left out', [partly], { to: [a, c] }, { to: [c] }],
  [
    'a copy takes the place of an empty "to"',
    [partly],
    { to: a, cc: [c, d], subject: 'S' },
    { to: [c], cc: [d], subject: 'S' },
  ],
  [
    'one whom the relay refused gets it',
    [attempt({ to: [a, b] }, 'delivered', {}, refused)],
    { to: [a, b] },
    { to: [b] },
  ],
  [
    'an address that was only removed sends nothing',
    [partly],
    { to: a },
    'it names no address that has yet to get it',
  ],
  [
    'a mended bounce is done, whatever the file says next',
    [bounced, attempt({ to: c }, 'delivered')],
    { to: d },
    undefined,
  ],
  [
    'a retry that bounced goes again',
    [partly, attempt({ to: c }, 'bounced', { [c]: GONE })],
    { to: [a, d] },
    { to: [d] },
  ],
  [
    'an address that was still dead at the first retry goes at the second',
    [attempt({ to: [a, b] }, 'bounced', { [a]: FULL, [b]: GONE }), attempt({ to: c }, 'delivered')],
    { to: [a, c, d] },
    { to: [d] },
  ],
  [
    'a bounce that names nobody among two proves nothing',
    [attempt({ to: [a, b] }, 'bounced', { '': FULL })],
    { to: [a, c] },
    undefined,
  ],
  [
    'nor does one while another send is in doubt',
    [attempt({ to: a }, 'bounced', { [a]: GONE }, { doubts: [1] })],
    { to: c },
    undefined,
  ],
  [
    'what was dismissed stays',
    [attempt({ to: a }, 'failed', {}, { dismissed: true })],
    { to: a },
    'someone has dismissed it',
  ],
  [
    'unless its address is new',
    [attempt({ to: a }, 'failed', {}, { dismissed: true })],
    { to: c },
    { to: c },
  ],
  ['an open retry stops the next', [bounced, attempt({ to: c }, 'outcome-unknown')], { to: d }, undefined],
])('%s', (_, attempts, params, expected) => {
  const retry = planRetry(command(params), attempts, 0);
  expect(typeof retry === 'object' ? retry.deliveries[0].params : retry).toEqual(expected);
});

test.each([
  [{ to: [a, c] }, true],
  [{ to: a, cc: 'Cy <C@example.com>' }, true],
  [{ to: [a, b, c] }, true],
  [{ to: [a, c, d] }, false],
  [{ to: a }, false],
  [{ to: [a, c], subject: 'Another' }, false],
])('after a retry to c in place of b, is %j what was sent? %s', (params, isSame) => {
  expect(isAsRetried(command(params), [partly, attempt({ to: [c] }, 'delivered')])).toBe(isSame);
});
