import { askAbout, readAmount } from '../../apps/web/send/amounts';

const inBrowser = (language: string) => Object.assign(globalThis, { navigator: { language } });

it.each([
  ['12,5', '12.5'],
  ['1.234,50', '1234.50'],
  ['1,234.50', '1234.50'],
  ['1\u202f234,50', '1234.50'],
  ['1’234.50', '1234.50'],
  ['12,34,567.5', '1234567.5'],
  ['1.200.000', '1200000'],
  ['1 200', '1200'],
  ['−0,125', '-0.125'],
  [',5', '0.5'],
  ['1234,567', '1234.567'],
  // These have two readings, or none.
  ['1.200', '1.200'],
  ['-1,200', '-1,200'],
  ['1.2.3', '1.2.3'],
  ['1,23.45', '1,23.45'],
  ['1.234.5', '1.234.5'],
  ['12 50', '12 50'],
  ['5 €', '5 €'],
])('the amount %s is sent as %s', (typed, sent) => {
  expect(readAmount(typed, 'decimal')).toBe(sent);
});

it('reads a rate with its sign, and no other text', () => {
  expect(['0,5 %', '8,875', '19'].map((rate) => readAmount(rate, 'percent'))).toEqual([
    '0.5%',
    '8.875',
    '19',
  ]);
  expect(readAmount('1,5', 'iban')).toBe('1,5');
});

it.each([
  ['1.200', 'de', 'en-GB', ['1200', '1.20']],
  ['-1.234', 'en', 'de-DE', ['-1234', '-1.2340']],
  ['1,200', 'en', 'en-GB', ['1200', '1.20']],
  ['1.200', 'en', 'en-GB', undefined],
  ['1.200', 'de-CH', 'en-GB', undefined],
  ['0.125', 'de', 'de-DE', undefined],
])('%s, in a document in %s and a browser in %s, offers %j', (typed, locale, browser, texts) => {
  inBrowser(browser);
  const answers = askAbout(typed, 'decimal', [locale])?.answers.map(({ text }) => text);
  expect(answers).toEqual(texts);
  for (const text of answers ?? []) expect(askAbout(text, 'decimal', [locale])).toBeUndefined();
});
