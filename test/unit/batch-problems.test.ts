// What a sheet's problems say to someone who has only the sheet.
import { Config } from '../../config/config';
import { batchOf, invoiceSpec } from '../support/batch-reading';

const config = new Config({ destinations: { mail: { type: 'smtp' } } });
const spec = invoiceSpec(
  {
    date: '{Invoice Date}',
    customer: { name: '{Customer}' },
    items: { $rows: { description: '{Item}', unitPrice: '{Price}' } },
  },
  { deliveries: [{ destination: 'mail', params: { to: ['{Email}'] } }] },
);
const GOOD = 'A-1,2026-12-01,Ana,Work,10,ana@example.com';
const read = (rows, options = {}) =>
  batchOf(['number,Invoice Date,Customer,Item,Price,Email', ...rows].join('\n'), {
    spec,
    config,
    ...options,
  });
const said = async (...rows) =>
  (await read(rows)).problems.map(({ row, column, message }) => `${row} ${column ?? '-'} ${message}`);

it('names the invoice, the column and the remedy, and keeps the rest for the author of the spec', async () => {
  const { problems } = await read([
    'A-2,,Bo,Work,10,bo@example.com',
    'A-3,2026-12-01,,Work,10,cy@example.com',
    'A-4,2026-12-01,Di,Work,10,di@example.com; di.example.com',
    'A-5,01/02/2026,Ed,Work,10,ed@example.com',
  ]);
  expect(problems.map(({ column, message, hint }) => [column, message, hint])).toEqual([
    [
      'Invoice Date',
      'Invoice A-2: the cell is empty; fill it in',
      expect.stringContaining('{Invoice Date?}'),
    ],
    ['Customer', 'Invoice A-3: the cell is empty; fill it in', 'document.data.customer.name'],
    [
      'Email',
      expect.stringMatching(/^Invoice A-4: "di.example.com" must be one e-mail/),
      'deliveries[0].params.to[1]',
    ],
    [
      'Invoice Date',
      expect.stringMatching(/^Invoice A-5: "01\/02\/2026" could be [^-]*(-\d\d[^-]*)*$/),
      expect.stringContaining('--locale'),
    ],
  ]);
});

it.each([
  ['Total,,,,99,', 'looks like a total'],
  [',,Subtotal,,99,', 'looks like a total'],
  [',Total for Ana,,,99,', 'looks like a total'],
  [',,,,99,', 'belongs to no document'],
  [',,,Parts,5,', 'belongs to no document'],
])('has one problem with the row %s', async (row, cause) => {
  expect(await said(GOOD, row, GOOD.replace('A-1', 'A-2'))).toEqual([expect.stringMatching(`^3 .*${cause}`)]);
});

it("says once what each of an invoice's rows repeats, and one new value mends them all", async () => {
  const rows = ['A-1', 'A-1', 'A-2'].map(
    (number, line) => `${number},2026-02-30,Ana,Line ${line},10,a@example.com`,
  );
  expect(await said(...rows)).toEqual([
    expect.stringContaining('2 Invoice Date Invoice A-1'),
    expect.stringContaining('4 Invoice Date Invoice A-2'),
  ]);
  const fixed = await read(rows, { fixes: [{ row: 2, column: 'Invoice Date', value: '2026-02-28' }] });
  expect(fixed.problems.map(({ row }) => row)).toEqual([4]);
});
