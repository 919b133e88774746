import { Z29cClient } from '../../client/client';
import { takeBytes } from '../../client/uploads';
import { Config } from '../../config/config';
import { checkCommand } from '../../delivery/check-command';
import { createDocuments } from '../../documents/create-documents';
import { createDescriber } from '../../documents/describe';
import { documentSettings } from '../../documents/settings';
import { commandDigest, parseCommand } from '../../protocol/command';
import { UPLOAD_TEMPLATE } from '../../protocol/files';
import { digestOfBytes } from '../../protocol/identity';
import { problemsOf } from '../../protocol/problems';
import { at, batchOf } from '../support/batch-reading';
import { folderWith, openDocuments } from '../support/documents';
import { ABOUT, freshPdf, OWN_FILE_HEADER, ownFileSpec, pdfSaying } from '../support/own-files';

const documents = openDocuments();
const upload = () => digestOfBytes(freshPdf());
const written = (document, more = {}): any => ({
  subject: 'acme',
  key: 'k',
  document,
  deliveries: [{ destination: 'a' }],
  ...more,
});
const commandWith = (document, more?) => parseCommand(written({ upload: upload(), ...document }, more));
const problem = (field, cause) => [{ field, message: expect.stringContaining(cause) }];

describe('about', () => {
  test.each([
    [{ amount: '1,234.50' }, 'amount', 'no grouping'],
    [{ amount: '12,50' }, 'amount', 'a point'],
    [{ amount: '1.234' }, 'amount', 'mark of thousands'],
    [{ amount: '1.000', currency: 'JPY' }, 'amount', 'mark of thousands'],
    [{ amount: 1.234 }, 'amount', 'mark of thousands'],
    [{ amount: '10.1234' }, 'amount', 'round it'],
    [{ amount: 0.1 + 0.2 }, 'amount', 'lost digits'],
    [{ currency: undefined }, 'currency', 'is needed with an amount'],
    [{ currency: '€' }, 'currency', 'ISO 4217'],
    [{ date: '01/12/2026' }, 'date', 'YYYY-MM-DD'],
    [{ title: 'Invoice\r\nBcc: x@example.com' }, 'title', 'line breaks'],
    [{ total: '1' }, 'total', 'not a known field'],
  ])('%j is invalid', (change, field, cause) => {
    expect(problemsOf(() => commandWith({ about: { ...ABOUT, ...change } }))).toEqual(
      problem(`document.about.${field}`, cause),
    );
  });

  test('a currency or a locale that does not exist is refused', async () => {
    const command = commandWith({ about: { ...ABOUT, currency: 'EUX', locale: 'German' } });
    const { refusals } = await checkCommand({ documents }, command);
    expect(refusals?.map(({ field }) => field)).toEqual(['document.about.currency', 'document.about.locale']);
  });

  test.each([
    [1234.5, 'EUR', '1234.50'],
    ['-12.5000', 'EUR', '-12.50'],
    ['1500.00', 'JPY', '1500'],
    ['1.234', 'KWD', '1.234'],
  ])('%j %s is listed as %s', (amount, currency, listed) => {
    const { document } = commandWith({ about: { number: 7, amount, currency } });
    expect(createDescriber()(document, 'acme').facts).toEqual({ number: '7', amount: listed, currency });
  });

  test.each(['about', 'version'])('%s is not for a rendered document', (field) => {
    const document = { template: 'letter', data: {}, [field]: field === 'about' ? {} : '1' };
    expect(problemsOf(() => parseCommand(written(document)))).toEqual(
      problem(`document.${field}`, 'uploaded'),
    );
  });
});

test('a version makes only the bytes count for nothing', () => {
  const digest = (document, filename = 'Hours.pdf') =>
    commandDigest(
      commandWith({ about: ABOUT, ...document }, { attachments: [{ filename, upload: upload() }] }),
    );
  expect(digest({ version: '1' })).toBe(digest({ version: 1 }));
  const others = [
    digest({ version: '1' }),
    digest({ version: '2' }),
    digest({ version: '1', about: { ...ABOUT, amount: '1' } }),
    digest({ version: '1' }, 'Terms.pdf'),
    digest({}),
    digest({}),
  ];
  expect(new Set(others).size).toBe(others.length);
});

test.each([
  [{ state: 'recorded' }, false],
  [{ state: 'blocked', reasonCode: 'missing-upload' }, true],
])('under a version, the repeat of a delivery that is %j uploads its file: %s', async (known, isUploaded) => {
  const upload = jest.fn();
  const check = (_, uploadFiles) => uploadFiles().then(() => ({ status: 'already-accepted' }));
  const client = Object.assign(new Z29cClient({} as any), {
    access: { check, upload },
    temporal: { keyWindowMs: async () => 0 },
    status: async () => ({ digest: 'known', ...known }),
  }) as any;
  await client.submit(written({ bytes: freshPdf(), version: '1' }));
  expect(upload).toHaveBeenCalledTimes(Number(isUploaded));
});

describe('the message of an upload', () => {
  const compose = async (about, using = documents, name = 'default') =>
    ((await using.message(UPLOAD_TEMPLATE, about, name, 'acme')) as any).message;

  test('is in its locale, and its facts stay text', async () => {
    const { subject, text, html } = await compose({ ...ABOUT, number: '<b>&{{ 1 }}' });
    expect(subject).toBe('Rechnung <b>&{{ 1 }}');
    expect(text).toBe(
      'Guten Tag,\n\nim Anhang erhalten Sie: Rechnung <b>&{{ 1 }}.\n\nDatum: 1. Dezember 2026\nBetrag: 1.234,50\u00a0€\n\nMit freundlichen Grüßen',
    );
    expect(html).toContain('Sie: <bdi>Rechnung &lt;b&gt;&amp;{{ 1 }}</bdi>.');
  });

  test('needs no fact, in any language of the invoice', async () => {
    expect(await compose({})).toMatchObject({
      subject: 'Document',
      text: 'Hello,\n\nPlease find attached: Document.\n\nKind regards',
    });
    const locales = Object.keys(require('../../documents/templates/invoice/labels.json'));
    const messages = await Promise.all(locales.map((locale) => compose({ ...ABOUT, locale })));
    expect(new Set(messages.map(({ text }) => text.split('\n')[2])).size).toBe(locales.length);
  });

  test("may be the operator's own", async () => {
    const templates = folderWith({
      '_upload/messages/due.subject.liquid': '{{ data.customer }}',
      '_upload/messages/due.text.liquid': 'Pay {{ data.amount | money }}.',
    });
    const own = createDocuments(documentSettings(new Config({ templates })));
    expect(await compose(ABOUT, own, 'due')).toEqual({
      subject: 'Müller & Söhne',
      text: 'Pay 1.234,50\u00a0€.',
    });
    expect((await own.templates('acme')).map(({ name }) => name)).not.toContain(UPLOAD_TEMPLATE);
  });
});

test.each([
  [{ bytes: freshPdf() }, false, '"gateway" or "config"'],
  [{ bytes: freshPdf().toString('base64') }, true, 'must be a Buffer'],
  [{ bytes: Buffer.from('<html>') }, true, 'is not a PDF'],
  [{ bytes: Buffer.alloc(26 * 2 ** 20) }, true, 'limit of 25 MB'],
  [{ bytes: freshPdf(), template: 'letter' }, true, 'takes the place of'],
])('bytes that cannot go are refused, case %#', (document, canUpload, cause) => {
  expect(problemsOf(() => takeBytes(written(document), canUpload))).toEqual(problem('document.bytes', cause));
});

describe('a sheet of existing files', () => {
  const more = {
    'pdfs/1.pdf': pdfSaying('1'),
    ['pdfs/Zoë.PDF'.normalize('NFD')]: pdfSaying('2'),
    'pdfs/3.pdf': pdfSaying('3'),
  };
  const spec = ownFileSpec('acme', [{ destination: 'a' }], { file: 'pdfs/{pdf}' });
  const read = (rows, options = {}) =>
    batchOf([OWN_FILE_HEADER, ...rows].join('\n'), { spec, more, ...options });

  test('fills about in its locale, finds each file, and names the one that is left', async () => {
    const rows = ['1,Ana,1.12.2026,"1.234,5 €",1', '2,,2026-12-02,-5,Zoë.pdf'];
    const { commands, problems, warnings } = await read(rows, { locale: 'de' });
    expect(problems).toEqual([]);
    expect(commands.map(({ document }) => document)).toMatchObject([
      { filename: '1.pdf', about: { number: '1', customer: 'Ana', date: '2026-12-01', amount: '1234.50' } },
      { filename: 'Zoë.pdf', about: { amount: '-5.00' } },
    ]);
    expect(warnings).toEqual([
      { file: 'pdfs/3.pdf', message: 'no row names "pdfs/3.pdf", so it is not sent' },
    ]);
  });

  test('stops at ambiguous money, a missing file, and a file that was filled down', async () => {
    const { problems } = await read([
      '1,Ana,2026-12-01,1.234,1.pdf',
      '2,Ben,2026-12-01,$5,3.pdf',
      '3,Cy,2026-12-01,5,4.pdf',
      '4,Dee,2026-12-01,5,Zoë.pdf',
      '5,Eli,2026-12-01,5,Zoë.pdf',
    ]);
    expect(problems).toEqual([
      at(2, 'amount', 'Invoice 1: "1.234"'),
      at(3, 'amount', "no sign of the document's currency"),
      at(4, 'pdf', 'Invoice 3: "pdfs/4.pdf" is not there'),
      at(6, 'pdf', 'gives the same file as row 5'),
    ]);
  });
});
