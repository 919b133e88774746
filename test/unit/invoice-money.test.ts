import { Catalogue } from '../../documents/catalogue';
import { messageRefusal } from '../../documents/invoice/rules/rules';
import { computeTotals } from '../../documents/invoice/totals';
import { goldenData } from '../e-invoices/golden';
import { folderWith, openDocuments, sampleOf, templateFiles } from '../support/documents';

const template = new Catalogue().find('invoice').template!;
const invoice = (changes) =>
  JSON.parse(JSON.stringify({ ...sampleOf('invoice'), taxRate: undefined, ...changes }));
const line = (unitPrice, taxRate?, more = {}) => ({ description: 'Work', unitPrice, taxRate, ...more });
const off = (amount, more = {}) => ({ reason: 'Rebate', amount, ...more });
const twoRates = { taxRate: '20', items: [line('100'), line('200', '0')] };

// The last column is the total that release 0.2.0 gave, which a command that it accepted must keep.
it.each<any>([
  [{ ...twoRates, adjustments: [off('-90')] }, 'adjustments[0].taxRate', 'split the amount', '212.00'],
  [
    { ...twoRates, adjustments: [off('10', { taxCategory: 'S' })] },
    'adjustments[0].taxRate',
    'several rates',
    '332.00',
  ],
  [{ items: [line('100', '19'), line('-20')] }, 'items[1].taxRate', 'or 0 if there is no tax', '99.00'],
  [
    { items: [line('100', undefined, { taxCategory: 'AE' }), line('20')] },
    'items[1].taxRate',
    'other lines',
    '120.00',
  ],
  [
    { items: [line('100')], adjustments: [off('-10', { taxRate: '19' })] },
    'items[0].taxRate',
    'other lines',
    '88.10',
  ],
  [{ taxRate: '19', items: [line('100', '7'), line('-20')] }, 'items[1].taxRate', 'negative line', '83.20'],
  [{ taxRate: '0.19', items: [line('100')] }, 'taxRate', '"0.19%" if that is meant', '100.19'],
  [{ items: [line('100', 0.19)] }, 'items[0].taxRate', '"19%"', '100.19'],
  [{ items: [line('100', undefined, { discount: '0.1' })] }, 'items[0].discount', 'its sign', '99.90'],
])('refuses money that has two readings, in new commands only (%#)', (changes, field, words, total) => {
  expect(template.check(invoice(changes))).toEqual({
    problems: [],
    refusals: [{ field: `document.data.${field}`, message: expect.stringContaining(words) }],
    warnings: [],
  });
  expect(computeTotals(invoice(changes))?.total).toBe(total);
});

it.each<any>([
  [{ ...twoRates, adjustments: [off('-30', { taxRate: '20' }), off('-60', { taxRate: 0 })] }, '224.00'],
  [{ taxRate: '20', items: [line('100'), line('200', '20.0')], adjustments: [off('-90')] }, '252.00'],
  [{ items: [line('100', '19'), line('-20', '19')] }, '95.20'],
  [{ items: [line('100'), line('-20')], adjustments: [off('-5')] }, '75.00'],
  [{ taxRate: '19', items: [line('-20')] }, '-23.80'],
  [{ taxRate: '0.19%', items: [line('100')] }, '100.19'],
  [{ items: [line('100', '19 %', { discount: '0.5%' })] }, '118.41'],
  [{ taxRate: '0.0', items: [line('100'), line('100', 1)] }, '201.00'],
])('takes money that has one reading (%#)', (changes, total) => {
  expect(template.check(invoice(changes))).toEqual({ problems: [], refusals: [], warnings: [] });
  expect(computeTotals(invoice(changes))?.total).toBe(total);
});

it.each(['%', '19%%', '%19', '-1%', '101%', '19,5%'])('does not take %j for a rate', (taxRate) => {
  expect(template.check(invoice({ taxRate })).problems).toMatchObject([{ field: 'document.data.taxRate' }]);
});

it("holds a user's own percentages to the same rule, and gives the template a decimal", async () => {
  const schema = {
    $defs: { rate: { format: 'percent' } },
    properties: { rates: { items: { $ref: '#/$defs/rate' } } },
  };
  const templates = folderWith({
    ...templateFiles('own', '', schema),
    'own/messages/default.subject.liquid': '{{ data.rates[0] }}% and {{ data.rates[1] | percent }}',
    'own/messages/default.text.liquid': '{{ data.note }}',
  });
  const own = new Catalogue([{ path: templates }]).find('own').template!;
  expect(own.check({ rates: ['8', '0.08'] }).refusals).toMatchObject([{ field: 'document.data.rates[1]' }]);
  const data = { rates: ['0.5%', '8%'], note: '5%' };
  expect(await openDocuments({ templates }).message('own', data, 'default')).toMatchObject({
    message: { subject: '0.5% and 8%', text: '5%' },
  });
  expect(data.rates).toEqual(['0.5%', '8%']);
});

it.each<any>([
  [{ prepaid: '703.01' }, 'nothing is due'],
  [{ prepaid: '800' }, 'nothing is due'],
  [{ type: 'credit-note' }, 'nothing is due'],
  [{ paymentMeans: 'direct-debit' }, 'direct debit'],
])('refuses a reminder for an invoice with %j', (changes, words) => {
  const data = goldenData('invoice');
  expect(messageRefusal({ ...data, ...changes }, 'reminder')).toContain(words);
  expect(messageRefusal({ ...data, ...changes }, 'default')).toBeUndefined();
  expect(messageRefusal(data, 'reminder')).toBeUndefined();
});
