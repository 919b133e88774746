import { readFileSync, truncateSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'csv-parse/sync';
import writeXlsx from 'write-excel-file/node';
import { writeProblems } from '../../apps/cli/batch/report';
import { Config } from '../../config/config';
import { at, batchOf, readWith } from '../support/batch-reading';
import { folderWith } from '../support/documents';
import { ROOT, runCli } from '../support/processes';

const CSV = readFileSync(join(ROOT, 'examples/batch/invoices.csv'), 'utf8');
const SPEC = readFileSync(join(ROOT, 'examples/batch/invoices.spec.yaml'), 'utf8');
const RECORDS: string[][] = parse(CSV);
const separatedBy = (separator, records = RECORDS) =>
  records.map((cells) => `${cells.join(separator)}\n`).join('');

const plan = (content, options = {}) => batchOf(content, { spec: SPEC, ...options });
const problemsIn = async (content, options?) => (await plan(content, options)).problems;

it('makes one command for each key, with its cells as text', async () => {
  const { commands, problems } = await plan(CSV);
  expect(problems).toEqual([]);
  expect(commands.map(({ key }) => key)).toEqual(['invoice-00123', 'invoice-00124']);
  expect(commands[0].document).toMatchObject({
    filename: 'Invoice 00123.pdf',
    data: {
      number: '00123',
      customer: { name: 'Zoë Müller' },
      items: [
        { description: 'Bench repair', quantity: '3', unitPrice: '416.70' },
        { description: 'Parts, assorted', quantity: '1', unitPrice: '1250.00' },
      ],
    },
  });
});

it.each<any>([
  ['a BOM and Windows line ends', `\ufeff${CSV.replaceAll('\n', '\r\n')}`],
  ['old Mac line ends', CSV.replaceAll('\n', '\r')],
  ['semicolons', separatedBy(';')],
  ['tabs, in UTF-16', Buffer.from(`\ufeff${separatedBy('\t')}`, 'utf16le')],
  [
    'tabs and empty cells',
    separatedBy(
      '\t',
      RECORDS.map(([first, ...rest], row) => [first, row ? '' : 'Spare', ...rest]),
    ),
  ],
  ['a sep= line', `sep=;\n${separatedBy(';')}`],
  ['empty rows', CSV.replaceAll('\n', '\n\n,,,,,,,\n  \n')],
  ['a title above the header', `Invoices; "December", 2026\nnumber,3\n\n${CSV}`],
  ['headers in another case', CSV.replace('unit_price', ' Unit Price').replace('number', 'NUMBER')],
  [
    'columns in another order',
    separatedBy(
      ';',
      RECORDS.map((cells) => cells.toReversed()),
    ),
  ],
  ['spaces after the separators', CSV.replace(/,(?! )/g, ', ')],
  ['a repeated header', CSV.replace('00124', `${RECORDS[0]}\n00124`)],
  [
    "a key's rows apart",
    separatedBy(
      ';',
      [0, 1, 3, 2].map((row) => RECORDS[row]),
    ),
  ],
  ['accents as separate characters', CSV.normalize('NFD')],
  [
    'German numbers and dates',
    separatedBy(';')
      .replace('1250.00', '1.250')
      .replace(/\.(\d)0$/gm, ',$1')
      .replace(/2026-12-(\d\d)/g, '$1.12.2026'),
    { locale: 'de' },
  ],
])('gives the same commands for a file with %s', async (_, content, options = {}) => {
  expect(await plan(content, options)).toEqual({ ...(await plan(CSV)), unusedColumns: expect.any(Array) });
});

it('refuses a file that is not UTF-8, and reads it with --encoding', async () => {
  const bytes = Buffer.from(CSV.replace('Łódź Próba', '\x80uro'), 'latin1');
  await expect(plan(bytes)).rejects.toThrow(/line 2 is not utf-8 text; pass --encoding/);
  await expect(plan(Buffer.from(CSV.replace(/[^\0-~]/g, 'x'), 'utf16le'))).rejects.toThrow(/--encoding/);
  await expect(plan(bytes, { encoding: 'ansi' })).rejects.toThrow(/"ansi" is not known/);
  const { commands } = await plan(bytes, { encoding: 'windows-1252' });
  expect(commands.map(({ document }) => document.data.customer.name)).toEqual(['Zoë Müller', '€uro']);
});

it('takes U+FFFD in a sheet or a spec as the valid UTF-8 that it is, with a warning for a cell', async () => {
  const { commands, warnings } = await plan(CSV.replace('Łódź', '\ufffdódź'), { spec: `# \ufffd\n${SPEC}` });
  expect(commands[1].document.data.customer.name).toBe('\ufffdódź Próba');
  expect(warnings).toEqual([at(4, 'customer', 'U+FFFD')]);
});

it('reports every problem together, once, with its row and column', async () => {
  const good = (changes) => Object.assign([...RECORDS[3]], changes);
  const rows = [
    good({ 0: '00001', 7: '1.23,450' }),
    good({ 0: '5,58E+12' }),
    good({ 0: '123' }),
    good({ 0: '00002', 1: '01/02/2026', 6: '' }),
    good({ 0: '00003', 2: '' }),
    good({ 0: '00004' }),
    good({ 0: '00004', 2: 'Another', 7: '0.1234567' }),
    good({ 0: '00005', 8: '' }),
    ['Total', '12'],
  ];
  expect(await problemsIn(`Title\n${separatedBy(';', [RECORDS[0], ...rows])}`)).toEqual([
    at(3, 'unit_price', '"1.23,450" is not a number'),
    at(4, 'number', '"5,58E+12" is a spreadsheet\'s rounded form'),
    at(5, 'number', '$patterns'),
    at(6, 'date', 'could be'),
    at(6, 'quantity', 'is empty'),
    at(7, 'customer', 'is empty'),
    at(9, 'unit_price', 'round it in the sheet'),
    at(9, 'customer', '"Another" differs from "Łódź Próba" in row 8'),
    at(10, undefined, 'has 9 cells where the header has 8'),
    at(11, undefined, 'has 2 cells'),
  ]);
});

it('spells a date in a key the same way however the sheet does, and refuses an invisible character there', async () => {
  const spec = SPEC.replace('invoice-{number}', '{customer} {date}');
  expect((await plan(CSV.replace('2026-12-22', '22/12/2026'), { spec })).commands[1].key).toBe(
    'Łódź Próba 2026-12-22',
  );
  expect(await problemsIn(CSV.replace('Łódź ', 'Łódź\u00a0'), { spec })).toEqual([
    at(4, 'customer', 'U+00A0'),
  ]);
});

it('leaves out an empty cell that is optional', async () => {
  const { commands } = await plan(CSV.replace('ul. Testowa 2', '').replace('Inspection,2', 'Inspection,'), {
    spec: SPEC.replace('{quantity}', '{quantity?}').replace('Invoice {number}', '{{{number}}}'),
  });
  expect(commands[1].document.data.customer.address).toEqual([]);
  expect(commands[1].document.data.items).toEqual([{ description: 'Inspection', unitPrice: '80.50' }]);
  expect(commands[1].document.filename).toBe('{00124}.pdf');
});

it('leaves out the whole invoice of a row that a person leaves out, unless they say otherwise', async () => {
  const linesIn = async (content, fix) => {
    const { commands, problems } = await plan(content, { fixes: [fix] });
    return [...commands.map(({ key, document }) => `${key}: ${document.data.items.length}`), ...problems];
  };
  expect(await linesIn(CSV, { row: 3 })).toEqual(['invoice-00124: 1']);
  expect(await linesIn(CSV.replace('416.70', 'x').replace('1250.00', 'y,z'), { row: 3 })).toEqual([
    'invoice-00124: 1',
  ]);
  expect(await linesIn(CSV, { row: 3, only: true })).toEqual(['invoice-00123: 1', 'invoice-00124: 1']);
  expect(await linesIn(`${CSV}Total`, { row: 5 })).toEqual(['invoice-00123: 2', 'invoice-00124: 1']);
});

it('keeps an inch mark, and refuses a stray quote that would swallow rows', async () => {
  const { commands } = await plan(CSV.replace('Bench repair', '5" nail'));
  expect(commands[0].document.data.items[0].description).toBe('5" nail');
  await expect(plan(CSV.replace('Bench', '"Bench'))).rejects.toThrow(/row 2 opens a quotation mark/);
  await expect(plan(CSV.replace('Inspection', '"Inspection'))).rejects.toThrow(
    /row 4 opens a quotation mark/,
  );
});

it.each<any>([
  ['', {}, 'is empty'],
  [`${RECORDS[0]}\n`, {}, 'has no rows'],
  [CSV.replace('email', 'mail'), {}, 'has no column "email"; row 1 has "number"'],
  [CSV.replace('email', 'email,E-Mail'), {}, 'the column "email" twice'],
  [CSV, { name: 'a.xls' }, 'save it as XLSX or CSV'],
  [CSV, { spec: null }, '--spec: is needed'],
  [CSV, { locale: 'german' }, '--locale: must be a tag'],
  [CSV, { spec: SPEC.replace('invoice-{number}', 'invoice') }, 'key: must name the columns'],
  [CSV, { spec: SPEC.replace('"{date}"', '{date}') }, 'put it in quotes: "{date}"'],
  [CSV, { spec: SPEC.replace('{number}.pdf', '{number.pdf') }, 'document.filename: has a lone {'],
  [CSV, { spec: SPEC.replace('template: invoice', 'template: bill') }, 'there is no template "bill"'],
  [CSV, { spec: SPEC.replace("number: '", "numbr: '") }, '$patterns.numbr: is not a column'],
])('refuses a file or a spec as a whole (%#)', async (content, options, cause) => {
  await expect(plan(content, options)).rejects.toThrow(cause);
});

it('refuses a file past the limit without reading it', async () => {
  const folder = folderWith({ 'a.jsonl': '' });
  truncateSync(join(folder, 'a.jsonl'), 2 ** 32);
  await expect(readWith(join(folder, 'a.jsonl'))).rejects.toThrow('limit of 100 MB');
});

it("reports a fault of the spec once, and not against the sheet's rows", async () => {
  const spec = SPEC.replace('currency: EUR', 'currency: Euro').replace('quantity:', 'qty:');
  const problems = await problemsIn(CSV, { spec, config: new Config({}) });
  expect(
    problems.filter(({ row }) => !row).map(({ message, hint }) => hint ?? message.split(':')[0]),
  ).toEqual(['document.data.currency', 'document.data.items[].qty', 'deliveries[0].destination']);
  expect(problems).toHaveLength(3);
});

it("checks the PDF that a row names, beside the batch's file", async () => {
  const spec =
    'subject: acme\nkey: "{id}"\ndocument: { file: "pdfs/{id}.pdf" }\ndeliveries: [{ destination: a }]';
  const more = { 'pdfs/a.pdf': '%PDF-1.7\n%%EOF', 'pdfs/b.pdf': '<html>' };
  expect(await problemsIn('id\na\nb\nc\n', { spec, more })).toEqual([
    at(3, 'id', 'is not a PDF'),
    at(4, 'id', 'is not there'),
  ]);
});

it('reads JSON Lines, folding equal commands and refusing different ones under one key', async () => {
  const { commands } = await plan(CSV);
  const lines = (...all) =>
    all.map((one) => (typeof one === 'string' ? one : JSON.stringify(one))).join('\r\n');
  const options = { name: 'a.JSONL', spec: null };
  expect(await plan(lines(...commands, '', commands[0]), options)).toEqual({
    commands,
    problems: [],
    warnings: [],
    stops: [],
  });
  expect(
    await problemsIn(
      lines(
        commands[0],
        '{"a":',
        { ...commands[1], key: commands[0].key },
        { ...commands[1], key: undefined },
        { ...commands[1], subject: 'acme ' },
        { ...commands[1], key: 'invoice\u00a000124' },
      ),
      options,
    ),
  ).toEqual([
    at(2, undefined, 'is not one whole command'),
    at(3, undefined, 'is also that of row 1'),
    at(4, undefined, 'key is required'),
    at(5, undefined, 'subject begins or ends with a space'),
    at(6, undefined, 'key holds the invisible U+00A0'),
  ]);
});

it('reads a .json file of one indented command, or of a list of them', async () => {
  const [one, two] = ['a', 'b'].map((key) => ({
    subject: 'acme',
    key,
    document: { template: 'letter', data: { title: 'Hello', body: 'Hello' } },
    deliveries: [{ destination: 'a' }],
  }));
  const read = (value) => batchOf(JSON.stringify(value, null, 2), { name: 'a.json' });
  expect(await read(one)).toMatchObject({ commands: [one], problems: [] });
  expect(await read([one, two])).toMatchObject({ commands: [one, two], problems: [] });
  expect((await read([one, { ...two, key: undefined }])).problems).toEqual([
    at(2, undefined, 'key is required'),
  ]);
});

it('writes a report in which no cell can become a formula, whatever separator a spreadsheet expects', () => {
  const path = join(folderWith(), 'report.csv');
  const cells = ['=1+1', '+1', '-1', '@SUM(A1)', ' \t=1', '＝1', 'a;=1', 'a\n=1', 'plain-text, "quoted"'];
  writeProblems(
    path,
    cells.map((message) => ({ row: 2, message })),
  );
  const written = parse(readFileSync(path), { bom: true, columns: true }).map(({ problem }: any) => problem);
  expect(written).toEqual([
    "'=1+1",
    "'+1",
    "'-1",
    "'@SUM(A1)",
    "' \t'=1",
    "'＝1",
    "a;'=1",
    "a\n'=1",
    'plain-text, "quoted"',
  ]);
});

// Written by another library, and read through the command line in a far time zone.
describe('a workbook', () => {
  const HEADER = [...RECORDS[0], 'vat'].map((value) => ({ value }));
  const typed = ([number, date, ...rest]) => [
    { value: Number(number), format: '00000' },
    { value: new Date(date), format: 'mm/dd/yy' },
    ...rest.slice(0, 4).map((value) => ({ value })),
    { value: Number(rest[4]) },
    { value: Number(rest[5]) * (1 + Number.EPSILON), format: '#,##0 "€"' },
    { value: 0.2, format: '0%' },
  ];
  const ROWS = RECORDS.slice(1).map(typed as any) as any[];
  async function dryRun(sheets, ...flags) {
    const cwd = folderWith({ 'spec.yaml': SPEC.replace('taxRate: "20"', 'taxRate: "{vat}"') });
    await writeXlsx(Object.entries<any>(sheets).map(([sheet, data]) => ({ sheet, data }))).toFile(
      join(cwd, 'a.xlsx'),
    );
    const env = { ...process.env, TZ: 'America/Adak' };
    return runCli(['batch', 'a.xlsx', '--spec', 'spec.yaml', '--dry-run', '--json', ...flags], { cwd, env });
  }

  it('gives the commands of the CSV, from formatted numbers, dates and percentages', async () => {
    const { json } = await dryRun({
      Notes: [[{ value: 'Read me' }]],
      December: [[{ value: 'Title' }], [], HEADER, ...ROWS],
    });
    expect(json).toEqual((await plan(CSV)).commands);
  });

  it('needs --sheet when two sheets fit', async () => {
    const sheets = { November: [HEADER, ROWS[0]], December: [HEADER, ROWS[2]] };
    expect((await dryRun(sheets)).json.error.message).toContain('choose one with --sheet');
    expect((await dryRun(sheets, '--sheet', 'december')).json).toMatchObject([{ key: 'invoice-00124' }]);
  });

  it('refuses a number that lost digits, and a formula that was never calculated', async () => {
    const rows = [
      ROWS[0].with(0, { value: 1234567890123450000 }),
      ROWS[2].with(7, { type: 'Formula', value: 'G2*2' }),
    ];
    const { code, json } = await dryRun({ Sheet: [HEADER, ...rows] });
    expect(code).toBe(2);
    expect(json.error.problems).toMatchObject([
      at(2, 'number', 'more than 15 digits'),
      at(3, 'unit_price', 'no saved result'),
    ]);
  });
});
