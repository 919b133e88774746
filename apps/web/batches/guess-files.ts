// First guesses for rows that bring their own PDFs: which column names the file, and which say what it is.
import { type Column, HEADINGS, named, plain } from './guess';
import { columnIn, FILE, isUsable, type Spec, valueAt, withValue } from './mapping';

/** The totals with tax come first, since a bare "Amount" may be the net one. */
const AMOUNT =
  'totalamount grandtotal invoicetotal grossamount gross total bruttobetrag brutto rechnungsbetrag gesamtbetrag gesamt summe totalttc montantttc importetotal totale totaal totaalbedrag kwotabrutto valortotal invoiceamount amount betrag montant importe importo bedrag kwota valor';
const USUAL: Record<string, string> = {
  number: `${HEADINGS.number} number`,
  customer: `customername ${HEADINGS['customer.name']}`,
  date: `date ${HEADINGS.date}`,
  amount: AMOUNT,
  currency: `currency ${HEADINGS.currency}`,
};

/** By how a heading begins, what the sheet calls its documents, and in which language. */
const TITLES: [heading: RegExp, title: string, locale?: string][] = [
  [/^invoice/, 'Invoice'],
  [/^(rechnung|renr|rgnr)/, 'Rechnung', 'de'],
  [/facture$/, 'Facture', 'fr'],
  [/factura$/, 'Factura', 'es'],
  [/fattura$/, 'Fattura', 'it'],
  [/^factuur/, 'Factuur', 'nl'],
  [/faktury$/, 'Faktura', 'pl'],
  [/fatura$/, 'Fatura', 'pt'],
];

/** "$" is left out, since it is the sign of many. */
function guessCurrency({ name, samples }: Column): string | undefined {
  const text = [name, ...samples].join(' ').replaceAll('€', ' EUR ').replaceAll('£', ' GBP ');
  const codes = new Set(
    text.match(/\b[A-Z]{3}\b/g)?.filter((code) => Intl.supportedValuesOf('currency').includes(code)),
  );
  return codes.size === 1 ? [...codes][0] : undefined;
}

const fold = (name: string): string => name.normalize('NFC').toLowerCase().replaceAll('\\', '/');
const withoutFolders = (name: string): string => name.slice(name.lastIndexOf('/') + 1);

/** What may stand around a number in the files' names, as "Invoice_" and ".pdf" do. */
function listSurroundings({ samples }: Column, files: string[]): [before: string, after: string][] {
  const found = samples.filter(Boolean).flatMap((cell) =>
    files.map(withoutFolders).flatMap((name): [string, string][] => {
      const [before = '', after, more] = name.split(cell);
      // Part of a longer number would be another invoice's.
      const isWhole = after !== undefined && more === undefined && !/\d$/.test(before) && !/^\d/.test(after);
      return isWhole && !/[{}]/.test(name) ? [[before, after]] : [];
    }),
  );
  return [...new Map(found.map((pair) => [pair.join('/'), pair])).values()];
}

/** Nothing where two guesses fit equally well, since a wrong one would send a customer another's invoice. */
export function guessFile(columns: Column[], files: string[], number?: Column): string | undefined {
  const known = new Set(files.flatMap((name) => [fold(name), withoutFolders(fold(name))]));
  const weigh = ({ name, samples }: Column, [before, after]: [string, string], rank: number) => ({
    text: `${before}{${name}}${after}`,
    rank,
    hits: new Set(
      samples
        .map((cell) => fold(before + cell + after))
        .filter((each) => known.has(each) || known.has(`${each}.pdf`)),
    ).size,
  });
  const namesFiles = ({ samples }: Column): boolean => samples.some((cell) => /\.pdf$/i.test(cell));
  const guesses = [
    ...columns.map((column) => weigh(column, ['', ''], namesFiles(column) ? 3 : column === number ? 2 : 0)),
    ...(number ? listSurroundings(number, files).map((around) => weigh(number, around, 1)) : []),
  ]
    // One file that fits several rows, as the terms do, is nobody's invoice.
    .filter(({ hits, rank }) => hits > (rank ? 0 : 1))
    .sort((a, b) => Math.sign(b.hits - 1) - Math.sign(a.hits - 1) || b.rank - a.rank || b.hits - a.hits);
  const [best, next] = guesses;
  return best?.rank === next?.rank && best?.hits === next?.hits ? undefined : best?.text;
}

/** Fills in what is not set. `files`: the names in the ZIP. */
export function guessOwnFiles(given: Spec, all: Column[], files: string[] = []): Spec {
  const columns = all.filter(isUsable);
  let spec = given;
  const fill = (path: (string | number)[], value?: string): void => {
    if (value && valueAt(spec, path) === undefined) spec = withValue(spec, path, value);
  };
  const about = (name: string): string[] => ['document', 'about', name];
  const findColumn = (field: string): Column | undefined =>
    columns.find(({ name }) => name === columnIn(valueAt(spec, about(field))));

  for (const [field, headings] of Object.entries(USUAL)) {
    const column = named(columns, headings.split(' '));
    fill(about(field), column && `{${column.name}?}`);
  }
  const [number, amount] = [findColumn('number'), findColumn('amount')];
  const [, title, locale] = TITLES.find(([heading]) => heading.test(plain(number?.name ?? ''))) ?? [];
  fill(about('title'), title);
  fill(about('locale'), locale);
  fill(about('currency'), amount && guessCurrency(amount));
  fill(FILE, guessFile(columns, files, number));
  // The key that the invoice template gets, so that a number which went that way does not go again.
  const identity = number?.name ?? columnIn(valueAt(spec, FILE));
  fill(['key'], identity && `${title ? 'invoice' : 'document'}-{${identity}}`);
  return spec;
}
