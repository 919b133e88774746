import { batchOf, invoiceSpec, workbookOf } from '../support/batch-reading';
import { folderWith } from '../support/documents';
import { runCli } from '../support/processes';

const MB = 2 ** 20;
const SPEC = invoiceSpec({ notes: '{notes}' });
const text = (words) => `<c t="inlineStr"><is><t>${words}</t></is></c>`;
const SHARED = '<c t="s"><v>0</v></c>';
const workbook = (cells, shared = '') =>
  workbookOf(`<row>${text('number')}${text('notes')}</row><row>${text(1)}${cells}</row>`, {
    strings: `<si><t>${shared}</t></si>`,
  });

/** A process that passes its heap's limit is aborted, and prints no JSON. */
async function dryRunInSmallHeap(name, content) {
  const cwd = folderWith({ [name]: content, 'spec.yaml': SPEC });
  const env = { ...process.env, NODE_OPTIONS: '--max-old-space-size=128' };
  return runCli(['batch', name, ...(name.endsWith('.jsonl') ? [] : ['--spec', 'spec.yaml']), '--dry-run'], {
    cwd,
    env,
  });
}

it.each<any>([
  [
    'a row of 20 MB of separators',
    'a.csv',
    () => `number,notes\n1${','.repeat(20 * MB)}`,
    'row 2 holds more',
  ],
  ['a cell of 20 MB', 'a.csv', () => `number,notes\n1,${'x'.repeat(20 * MB)}`, 'row 2 holds more'],
  ['50 MB of empty lines', 'a.jsonl', () => '\n'.repeat(50 * MB), 'has more'],
  ['a line of 20 MB', 'a.jsonl', () => `[${'{},'.repeat(7 * MB)}{}]`, 'row 1 holds more'],
  [
    "a workbook's cell of 70 MB",
    'a.xlsx',
    () => workbook(text('ж'.repeat(35 * MB))),
    'row 2 has a cell of more',
  ],
  ['a shared text of 70 MB', 'a.xlsx', () => workbook(SHARED, 'ж'.repeat(35 * MB)), 'has a cell of more'],
])('refuses %s within a heap of 128 MB', async (_, name, content, cause) => {
  expect(await dryRunInSmallHeap(name, content())).toMatchObject({
    code: 2,
    stderr: expect.stringContaining(`${cause} than the limit of`),
  });
});

it('keeps only the columns of the spec, however many a row has', async () => {
  const others = ','.repeat(16_000);
  const rows = Array.from({ length: 1000 }, (_, index) => `${index},Thanks${others}`);
  expect(await dryRunInSmallHeap('a.csv', [`number,notes${others}`, ...rows].join('\n'))).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('Checked 1000 row(s)'),
  });
});

it.each<any>(
  [
    ['a.csv', `number,notes\n1,${'x'.repeat(MB + 1)}`, 'row 2 has a cell of more than the limit'],
    ['a.csv', `number,notes\n1${','.repeat(16_384)}`, 'row 2 has more than the limit of 16384 cells'],
    ['a.xlsx', workbook(SHARED.repeat(5), 'x'.repeat(MB)), 'row 2 holds more than the limit'],
  ].map(([name, content, cause]) => ({ name, content, cause })),
)('refuses $name when $cause', async ({ name, content, cause }) => {
  await expect(batchOf(content, { name, spec: SPEC })).rejects.toThrow(cause);
});

it('takes the longest cell in a column that the spec does not use', async () => {
  const longest = '語'.repeat(MB);
  for (const [name, content] of [
    ['a.csv', `number,notes,more\n1,Thanks,${longest}`],
    ['a.xlsx', workbook(text('Thanks') + SHARED, longest)],
  ])
    expect(await batchOf(content, { name, spec: SPEC })).toMatchObject({
      commands: [{ key: '1' }],
      problems: [],
    });
});

it('does not count the empty rows that a spreadsheet writes below its data', async () => {
  const { commands } = await batchOf(`number,notes\n1,Thanks\n${',\n'.repeat(250_001)}`, { spec: SPEC });
  expect(commands).toHaveLength(1);
});
