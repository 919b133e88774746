import { folderWith, openDocuments, sampleOf, templateFiles } from '../support/documents';
import { runCli } from '../support/processes';

const documents = openDocuments();
const invoice = (changes) => ({ ...sampleOf('invoice'), ...changes });
const fieldsOf = (problems) => problems.map(({ field }) => field.replace('document.data.', ''));

it.each<any>([
  ['the sample', {}, []],
  ['a blank name', { customer: { name: ' \u200b' } }, ['customer.name']],
  ['data that is not valid', { customer: { name: ' ' }, currency: 'Euro' }, []],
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
    properties: { terms: { items: { $ref: '#/$defs/days' } } },
  };
  const own = openDocuments({ templates: folderWith(templateFiles('reminder', '', schema)) });
  expect((await own.inspect('reminder', { terms: [30, 300] })).warnings).toEqual([
    { field: 'document.data.terms[1]', message: 'is over 90 days' },
  ]);
  expect((await own.inspect('unknown', {})).warnings).toEqual([]);
});

it('renders a document that has a warning, and prints the warning', async () => {
  const cwd = folderWith({ 'data.json': JSON.stringify(invoice({ reference: ' ' })) });
  const { code, stdout } = await runCli(['render', 'invoice', 'data.json', '--out', 'a.pdf'], { cwd });
  expect(code).toBe(0);
  expect(stdout).toMatch(/^Wrote a.pdf .*\nWarning: reference is blank/);
});
