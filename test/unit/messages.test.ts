import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { bytesOf, folderWith, openDocuments, sampleOf, templateFiles } from '../support/documents';
import { readPdf } from '../support/pdf';
import { ROOT } from '../support/processes';

const table = (file) => JSON.parse(readFileSync(join(ROOT, 'documents/templates/invoice', file), 'utf8'));
const words = table('messages/words.json');
const builtIn = openDocuments();
const invoice = (more) => ({ ...sampleOf('invoice'), ...more });

async function composed(documents, template, data, name = 'default') {
  const result = await documents.message(template, data, name);
  if (result.status !== 'composed') throw new Error(result.message);
  return result.message;
}

describe("the invoice's messages", () => {
  test('are in every language of its labels, each with every word and every blank', () => {
    const shape = (language) =>
      Object.entries<string>(words[language]).map(([key, text]) => [key, text.match(/\{\w+\}/g)?.sort()]);
    expect(Object.keys(words).sort()).toEqual(Object.keys(table('labels.json')).sort());
    for (const language of Object.keys(words)) expect(shape(language)).toEqual(shape('en'));
  });

  test.each(Object.keys(words))('are whole in %s', async (locale) => {
    for (const name of ['default', 'reminder']) {
      const { subject, text, html } = await composed(builtIn, 'invoice', invoice({ locale }), name);
      expect(subject).toContain('INV-1042');
      for (const body of [text, html]) {
        expect(body).toContain(words[locale].closing);
        expect(body).not.toMatch(/[{}]|undefined/);
      }
    }
  });

  test.each([
    ['de-DE', 'EUR', '1.476,13 €'],
    ['de-CH', 'CHF', "CHF 1'476.13"],
    ['en-US', 'JPY', '¥1,476'],
    ['en-IN', 'KWD', 'KWD 1,476.132'],
    ['fr', 'EUR', '1 476,13 €'],
  ])('state the total that the PDF prints, in %s and %s', async (locale, currency, total) => {
    const data = invoice({ locale, currency });
    const plain = (text) => text.replace(/\s/g, ' ').replace('’', "'");
    expect(plain((await composed(builtIn, 'invoice', data)).text)).toContain(total);
    expect(plain(readPdf(await bytesOf(builtIn, 'invoice', data)).text)).toContain(total);
  });

  test("keep a user's text as text", async () => {
    const text = '<img src=x> & {{ data }} {number}';
    const data = invoice({
      number: '1\r\nBcc: x@example.com',
      seller: { name: text },
      payment: `${text}\nmore`,
    });
    const message = await composed(builtIn, 'invoice', data);
    expect(message.subject).toBe(`Invoice 1 Bcc: x@example.com from ${text}`);
    expect(message.text).toContain(text);
    expect(message.html).not.toContain('<img');
    expect(message.html).toContain('&lt;img src=x&gt; &amp; {{ data }} {number}<br />');
  });
});

describe("a template's own message", () => {
  const withMessages = (files) =>
    openDocuments({
      templates: folderWith({
        ...templateFiles('note', 'Hello'),
        ...Object.fromEntries(
          Object.entries(files).map(([name, text]) => [`note/messages/${name}.liquid`, text]),
        ),
      }),
    });

  test('is taken whole from the nearest locale', async () => {
    const documents = withMessages({
      'default.subject': 'Note',
      'default.text': 'Hello',
      'default.html': '<p>Hello</p>',
      // As Notepad saves it.
      'default.de.subject': '\ufeffNotiz\r\n',
      'default.de.text': '\ufeffHallo,\r\n{{ data.sum | money: "EUR" }} bis {{ data.due | date }}\r\n',
    });
    expect(await composed(documents, 'note', { locale: 'de-AT', sum: '5', due: '2027-01-02' })).toEqual({
      subject: 'Notiz',
      text: 'Hallo,\n€\u00a05,00 bis 2. Jänner 2027',
    });
    expect(await composed(documents, 'note', { locale: 'fr' })).toEqual({
      subject: 'Note',
      text: 'Hello',
      html: '<p>Hello</p>',
    });
  });

  test.each([
    ['a misspelt name', 'Hello\n{{ data.nmae }}', /default\.html\.liquid:2: undefined variable/],
    ['an unknown filter', '{{ data.name | shout }}', /:1: undefined filter: shout/],
    ['text for money', '{{ data.name | money: "EUR" }}', /needs a decimal/],
    ['a tag that would not escape', '{% echo data.name %}', /echo/],
    ['a file outside its folder', '{% render "../main.typ" %}', /main\.typ/],
    ['an endless list', '{% for n in (1..999999999) %}{{ n }}{% endfor %}', /limit/],
  ])('stops at %s, and quotes no data', async (_, html, words) => {
    const documents = withMessages({ 'default.subject': 'Note', 'default.html': html });
    const result = await documents.message('note', { name: 'Private' }, 'default');
    expect(result).toEqual({
      status: 'stopped',
      cause: 'template-error',
      message: expect.stringMatching(words),
    });
    expect(JSON.stringify(result)).not.toContain('Private');
  });
});
