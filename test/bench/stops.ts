// What a large index costs the check of a sheet. One row in a hundred repeats a number of the large one.
import { listTags } from '../../delivery/index/rows';
import { invoiceRow } from '../support/index-conformance';
import { median, ratio, show, timed } from './measure';
import { serve, TOKEN } from './search';

const INDEXED = Number(process.env.BENCH_ROWS ?? 1_000_000);
const CHECKED = Number(process.env.BENCH_SHEET ?? 20_000);
const SAMPLES = 3;

const addressOf = (n: number) => `billing@customer-${n % 25_000}.example`;

function rowOf(n: number) {
  const row = invoiceRow(`INV-${n}`, { key: `order-${n}`, to: addressOf(n) });
  const command: any = {
    subject: 'acme',
    deliveries: [{ id: 'mail', destination: 'mail', params: { to: addressOf(n) } }],
  };
  return {
    ...row,
    identifiers: [...row.identifiers, ...listTags(command, row.snapshot, row.content.document)],
  };
}

const SPEC = JSON.stringify({
  key: 'invoice-{number}',
  document: {
    template: 'invoice',
    data: {
      number: '{number}',
      date: '2026-12-01',
      currency: 'EUR',
      seller: { name: 'Seller' },
      customer: { name: 'Customer' },
      items: [{ description: 'Work', unitPrice: '100' }],
    },
  },
  deliveries: [{ destination: 'mail', params: { to: ['{email}'] } }],
});

export async function stops(rig) {
  const destinations = { mail: { type: 'smtp', url: 'smtp://127.0.0.1:9', from: 'billing@example.com' } };
  const urls: string[] = [];
  const fillMs = await timed(async () => {
    for (const size of [0, INDEXED])
      urls.push(await serve(rig, `stops-${size}`, size, { destinations }, rowOf));
  });
  show(`${INDEXED} rows`, `filled in ${(fillMs / 1000).toFixed(0)} s`);
  const lines = Array.from(
    { length: CHECKED },
    (_, n) => `inv 0${n % 100 ? INDEXED + n : n},${addressOf(n)}`,
  );
  const body = new FormData();
  body.set('file', new File([['number,email', ...lines].join('\n')], 'rows.csv'));
  body.set('spec', SPEC);
  const samples: number[][] = [[], []];
  for (let turn = 0; turn < SAMPLES; turn++) {
    for (const [side, url] of urls.entries()) {
      const check = async () => {
        const headers = { authorization: `Bearer ${TOKEN}` };
        const found: any = await (
          await fetch(`${url}/v1/batches/checks`, { method: 'POST', headers, body })
        ).json();
        const isRight =
          found.total === CHECKED &&
          !found.warnings.count &&
          (found.stops[0]?.count ?? 0) === (side * CHECKED) / 100;
        if (!isRight) throw new Error(JSON.stringify(found).slice(0, 2000));
      };
      samples[side].push(await timed(check));
    }
  }
  const [empty, full] = samples.map(median);
  ratio(
    `a check of ${CHECKED} rows: ${empty.toFixed(0)}, ${full.toFixed(0)} ms`,
    full / empty,
    'at most',
    1.5,
  );
}
