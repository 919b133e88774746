// First guesses at which column is which field. A person sees each of them, and the documents, before anything goes.
import deburr from 'lodash.deburr';
import type { Capabilities } from '../../../protocol/api';
import type { Columns } from '../../../protocol/batch-api';
import { withDefaults } from '../../../protocol/defaults';
import { documentFacts, inReadersLanguage } from '../../../protocol/document-facts';
import { templateNamed } from '../send/draft';
import { holdsAddresses } from '../send/schema';
import {
  columnIn,
  documentFields,
  isUsable,
  type MappedField,
  readTemplate,
  type Spec,
  stepFields,
  toPlaceholder,
  valueAt,
  withValue,
} from './mapping';

export type Column = Columns['columns'][number];

/** Usual headings, by a field's place in a template's data: English, German, French, Spanish, Italian, Dutch, Polish, Portuguese. */
export const HEADINGS: Record<string, string> = {
  number:
    'invoicenumber invoiceno invoicenr invoiceid invno invoice documentnumber docnumber no nr rechnungsnummer rechnungsnr rechnung renr rgnr belegnummer belegnr nummer numerodefacture nofacture ndefacture nfacture facture numero numerodefactura factura numerofattura fattura factuurnummer factuurnr numerfaktury nrfaktury numerodafatura fatura',
  date: 'invoicedate issuedate issued txndate rechnungsdatum belegdatum datum datedefacture datefacture fecha fechadefactura data datafattura factuurdatum datawystawienia',
  dueDate:
    'due paymentdue payby fallig falligam falligkeit falligkeitsdatum faellig faelligkeit zahlbarbis echeance datedecheance vencimiento scadenza vervaldatum terminplatnosci vencimento',
  reference:
    'ref ponumber ordernumber order referenz bestellnummer auftragsnummer referencia riferimento referentie',
  currency: 'currencycode wahrung waehrung devise moneda valuta waluta moeda',
  'customer.name':
    'customer client clientname contactname company name billto kunde kundenname firma empfanger nomduclient nom cliente nombre ragionesociale klant klantnaam naam nabywca klient',
  'customer.email':
    'email emailaddress mail emailadresse kundenemail courriel correo correoelectronico emailadres',
  'customer.taxId': 'vatid vatnumber vatno ustid ustidnr numerodetva nif cif partitaiva btwnummer nip',
  'items.description':
    'item product service beschreibung bezeichnung leistung artikel libelle designation descripcion concepto descrizione omschrijving opis descricao',
  'items.quantity':
    'qty hours units menge anzahl stunden quantite qte cantidad quantita aantal ilosc quantidade',
  'items.unit': 'uom einheit unite unidad unita eenheid jednostka unidade',
  'items.unitPrice':
    'price unitamount unitcost netprice rate einzelpreis stuckpreis nettopreis preis prixunitaire puht prix preciounitario precio prezzounitario prezzo stukprijs prijs cenanetto cena precounitario preco',
  'items.taxRate':
    'vat vatrate tax mwst mwstsatz ust ustsatz steuersatz tva tauxdetva iva aliquota btw btwtarief stawkavat',
  notes: 'note comment bemerkung hinweis remarque notas opmerking uwagi',
  recipient: 'name customer empfanger kunde destinataire destinatario',
};
const DISCOUNT =
  'discount disc linediscount rabatt nachlass remise descuento dto sconto korting rabat desconto';
const STREET =
  'address street addressline1 address1 poaddressline1 strasse anschrift adresse rue direccion indirizzo adres straat ulica morada';
const POSTCODE =
  'postcode postalcode zip zipcode popostalcode plz postleitzahl codepostal codigopostal cap kodpocztowy';
const TOWN = 'city town pocity ort stadt ville ciudad citta plaats woonplaats miasto cidade';
const COUNTRY = 'country pocountry land pays pais paese kraj';

/** What stands in brackets is a unit, as in "Preis (EUR)". */
export const plain = (text: string): string =>
  deburr(text)
    .toLowerCase()
    .replace(/\(.*?\)|[^\p{L}\p{N}]/gu, '');

export const named = (columns: Column[], names: string[]): Column | undefined =>
  names.map((name) => columns.find((column) => plain(column.name) === name)).find(Boolean);

const holdsEmails = ({ samples }: Column): boolean =>
  samples.some(Boolean) && samples.every((cell) => !cell || /\S@\S/.test(cell));

/** Only if its heading or its cells say that it is a percentage: a bare "Discount" is as often an amount. */
function findDiscount(columns: Column[]): Column | undefined {
  const percent = /%|percent|prozent|pct|rate$/;
  return columns.find(
    ({ name, samples }) =>
      DISCOUNT.split(' ').includes(plain(name).replace(/(in)?(percent(age)?|prozent|pct|rate)?$/, '')) &&
      (percent.test(name.toLowerCase()) || samples.some((cell) => cell.endsWith('%'))),
  );
}

/** The likeliest first. A field's own name alone is not enough inside a party: "Name" is the customer's, not the seller's. */
function namesFor({ path, titles, isExtra, choices }: MappedField): string[] {
  const parts = path.slice(2).filter((part) => part !== '$rows');
  // A column "Type", "Amount" or "Discount" is more often something else.
  if (isExtra || choices)
    return parts.length > 1 || /[A-Z]/.test(String(parts)) ? [plain(parts.join(''))] : [];
  const own = parts.length === 1 || path.includes('$rows') ? [String(parts.at(-1)), titles.at(-1) ?? ''] : [];
  const usual = Object.hasOwn(HEADINGS, parts.join('.')) ? HEADINGS[parts.join('.')]?.split(' ') : [];
  return [parts.join(''), titles.join(''), ...own, ...(usual ?? [])].map(plain);
}

/** The customer's address, as fields of the spec. An e-invoice needs its parts apart. */
function guessAddress(columns: Column[], isApart: boolean): Spec {
  const [street, postcode, city, country] = [STREET, POSTCODE, TOWN, COUNTRY].map((names) => {
    const column = named(columns, names.split(' '));
    return column && toPlaceholder(column.name, { required: false });
  });
  const address = (isApart ? [street] : [street, [postcode, city].filter(Boolean).join(' '), country]).filter(
    Boolean,
  );
  const fields = {
    address: address.length ? address : undefined,
    ...(isApart && { postcode, city, country }),
  };
  return Object.fromEntries(Object.entries(fields).filter(([, value]) => value));
}

/** Only where the cells leave no doubt that the comma is the decimal mark. */
export function guessLocale(columns: Column[]): string | undefined {
  const cells = columns.flatMap(({ samples }) => samples);
  const hasCommas = cells.some((cell) => /^-?(\d+|\d{1,3}(\.\d{3})+),\d\d?$/.test(cell));
  return hasCommas && !cells.some((cell) => /^-?[\d,]+\.\d\d?$/.test(cell)) ? 'de' : undefined;
}

const FILENAME = ['document', 'filename'];

/** Such as "Rechnung {No}.pdf". Where the rows differ in language or in kind, the number alone is true of all. */
function guessFilename(spec: Spec, capabilities: Capabilities): string | undefined {
  const { schema = {}, defaults, titles } = templateNamed(readTemplate(spec), capabilities) ?? {};
  const data = withDefaults(valueAt(spec, ['document', 'data']), defaults);
  const number = columnIn(valueAt(data, ['number']));
  const { title = readTemplate(spec) } = inReadersLanguage(documentFacts(schema, data), data, titles);
  const varies = columnIn(title) || (titles && columnIn(valueAt(data, ['locale'])));
  return number && `${varies ? '' : `${title} `}{${number}}.pdf`;
}

/** A file name that nobody typed follows the document. */
export function followFilename(before: Spec, after: Spec, capabilities: Capabilities): Spec {
  const usual = guessFilename(before, capabilities);
  const isUsual = usual && [before, after].every((spec) => valueAt(spec, FILENAME) === usual);
  return isUsual ? withValue(after, FILENAME, guessFilename(after, capabilities)) : after;
}

/** Fills in the fields of a template that are not set, and the key and the file name if it finds a number. */
export function guessTemplateData(given: Spec, all: Column[], capabilities: Capabilities): Spec {
  let spec = given;
  const fields = documentFields(spec, capabilities);
  const format = fields.find(({ path }) => path.at(-1) === 'format');
  const isEInvoice =
    Boolean(format) && (valueAt(spec, format?.path ?? []) ?? format?.fallback ?? 'pdf') !== 'pdf';
  const taken = fields.map(({ path }) => columnIn(valueAt(spec, path)));
  let columns = all.filter((column) => isUsable(column) && !taken.includes(column.name));
  for (const field of fields.filter(({ path }) => valueAt(spec, path) === undefined)) {
    const place = field.path.slice(2).join('.');
    const column =
      named(columns, namesFor(field)) ??
      (place === 'customer.email' ? columns.find(holdsEmails) : undefined) ??
      (place === 'items.$rows.discount' ? findDiscount(columns) : undefined);
    const address = place === 'customer.address.0' ? Object.entries(guessAddress(columns, isEInvoice)) : [];
    for (const [name, value] of address) spec = withValue(spec, [...field.path.slice(0, -2), name], value);
    if (!address.length && column) spec = withValue(spec, field.path, toPlaceholder(column.name, field));
    columns = columns.filter((other) => other !== column);
  }
  const number = columnIn(valueAt(spec, ['document', 'data', 'number']));
  if (!number) return spec;
  return {
    ...withValue(spec, FILENAME, valueAt(spec, FILENAME) ?? guessFilename(spec, capabilities)),
    key: spec.key ?? `${readTemplate(spec)}-{${number}}`,
  };
}

/** Gives a mail its recipient. */
export function guessStep(spec: Spec, index: number, all: Column[], capabilities: Capabilities): Spec {
  const columns = all.filter(isUsable);
  const to = stepFields(spec, index, capabilities).find(
    ({ required, schema }) => required && holdsAddresses(schema),
  );
  const column = named(columns, HEADINGS['customer.email']?.split(' ') ?? []) ?? columns.find(holdsEmails);
  return to && column && valueAt(spec, to.path) === undefined
    ? withValue(spec, to.path, toPlaceholder(column.name, to))
    : spec;
}
