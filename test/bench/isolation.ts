// What one subject's load, one dead destination or one large document costs everyone else.

import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { readFileSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { SMTPServer } from 'smtp-server';
import { totalOf } from '../../dist/client/list';
import { DirectoryStore } from '../../store/directory-store';
import { writeUpload } from '../../store/uploads';
import { eventually } from '../support/waiting';
import { median, ratio, show, timed, times } from './measure';

const MINUTE = 60_000;
/** A subject's first renders run in their first activity, so those deliveries stay `recorded` meanwhile. */
const FIRST_RENDERS = 16;
const LETTER = { template: 'letter', data: { title: 'Notice', body: 'Hello.' } };

export async function renders(rig) {
  // It shows its data, so that no cache spares a render.
  const source =
    '#import "/z29c/lib.typ": *\n#{ for a in range(3000) { for b in range(3000) { } } } #data.id';
  rig.configure({ templates: rig.templates({ slow: source }) });
  const { start, client } = await rig.z29c('renders');
  const slow = () =>
    start('sink', {
      subject: 'a',
      document: { template: 'slow', data: { id: randomBytes(4).toString('hex') } },
    });
  const letter = async () => (await start('sink', { subject: 'b', document: LETTER })).result();

  await letter();
  const atRest = median(await times(5, () => timed(letter)));
  const oneSlow = median(await times(3, () => timed(async () => (await slow()).result())));
  const before = rig.sink.received;
  await times(80, slow, 32);
  // Taking in 80 starts at once fills both cores for seconds, whatever they render. That wait is shown apart.
  const inBurst = await timed(letter);
  await eventually(
    async () => (await totalOf(client.temporal, { subject: 'a', state: 'recorded' }))! <= FIRST_RENDERS,
  );
  const waits = await times(9, () => timed(letter).finally(() => sleep(1000)));
  const left = 80 - (rig.sink.received - before - waits.length - 1);
  if (left < 20) throw new Error(`Only ${left} slow renders were left, so the last letters met no queue`);
  show('a letter at rest, and one slow render', `${atRest.toFixed(0)} ms`, `${oneSlow.toFixed(0)} ms`);
  show('a letter just after their 80 starts', `${inBurst.toFixed(0)} ms`);
  show('letters behind 80 slow renders, ms', ...waits.map((ms) => ms.toFixed(0)));
  ratio('the longest, over one slow render', Math.max(...waits) / oneSlow, 'at most', 1);
}

export async function blocked(rig) {
  const count = 5000;
  const signIns: number[] = [];
  const messages: string[] = [];
  const relay = new SMTPServer({
    disabledCommands: ['STARTTLS'],
    allowInsecureAuth: true,
    disableReverseLookup: true,
    onAuth({ password }, _, done) {
      if (password === 'right-password') return done(null, { user: 'billing' });
      signIns.push(Date.now());
      done(new Error('Wrong password'));
    },
    onData: (stream, { envelope }, done) =>
      stream.resume().on('end', () => done(null, `${messages.push(envelope.rcptTo[0].address)}`)),
  }).on('error', () => {});
  await once(relay.listen(0, '127.0.0.1'), 'listening');
  const setPassword = (password) => {
    writeFileSync(join(rig.directory, 'next'), password);
    renameSync(join(rig.directory, 'next'), join(rig.directory, 'password'));
  };
  setPassword('wrong-password');
  const url = `smtp://127.0.0.1:${relay.server.address().port}`;
  rig.configure({
    destinations: {
      mail: { type: 'smtp', url, user: 'billing', password: '${file:password}', from: 'billing@example.com' },
    },
  });
  const { start, client } = await rig.z29c('blocked');

  let sent = 0;
  const block = async () => {
    const deliveries = [{ destination: 'mail', params: { to: `customer-${sent++}@example.com` } }];
    const { workflowId } = await start('mail', { document: LETTER, deliveries });
    await sleep(1000);
    const { state } = await client.wait(workflowId);
    if (state !== 'blocked') throw new Error(`${workflowId} is ${state}`);
  };
  const blockMs = await timed(() => times(count, block, 48));
  await sleep(MINUTE);
  const inMinuteFrom = (from) => signIns.filter((at) => at >= from && at < from + MINUTE).length;
  show(
    'steps blocked, and failed sign-ins',
    count,
    signIns.length,
    `in ${(blockMs / MINUTE + 1).toFixed(1)} min`,
  );
  show('sign-ins in the first minute', inMinuteFrom(signIns[0]));
  ratio('sign-ins in the worst minute', Math.max(...signIns.map(inMinuteFrom)), 'at most', 9);

  setPassword('right-password');
  const firstMs = await timed(() => eventually(() => messages.length, 5 * MINUTE));
  const allMs = await timed(() => eventually(() => messages.length >= count, 30 * MINUTE));
  await sleep(5000);
  relay.close();
  show(
    'once mended: the first mail, and the last',
    `${(firstMs / 1000).toFixed(0)} s`,
    `${((firstMs + allMs) / 1000).toFixed(0)} s`,
  );
  show('mails, and their recipients', messages.length, new Set(messages).size);
  if (messages.length !== count || new Set(messages).size !== count)
    throw new Error('Not one mail for each step');
}

export async function memory(rig) {
  rig.configure({ destinations: { json: { type: 'http', url: rig.url, body: 'json' } } });
  const { start, worker } = await rig.z29c('memory');
  const pdf = Buffer.concat([
    Buffer.from('%PDF-1.7\n'),
    randomBytes(25 * 1024 * 1024 - 20),
    Buffer.from('\n%%EOF'),
  ]);
  const upload = await writeUpload(
    new DirectoryStore(join(rig.directory, 'store')),
    'bench',
    pdf,
    Date.now(),
  );
  const deliveries = Array.from({ length: 20 }, (_, index) => ({ id: `copy-${index}`, destination: 'json' }));
  await (await start('json', { document: { upload }, deliveries })).result();
  if (rig.sink.received !== 20) throw new Error(`The destination received ${rig.sink.received} of 20`);
  const peakKb = Number(/VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${worker.child.pid}/status`, 'utf8'))![1]);
  ratio("the worker's peak, MB", peakKb / 1024, 'at most', 700);
}
