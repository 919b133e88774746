import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { computeTotals } from '../../documents/invoice/totals';
import { at, batchOf, invoiceSpec } from '../support/batch-reading';
import { ROOT } from '../support/processes';

const example = (name) => readFileSync(join(ROOT, 'examples/exports', name), 'utf8');

/** Each invoice's number, date, currency, total and what is due. */
async function invoicesIn(content, spec) {
  const { commands, problems, stops } = await batchOf(content, { spec });
  expect([...problems, ...stops]).toEqual([]);
  return commands.map(({ document: { data } }) =>
    [data.number, data.date, data.currency, computeTotals(data)?.total, computeTotals(data)?.due].join(' '),
  );
}

it.each(
  Object.entries({
    shopify: ['#1001 2026-12-01 USD 31.46 0.00', '#1002 2026-12-02 USD 1080.50 0.00'],
    stripe: ['EX7Q2A-0002 2026-12-02 EUR 1200.00 1200.00', 'EX7Q2A-0001 2026-12-01 USD 41.65 0.00'],
    quickbooks: ['1041 2026-12-01 USD 1275.00 1275.00', '1042 2026-12-04 USD 270.00 270.00'],
    xero: ['INV-0071 2026-12-01 GBP 1410.00 1010.00', 'INV-0072 2026-12-02 GBP 96.60 0.00'],
  }),
)('bills the totals that the export of %s states', async (name, expected) => {
  expect(await invoicesIn(example(`${name}.csv`), example(`${name}.spec.yaml`))).toEqual(expected);
});

it("refuses a shop's order whose prices already include the tax that its spec adds", async () => {
  const included = example('shopify.csv').replace(',31.46,', ',29.90,');
  const { problems } = await batchOf(included, { spec: example('shopify.spec.yaml') });
  expect(problems).toEqual([at(2, 'Total', 'is 29.90, but Invoice #1001 comes to 31.46')]);
});

it("takes a shop's times of day, currency in lower case, country names, dollar sign and empty charge", async () => {
  const sheet = `number,created,currency,shipping,quantity,price,country
#1001,2026-12-01 23:30:05 -0500,usd,4.90,2,12.00,United States
#1001,2026-12-01 23:30:05 -0500,,,1,3.50,
#1002,2026-12-02 08:15:00 -0500,usd,,1,"$1,080.50",Germany`;
  const spec = invoiceSpec({
    date: '{created}',
    currency: '{currency}',
    customer: { name: 'Customer', country: '{country}' },
    items: { $rows: { description: 'Mug', quantity: '{quantity}', unitPrice: '{price}' } },
    adjustments: [{ reason: 'Shipping', amount: '{shipping?}' }],
  });
  expect(await invoicesIn(sheet, spec)).toEqual([
    '#1001 2026-12-01 USD 32.40 32.40',
    '#1002 2026-12-02 USD 1080.50 1080.50',
  ]);
});

describe('$only', () => {
  const items = { $rows: { description: 'Work', unitPrice: '{price}' } };
  const spec = invoiceSpec({ items }, { $only: { status: ['Open', 'Paid'] } });
  const read = (...rows) => batchOf(['number,status,price', ...rows].join('\n'), { spec });

  it('leaves out whole documents, headings and totals, whatever their cells hold, and says so', async () => {
    const found = await read('North', '1,OPEN,1', '2,Draft,x', '1,,2', '2,,3', ',Draft,4', ',,', 'x,Void,5');
    expect(found.problems).toEqual([at(2, undefined, 'has 1 cell')]);
    expect(found.commands).toMatchObject([{ key: '1', document: { data: { items: [{}, {}] } } }]);
    expect(found.warnings).toEqual([
      at(4, 'status', '"Draft" is not among those to send, so the row is left out, with 2 more'),
      at(9, 'status', '"Void"'),
    ]);
  });

  it.each([
    ['a line that disagrees with its first row', ['1,Open,1', '1,Draft,2'], at(3, 'status', 'differs')],
    ['a line with no key', ['1,Open,1', ',,2'], at(3, 'number', 'is empty')],
    ['a document that does not say', ['1,,1'], at(2, 'status', 'is empty')],
    ["a formula's error", ['1,#N/A,1'], at(2, 'status', "spreadsheet's error")],
  ])('refuses %s, and does not leave it out', async (_, rows, problem) => {
    expect((await read(...rows)).problems).toContainEqual(problem);
  });
});

describe('a last row', () => {
  const spec = invoiceSpec({ items: { $rows: { description: '{item}', unitPrice: '{price}' } } });
  const read = (last) => batchOf(`number;item;price\n1;Work;1.000,10\n2;Work;0,20\n${last}`, { spec });

  it.each(['Total;;1.000,30 €', ';Summe:;1000,3'])(
    'is left out where it adds up the others: %s',
    async (row) => {
      expect(await read(row)).toMatchObject({
        commands: [{ key: '1' }, { key: '2' }],
        problems: [],
        warnings: [{ row: 4, message: expect.stringContaining('adds up the rows above') }],
      });
    },
  );

  it.each(['Total;;1.000,40', ';Work;1.000,30'])(
    'is refused where it may be something else: %s',
    async (row) => {
      expect((await read(row)).problems).toMatchObject([{ row: 4 }]);
    },
  );
});
