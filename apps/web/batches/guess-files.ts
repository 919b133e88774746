// First guesses for rows that bring their own PDFs: which column names the file, and which say what it is.
import { type Column, HEADINGS, named, plain } from './guess';
import { guessFileColumn } from './guess-file-column';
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
  fill(FILE, guessFileColumn(columns, files, number));
  // The key that the invoice template gets, so that a number which went that way does not go again.
  const identity = number?.name ?? columnIn(valueAt(spec, FILE));
  fill(['key'], identity && `${title ? 'invoice' : 'document'}-{${identity}}`);
  return spec;
}
