import { folderWith, openDocuments, sampleOf, templateFiles } from '../support/documents';
import { runCli } from '../support/processes';

const documents = openDocuments();
const invoice = (changes) => ({ ...sampleOf('invoice'), ...changes });
const line = (taxRate?) => ({ description: 'Work', unitPrice: '100', taxRate });
const fieldsOf = (problems) => problems.map(({ field }) => field.replace('document.data.', ''));

it.each<any>([
  ['the sample', {}, []],
  ['a rate that may be a fraction', { taxRate: '0.23', items: [line(0.2)] }, ['items[0].taxRate', 'taxRate']],
  ['rates of 0 and 1', { taxRate: '0.0', items: [line(1)] }, []],
  ['one line with no rate', { taxRate: undefined, items: [line('17'), line()] }, ['items[1].taxRate']],
  ["a line that takes the invoice's rate", { items: [line('17'), line()] }, []],
  ['no rate at all', { taxRate: undefined, items: [line(), line()] }, []],
  ['a blank name', { customer: { name: ' \u200b' } }, ['customer.name']],
  ['data that is not valid', { taxRate: '0.23', currency: 'Euro' }, []],
])('warns of what may be a slip in an invoice with %s', async (_, changes, fields) => {
  expect(fieldsOf((await documents.inspect('invoice', invoice(changes))).warnings)).toEqual(fields);
});

it.each([' ', '\u00a0\n', '\u200b'])('refuses the invoice number %j', async (number) => {
  expect(await documents.check('invoice', invoice({ number }))).toEqual([
    { field: 'document.data.number', message: 'must not be blank' },
  ]);
});

it("gives the warnings of a user's own schema", async () => {
  const schema = {
    $defs: { days: { if: { maximum: 90 }, else: { 'x-warning': { message: 'is over 90 days' } } } },
    properties: { terms: { items: { $ref: '#/$defs/days' } }, interest: { format: 'percent' } },
  };
  const own = openDocuments({ templates: folderWith(templateFiles('reminder', '', schema)) });
  expect((await own.inspect('reminder', { terms: [30, 300], interest: '0.08' })).warnings).toEqual([
    { field: 'document.data.terms[1]', message: 'is over 90 days' },
    { field: 'document.data.interest', message: expect.stringContaining('less than 1%') },
  ]);
  expect((await own.inspect('unknown', {})).warnings).toEqual([]);
});

it('renders a document that has a warning, and prints the warning', async () => {
  const cwd = folderWith({ 'data.json': JSON.stringify(invoice({ taxRate: '0.25' })) });
  const { code, stdout } = await runCli(['render', 'invoice', 'data.json', '--out', 'a.pdf'], { cwd });
  expect(code).toBe(0);
  expect(stdout).toMatch(/^Wrote a.pdf .*\nWarning: taxRate is read as a rate of less than 1%/);
});
