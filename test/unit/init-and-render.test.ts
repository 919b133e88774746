import { appendFileSync, existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { folderWith } from '../support/documents';
import { readPdf } from '../support/pdf';
import { runCli } from '../support/processes';

it('makes a project whose template renders and whose batch passes, and shows a template error by file and line', async () => {
  const cwd = folderWith();
  const z29c = (...args) => runCli(args, { cwd });
  expect((await z29c('init')).code).toBe(0);

  expect((await z29c('render', 'my-invoice', '--out', 'a.pdf')).code).toBe(0);
  expect(readPdf(readFileSync(join(cwd, 'a.pdf'))).text).toContain('Total €1,476.13');
  expect((await z29c('batch', 'invoices.csv', '--spec', 'invoices.spec.yaml', '--dry-run')).stdout).toBe(
    'Checked 3 row(s), which make 2 command(s). Nothing was sent; --json prints them.\n\n' +
      '  New               2\n  Total to be sent  3193.32 EUR\n',
  );

  const source = join(cwd, 'templates/my-invoice/main.typ');
  const line = readFileSync(source, 'utf8').split('\n').length;
  appendFileSync(source, '#totl\n');
  expect(await z29c('render', 'my-invoice', '--out', 'b.pdf')).toMatchObject({
    code: 2,
    stderr: `Invalid template:\n  my-invoice/main.typ:${line}:2: unknown variable: totl\n`,
  });
  expect(existsSync(join(cwd, 'b.pdf'))).toBe(false);
});

it('writes nothing into a folder that already has one of its files', async () => {
  const cwd = folderWith({ 'invoices.csv': 'mine' });
  expect(await runCli(['init', '--json'], { cwd })).toMatchObject({
    code: 1,
    json: { error: { files: ['invoices.csv'] } },
  });
  expect(readFileSync(join(cwd, 'invoices.csv'), 'utf8')).toBe('mine');
  expect(existsSync(join(cwd, 'z29c.yaml'))).toBe(false);
});
