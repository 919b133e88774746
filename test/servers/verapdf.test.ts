import { execFileSync, spawnSync } from 'node:child_process';
import { join } from 'node:path';
import { goldenData } from '../e-invoices/golden';
import { bytesOf, folderWith, lines, openDocuments, sampleOf } from '../support/documents';

const documents = openDocuments();
const SVG = '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 9 9"><circle r="9" opacity=".5"/></svg>';

test('veraPDF passes the plain and the Factur-X PDFs, and fails one whose metadata is not described', async () => {
  const invoice = { ...goldenData('invoice'), logo: `data:image/svg+xml;base64,${btoa(SVG)}` };
  const facturX = (data) => bytesOf(documents, 'invoice', { ...data, format: 'factur-x' });
  const sound = Buffer.from(await facturX(invoice));
  const files = {
    'letter.pdf': await bytesOf(documents, 'letter', sampleOf('letter')),
    'plain.pdf': await bytesOf(documents, 'invoice', invoice),
    'factur-x.pdf': sound,
    'credit-note.pdf': await facturX(goldenData('credit-note')),
    'corrected.pdf': await facturX({
      ...invoice,
      type: 'corrected-invoice',
      precedingInvoice: { number: 'RE-7' },
      paymentMeans: 'direct-debit',
      mandate: { id: 'M-7' },
      taxCurrency: { currency: 'PLN', rate: '4.3' },
      deliverTo: { city: 'Ulm', country: 'DE' },
    }),
    'long.pdf': await facturX({ ...invoice, items: lines(70), taxRate: '19' }),
    'broken.pdf': Buffer.from(sound.toString('latin1').replaceAll('fx:Version', 'fx:Variant'), 'latin1'),
  };
  const bin = execFileSync('bash', [join(__dirname, 'conda-package.sh'), 'verapdf', '1.31'])
    .toString()
    .trim();
  const { stdout } = spawnSync(join(bin, 'verapdf'), ['--format', 'text', ...Object.keys(files)], {
    cwd: folderWith(files),
    env: { ...process.env, JAVACMD: join(bin, 'java') },
    encoding: 'utf8',
  });
  const verdicts = [...stdout.matchAll(/^(PASS|FAIL) .*\/(\S+) (\w+)$/gm)];
  expect(
    Object.fromEntries(verdicts.map(([, verdict, name, level]) => [name, `${verdict} ${level}`])),
  ).toEqual({
    'letter.pdf': 'PASS 2a',
    'plain.pdf': 'PASS 2a',
    'factur-x.pdf': 'PASS 3a',
    'credit-note.pdf': 'PASS 3a',
    'corrected.pdf': 'PASS 3a',
    'long.pdf': 'PASS 3a',
    'broken.pdf': 'FAIL 3a',
  });
});
