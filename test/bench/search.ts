// What a large index costs a search. Its rows are made up, and written by the workers' own code.
import { createHash } from 'node:crypto';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { effectKeyOf, workflowIdOf } from '../../protocol/identity';
import { DirectoryStore } from '../../store/directory-store';
import { initialiseStore } from '../../store/identity';
import { startPostgres } from '../servers/postgres';
import { invoiceRow } from '../support/index-conformance';
import { withIndex } from '../support/index-rows';
import { median, ratio, show, timed } from './measure';

const SIZES = [10_000, Number(process.env.BENCH_ROWS ?? 1_000_000)];
export const TOKEN = 'a-token-for-the-benchmark-alone';
const SAMPLES = 41;
const DOCUMENTS_OF_A_CUSTOMER = 40;
const SYLLABLES =
  'ba be bo da de di fa fe ga go ha he ka ko la le lu ma mö na ni pa ra ri sa so ta tü va wi'.split(' ');

function customerOf(customer: number | string) {
  const bytes = createHash('md5').update(`${customer}`).digest();
  const name = [0, 1, 2, 3].map((place) => SYLLABLES[bytes[place] % SYLLABLES.length]).join('');
  return { name: `${name} GmbH`, address: `billing@${name.normalize('NFD').replace(/\p{M}/gu, '')}.example` };
}
const numberOf = (n: number) => `INV-${1_000_000 + n}`;

/** One in a hundred waits for review, and one in 400 goes to the largest customer. They span a year. */
function rowOf(n: number, size: number) {
  const { name, address } = customerOf(n % 400 === 399 ? 'largest' : n % (size / DOCUMENTS_OF_A_CUSTOMER));
  const states = [n % 100 ? 'delivered' : 'outcome-unknown'];
  const hour = Math.round((n / size - 1) * 8760 * 3600) / 3600;
  return invoiceRow(numberOf(n), {
    key: `order-${n}`,
    customer: name,
    to: address,
    reference: `ref-${n}`,
    states,
    hour,
  });
}

/** Each takes a row that both sizes have, and gives a query and the fewest rows that it must find. */
const QUESTIONS = {
  'a number': (n) => [{ q: numberOf(n) }, 1],
  'part of a number': (n) => [{ q: numberOf(n).slice(-5) }, 1],
  'a common word and a number': (n) => [{ q: `invoice ${numberOf(n)}` }, 1],
  'a customer': (n) => [{ q: customerOf(n % 199).name }, 25],
  'an address': (n) => [{ q: customerOf(n % 199).address }, 25],
  'the largest customer': () => [{ q: customerOf('largest').name }, 25],
  'an effect key': (n) => [{ q: effectKeyOf(workflowIdOf('acme', `order-${n}`), 'mail', 1) }, 1],
  'a word that all have': () => [{ q: 'invoice' }, 25],
  'no match': (n) => [{ q: `nobody${n}` }, 0],
  'the empty queue of blocked steps': () => [{ state: 'blocked', blockedSteps: true }, 0],
  'the first page of reviews': () => [{ state: 'needs-review', order: 'oldest' }, 25],
};

export async function serve(rig, name: string, size: number, settings: object, makeRow = rowOf) {
  const directory = join(rig.directory, name);
  mkdirSync(directory);
  await initialiseStore(new DirectoryStore(join(directory, 'store')));
  const file = join(directory, 'z29c.yaml');
  const access = [{ token: TOKEN, subject: 'acme', name: 'bench', roles: ['reviewer', 'sender'] }];
  writeFileSync(file, JSON.stringify({ store: { type: 'directory', path: 'store' }, ...settings, access }));
  await withIndex(file, async (opened) => {
    let writing;
    for (let from = 0; from < size; from += 1000) {
      const rows = Array.from({ length: 1000 }, (_, n) => makeRow(from + n, size));
      await writing;
      writing = opened.write(rows);
    }
    await writing;
    // As autovacuum would have by now.
    await opened.purge();
    for (const part of await opened.unread()) await opened.markRead(part);
  });
  return (await rig.gateway(name, file)).url;
}

async function compare(rig, database: string, placeOf: () => Promise<object | undefined>) {
  const urls: string[] = [];
  const fillMs = await timed(async () => {
    for (const size of SIZES)
      urls.push(await serve(rig, `${database}-${size}`, size, { index: await placeOf() }));
  });
  show(`${database}: ${SIZES.join(' and ')} rows`, `filled in ${(fillMs / 1000).toFixed(0)} s`);
  const get = async (url, path) =>
    (await fetch(url + path, { headers: { authorization: `Bearer ${TOKEN}` } })).json();
  for (const [name, question] of Object.entries(QUESTIONS)) {
    const samples: number[][] = [[], []];
    for (let turn = -10; turn < SAMPLES; turn++) {
      const [query, least]: any = question(((turn + 11) * 7919) % SIZES[0]);
      for (const [side, url] of urls.entries()) {
        const ms = await timed(async () => {
          const page: any = await get(url, `/v1/deliveries?${new URLSearchParams({ ...query, limit: 25 })}`);
          if (page.indexing || !(page.deliveries?.length >= least))
            throw new Error(`${name}: ${JSON.stringify(page)}`);
        });
        if (turn >= 0) samples[side].push(ms);
      }
    }
    const [small, large] = samples.map(median);
    ratio(`  ${name}: ${small.toFixed(1)}, ${large.toFixed(1)} ms`, large / small, 'at most', 3);
  }
  const figuresMs = await timed(() => get(urls[1], '/v1/figures?period=800d'));
  show('  the figures of all its rows', `${(figuresMs / 1000).toFixed(1)} s`);
}

export const searchSqlite = (rig) => compare(rig, 'SQLite', async () => undefined);

export async function searchPostgres(rig) {
  const postgres = await startPostgres(rig.directory);
  await compare(rig, 'PostgreSQL', async () => ({
    type: 'postgres',
    url: await postgres.createDatabase(),
  })).finally(postgres.close);
}
