// Peppol's check digits and national rules, for which the network rejects a file. Germany's are XRechnung's.
import { identifierProblem, readIdentifier } from '../identifiers';
import { type Invoice, isWithin } from '../model';
import { findMeans } from '../payment';
import { isSepaTransfer } from '../payment-code';
import { checkAllowedRates, checkTown, type Demand, listCategories, ROLES } from './demand';

type Role = (typeof ROLES)[number] | 'taxRepresentative';
/** `needed` is how a message about a missing field begins. */
type NationalRules = (invoice: Invoice, due: string, demand: Demand, needed: string) => void;

export function checkIdentifiers(invoice: Invoice, demand: Demand): void {
  for (const role of ROLES)
    for (const field of ['endpoint', 'registration'] as const) {
      const problem = identifierProblem(invoice[role][field]);
      demand(!problem, [role, field, 'id'], problem ?? '');
    }
}

function checkAddress(invoice: Invoice, role: Role, demand: Demand, needed: string): void {
  demand(invoice[role]?.address.length, [role, 'address'], needed);
  checkTown(invoice[role], role, demand, needed);
}

function checkCreditNote({ type }: Invoice, due: string, demand: Demand, nationality: string): void {
  const message = `must not be more than the total of a ${nationality} credit note`;
  demand(type !== 'credit-note' || Number(due) >= 0, ['prepaid'], message);
}

/** NL-R-001 to NL-R-008. */
const checkDutch: NationalRules = (invoice, due, demand, needed) => {
  const isDomestic = isWithin(invoice, 'NL');
  for (const role of isDomestic ? ROLES : (['seller'] as const)) {
    checkAddress(invoice, role, demand, needed);
    const { registration } = invoice[role];
    demand(
      !registration || ['0106', '0190'].includes(registration.scheme ?? ''),
      [role, 'registration', 'scheme'],
      `${needed}, and must be 0106 for a KVK number or 0190 for an OIN`,
    );
  }
  if (invoice.taxRepresentative?.country === 'NL') checkAddress(invoice, 'taxRepresentative', demand, needed);
  const isCredit = invoice.type === 'credit-note';
  demand(!isCredit || invoice.precedingInvoice, ['precedingInvoice', 'number'], `${needed} in a credit note`);
  if (!isDomestic) return;
  checkCreditNote(invoice, due, demand, 'Dutch');
  if (isCredit || Number(due) <= 0) return;
  const means = findMeans(invoice, due) ?? 'transfer';
  demand(
    means !== 'cash',
    ['paymentMeans'],
    'cannot be cash for Peppol within the Netherlands; choose another',
  );
  demand(
    means !== 'transfer' || invoice.bank,
    ['bank', 'iban'],
    `${needed}, unless paymentMeans names another means`,
  );
};

/** DK-R-002 to DK-R-016. */
const checkDanish: NationalRules = (invoice, due, demand, needed) => {
  const { seller, bank, mandate, currency } = invoice;
  demand(
    seller.registration?.scheme === '0184',
    ['seller', 'registration'],
    `${needed}; give the CVR number as its id, with the scheme 0184`,
  );
  if (!isWithin(invoice, 'DK')) return;
  const means = findMeans(invoice, due);
  if (means === 'transfer' && bank && !isSepaTransfer(invoice)) demand(bank.bic, ['bank', 'bic'], needed);
  if (means === 'direct-debit' && currency !== 'EUR') demand(mandate?.iban, ['mandate', 'iban'], needed);
  checkCreditNote(invoice, due, demand, 'Danish');
};

/** SE-R-001 to SE-R-013. */
const checkSwedish: NationalRules = (invoice, _, demand, needed) => {
  const { registration, taxNumber, taxId } = invoice.seller;
  if (registration) {
    demand(
      registration.scheme === '0007',
      ['seller', 'registration', 'scheme'],
      `${needed}, and must be 0007`,
    );
    demand(
      !taxNumber || taxNumber.toLowerCase() === 'godkänd för f-skatt',
      ['seller', 'taxNumber'],
      'can only be "Godkänd för F-skatt" for Peppol from Sweden',
    );
  }
  if (!taxId?.startsWith('SE')) return;
  demand(/^SE\d{12}$/.test(taxId), ['seller', 'taxId'], 'must be SE and 12 digits for Peppol from Sweden');
  checkAllowedRates(invoice, ['0', '6', '12', '25'], demand, 'must be 6, 12 or 25 for Peppol from Sweden');
};

/** IS-R-002 to IS-R-005. */
const checkIcelandic: NationalRules = (invoice, _, demand, needed) => {
  for (const role of isWithin(invoice, 'IS') ? ROLES : (['seller'] as const)) {
    checkAddress(invoice, role, demand, needed);
    demand(
      invoice[role].registration?.scheme === '0196',
      [role, 'registration'],
      `${needed}; give the kennitala as its id, with the scheme 0196`,
    );
  }
};

/** IT-R-001 to IT-R-004. */
const checkItalian: NationalRules = (invoice, _, demand, needed) => {
  const { taxNumber } = invoice.seller;
  checkAddress(invoice, 'seller', demand, needed);
  demand(
    !taxNumber || /^[A-Z\d]{11,16}$/.test(taxNumber),
    ['seller', 'taxNumber'],
    'must be 11 to 16 capitals and digits for Peppol from Italy',
  );
};

/** NO-R-001. */
const checkNorwegian: NationalRules = ({ seller: { taxId } }, _, demand) =>
  demand(
    !taxId?.startsWith('NO') || (taxId.endsWith('MVA') && taxId === `NO${readIdentifier('0192', taxId)}MVA`),
    ['seller', 'taxId'],
    'must be NO, an organisation number with the right check digit, and MVA for Peppol from Norway',
  );

/** GR-R-004: the number that the tax authority gives each invoice. */
const refuseGreek: NationalRules = (_invoice, _due, demand) =>
  demand(
    false,
    ['format'],
    'cannot be Peppol for a seller in Greece, whose rules need a MARK number from myDATA; choose another format',
  );

const BY_ADDRESS: Record<string, [string, NationalRules]> = {
  DK: ['Denmark', checkDanish],
  IS: ['Iceland', checkIcelandic],
  NL: ['the Netherlands', checkDutch],
  SE: ['Sweden', checkSwedish],
};
/** These go by the seller's VAT number, and by its address only where it has none. */
const BY_VAT_NUMBER: Record<string, [string, NationalRules]> = {
  EL: ['Greece', refuseGreek],
  GR: ['Greece', refuseGreek],
  IT: ['Italy', checkItalian],
  NO: ['Norway', checkNorwegian],
};

export function checkPeppol(invoice: Invoice, due: string, demand: Demand): void {
  const { seller, taxRepresentative } = invoice;
  checkIdentifiers(invoice, demand);
  // PEPPOL-EN16931-P0112
  demand(
    invoice.type !== 'corrected-invoice' || isWithin(invoice, 'DE'),
    ['type'],
    'can be a corrected invoice in Peppol only within Germany; send a credit note, and then a new invoice',
  );
  const country = seller.country ?? '';
  // GR-R-009 takes no notice of a representative.
  const represented = country === 'GR' ? undefined : taxRepresentative?.taxId;
  const taxId = listCategories(invoice).has('O') ? undefined : (seller.taxId ?? represented);
  const national = [BY_ADDRESS[country], BY_VAT_NUMBER[taxId?.slice(0, 2) ?? country]];
  for (const [name, check] of national.filter((rules) => rules !== undefined))
    check(invoice, due, demand, `is needed for Peppol from ${name}`);
}
