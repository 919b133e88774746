import { Config } from '../../config/config';
import invoiceSchema from '../../documents/templates/invoice/schema.json';
import { findStops } from '../../protocol/stops';
import { batchOf, invoiceSpec } from '../support/batch-reading';

const LINE = { description: '{item}', quantity: '{qty?}', unitPrice: '{price}', taxRate: '{vat?}' };
const SPEC = invoiceSpec({ dueDate: '{due?}', items: { $rows: LINE } });
const sheet = (...rows) => ['number,due,item,qty,price,vat', ...rows].join('\n');
const stopsIn = async (content, options = {}) => {
  const { stops, problems } = await batchOf(content, { spec: SPEC, ...options });
  expect(problems).toEqual([]);
  return stops.map(({ kind, row, column }) => [kind, row, column].filter(Boolean).join(' '));
};

it('stops each slip at its cell, and names the invoice', async () => {
  const { stops } = await batchOf(
    sheet(
      'A-1,2026-12-01,Repair,3,80.00,19',
      'A-2,,Repair,,90.00,19',
      'A-3,,Repair,2,90.00,',
      'A-4,,Manual,1,25.00,19',
      'A-5,2026-11-30,Repair,1,100.00,19',
      'A-4,,Manual,1.0,25,19%',
    ),
    { spec: SPEC },
  );
  expect(stops.map(({ kind, row, column, message }) => [kind, row, column, message])).toEqual([
    ['empty-cell', 3, 'qty', expect.stringMatching(/^Invoice A-2 has no quantity .* billed as 1$/)],
    ['empty-cell', 4, 'vat', expect.stringMatching(/^Invoice A-3 has no tax rate .* without tax$/)],
    ['doubled-line', 7, undefined, 'Invoice A-4 has line 1 again as line 2, so it is billed twice'],
    ['early-due-date', 6, 'due', 'Invoice A-5 is due on 2026-11-30, before its own date, 2026-12-01'],
  ]);
});

it.each<any>([
  ['columns that no row fills', ['1,,Work,,10,', '2,,Work,,10,']],
  ['the same line in two invoices', ['1,,Work,1,10,19', '2,,Work,1,10,19']],
  ['lines that differ in one cell', ['1,,Work,1,10,19', '1,,Work,10,10,19', '1,,Work,1,100,19']],
  ['a rate of 0', ['1,,Work,1,10,19', '2,,Work,1,10,0']],
  [
    "an empty rate for which the invoice's stands",
    ['1,,Work,1,10,7', '1,,More,1,10,'],
    { spec: invoiceSpec({ taxRate: '19', items: { $rows: LINE } }) },
  ],
  [
    'an empty rate for which a default stands',
    ['1,,Work,1,10,7', '2,,Work,1,10,'],
    {
      config: new Config({
        destinations: { a: { type: 'http' } },
        defaults: { acme: { invoice: { taxRate: '19' } } },
      }),
    },
  ],
  [
    'a line of the spec that has no quantity',
    ['1,,Work,2,10,19'],
    { spec: invoiceSpec({ items: [LINE, { description: 'Postage', unitPrice: '5', taxRate: '19' }] }) },
  ],
  [
    'an empty discount',
    ['1,,Work,1,10,5', '2,,Work,1,10,'],
    { spec: invoiceSpec({ items: { $rows: { ...LINE, taxRate: undefined, discount: '{vat?}' } } }) },
  ],
])('does not stop %s', async (_, rows, options = {}) => {
  expect(await stopsIn(sheet(...rows), options)).toEqual([]);
});

it('stops an invoice whose own rate is empty, and an adjustment that each row repeats', async () => {
  const spec = invoiceSpec({
    taxRate: '{vat?}',
    items: { $rows: { description: '{item}', unitPrice: '1' } },
    adjustments: { $rows: { reason: 'Shipping', amount: '{price}' } },
  });
  expect(await stopsIn(sheet('1,,A,,5,19', '1,,B,,5,', '2,,A,,5,'), { spec })).toEqual([
    'doubled-line 3',
    'empty-cell 4 vat',
  ]);
});

it('does not take a cell that was refused for an empty one', async () => {
  const { stops, problems } = await batchOf(sheet('1,,Work,1,10,19', '2,,Work,x,10,19'), { spec: SPEC });
  expect([stops.length, problems.length]).toEqual([0, 1]);
});

it("does not stop a program's commands", async () => {
  const { commands, stops } = await batchOf(sheet('1,2026-01-01,Work,1,10,19'), { spec: SPEC });
  expect(stops).toHaveLength(1);
  expect(await batchOf(JSON.stringify(commands[0]), { name: 'a.jsonl' })).toMatchObject({
    commands,
    stops: [],
  });
});

it('finds the stops of one invoice, however its numbers are typed, and none in data of another shape', () => {
  const items = [
    { description: 'Work', quantity: 2, unitPrice: '10.50' },
    { description: 'Parts', unitPrice: '5' },
    { unitPrice: 10.5, quantity: '2.0', description: 'Work' },
  ];
  expect(findStops(invoiceSchema, { items }).map(({ kind, field }) => [kind, field])).toEqual([
    ['doubled-line', 'document.data.items[2]'],
    ['empty-cell', 'document.data.items[1].quantity'],
  ]);
  for (const data of [undefined, null, 'text', { items: 3, date: '2026-12-01', dueDate: '1' }])
    expect(findStops(invoiceSchema, data)).toEqual([]);
});

it('lists the columns that the spec does not use', async () => {
  const content = 'Title\nnumber,Discount %,due,,item,qty,price,vat,Note\n1,20,,,Work,1,10,19,';
  expect((await batchOf(content, { spec: SPEC })).unusedColumns).toEqual(['Discount %', 'Note']);
});
