import { bytesOf, folderWith, openDocuments, sampleOf, templateFiles } from '../support/documents';
import { readPdf } from '../support/pdf';

const FOOTER = `#import "/z29c/lib.typ": *
#show: business-page.with(title: "Notice", footer: data.footer)
#lorem(1200)`;
const documents = openDocuments({ templates: folderWith(templateFiles('footer', FOOTER)) });
const letter = (body) => ({ ...sampleOf('letter'), body });

it('prints text around a byte-order mark as if it were not there', async () => {
  const [marked, clean] = ['Refund -\ufeff500.00', 'Refund -500.00'];
  expect(await bytesOf(documents, 'letter', letter(marked))).toEqual(
    await bytesOf(documents, 'letter', letter(clean)),
  );
});

it('needs no font for any space or invisible character', async () => {
  const inkless = Array.from({ length: 0xe0200 }, (_, code) => String.fromCodePoint(code)).filter((one) =>
    /[\p{DI}\p{Z}]/u.test(one),
  );
  const body = inkless.map((one) => `a${one}b -${one}5 ${one}`).join(' ');
  expect(readPdf(await bytesOf(documents, 'letter', letter(`${body} The end`))).text).toContain('The end');
});

it('still names a visible character that has no font', async () => {
  expect(await documents.render('letter', letter('\ufeff東'))).toMatchObject({
    cause: 'missing-glyph',
    message: expect.stringMatching(/^no font has "東" \(U\+6771\);/),
  });
});

it.each([3, 40])('prints all of a footer of %d clauses on every page', async (clauses) => {
  const footer = `${'Registered in Exampleton, '.repeat(clauses)}IBAN XX00123456789`;
  const { pages } = readPdf(await bytesOf(documents, 'footer', { footer }));
  expect(pages.length).toBeGreaterThan(1);
  for (const { text } of pages) expect(text.replace(/\s+/g, ' ')).toContain(footer);
});

it('stops rather than print a footer over the page', async () => {
  expect(await documents.render('footer', { footer: 'word '.repeat(2000) })).toMatchObject({
    cause: 'template-error',
    message: expect.stringContaining('the footer would fill'),
  });
});
