import { readMailbox } from '../../activities/read-mailbox';
import { MemoryStore } from '../../apps/testkit/memory-store';
import { Config } from '../../config/config';
import { openDestinations } from '../../destinations/destinations';
import { systemClock } from '../../protocol/clock';
import { HOUR, MINUTE } from '../../protocol/duration';
import { deliveryReport } from '../support/mailed-reports';
import { imapRig } from '../support/stand-ins/imap';
import { useClosing } from '../support/stand-ins/serving';

const closing = useClosing();
afterEach(() => jest.restoreAllMocks());

const open = (more: object) =>
  openDestinations(
    new Config({
      destinations: {
        mail: { type: 'smtp', url: 'smtp://127.0.0.1:1', from: 'billing@example.com', ...more },
      },
    }),
  );
const keyOf = (uid: number) => String(uid).repeat(32);

async function start() {
  const imap = await closing(imapRig());
  const destinations = await open({ mailbox: { ...imap.settings, sent: 'Sent' } });
  const store = new MemoryStore();
  const gets = jest.spyOn(store, 'get');
  const deps: any = { store, destinations, clock: systemClock, log: { warn() {} } };
  return {
    ...imap,
    adapter: (await destinations.get('mail'))!.adapter,
    add: (uid: number) =>
      imap.mails.set(
        uid,
        deliveryReport(`Message-ID: <${keyOf(uid)}@example.com>\n`, { 'ana@example.com': 'failed' }),
      ),
    /** The mails whose sends this reading looked for in the store. */
    async read() {
      gets.mockClear();
      await readMailbox(deps, 'mail', {} as any);
      const sought = gets.mock.calls.flatMap(([key]) => /^report-keys\/(\d)/.exec(key)?.[1] ?? []);
      // A send that is not there is looked for twice.
      return [...new Set(sought)].map(Number);
    },
  };
}

test.each(['no body', 'left out', 'refused'] as const)(
  'a mail that the server does not return (%s) is read later, and holds up no other',
  async (fault) => {
    const { add, faults, read } = await start();
    for (const uid of [1, 2, 3]) add(uid);
    faults.set(2, fault);
    expect(await read()).toEqual([1, 3]);
    add(4);
    expect(await read()).toEqual([4]);
    faults.clear();
    expect([await read(), await read()]).toEqual([[2], []]);
  },
);

test('a wrong password is tried ever more seldom, and works again once the server takes it', async () => {
  const { add, state, read } = await start();
  const { password } = state;
  let now = Date.now();
  jest.spyOn(Date, 'now').mockImplementation(() => now);
  state.password = 'another';
  for (let minute = 0; minute < 60; minute++, now += MINUTE)
    await expect(read()).rejects.toThrow('Wrong password');
  expect(state.logins).toBe(4);
  state.password = password;
  now += HOUR;
  add(1);
  expect(await read()).toEqual([1]);
});

test.each([
  [`Message-ID: <${keyOf(1)}@example.com>`, 'found'],
  [
    `Message-ID: <AB12@outlook.example>\r\nX-Microsoft-Original-Message-ID: <${keyOf(1)}@example.com>`,
    'found',
  ],
  [`Message-ID: <${keyOf(2)}@example.com>\r\nIn-Reply-To: <${keyOf(1)}@example.com>`, 'absent'],
])('a sent mail with the headers %j is %s', async (headers, status) => {
  const { mails, adapter } = await start();
  mails.set(1, `${headers}\r\n\r\n`);
  const call = { signal: AbortSignal.timeout(30_000) };
  expect((await adapter.lookup!({ effectKey: keyOf(1) } as any, call)).status).toBe(status);
});

// Opening a destination connects to nothing.
test.each([
  [{ url: 'smtp://smtp.office365.com:587' }, [3, 0.5]],
  [{ url: 'smtp://SMTP.Office365.com', rate: '6/m' }, [3, 0.1]],
  [{ url: 'smtp://smtp-mail.outlook.com', concurrency: 1 }, [1, 0.5]],
  [{ url: 'smtp://mail.example' }, [undefined, undefined]],
])('%j has the limits %j', async (settings, limits) => {
  const { concurrency, ratePerSecond } = (await (await open(settings)).get('mail'))!;
  expect([concurrency, ratePerSecond]).toEqual(limits);
});
