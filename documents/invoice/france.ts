// What France's platforms want in a Factur-X invoice between two French firms, by the rules of AFNOR XP Z12-012.
import { readIdentifier } from './identifiers';
import { type Format, type Invoice, isWithin, type Labels, type Party } from './model';
import type { PaymentWords } from './payment';

const SIREN = '0002';
const SIRET = '0009';
/** The addresses of France's directory of firms. */
const DIRECTORY = '0225';
const SUPPLIES = {
  goods: { letter: 'B', words: 'livraison de biens' },
  services: { letter: 'S', words: 'prestation de services' },
  both: { letter: 'M', words: 'livraison de biens et prestation de services' },
};

export const isFrench = (invoice: Invoice, format: Format | undefined): boolean =>
  format === 'factur-x' && isWithin(invoice, 'FR');

/** A SIRET begins with the SIREN, and a French VAT number ends with it. */
export function findSiren({ registration, taxId }: Party): string | undefined {
  const { scheme, id } = registration ?? {};
  if (scheme === SIREN || scheme === SIRET) return readIdentifier(scheme, id)?.slice(0, 9);
  return /^FR\w\w(\d{9})$/.exec(taxId ?? '')?.[1];
}

/** BR-FR-10 to BR-FR-13. */
export function withFrenchIdentifiers<One extends Party>(
  party: One,
): One & { establishment?: Party['registration'] } {
  const id = findSiren(party);
  if (!id) return party;
  return {
    ...party,
    registration: { scheme: SIREN, id },
    establishment: party.registration?.scheme === SIRET ? party.registration : undefined,
    endpoint: party.endpoint ?? { scheme: DIRECTORY, id },
  };
}

/** BR-FR-08: what is billed, and whether it was paid before the invoice was issued. */
export const findBillingMode = ({ supply, paymentMeans }: Invoice): string | undefined =>
  supply && `${SUPPLIES[supply].letter}${paymentMeans === 'paid' ? 2 : 1}`;

/** BR-FR-05. Unless `labels` has others, they state what the Code de commerce, L441-10, gives where nothing was agreed. */
export const listFrenchNotes = (
  { cashDiscounts }: PaymentWords,
  labels: Labels,
): { code: string; text: string }[] => [
  {
    code: 'PMD',
    text:
      labels.latePenalty ??
      'Pénalités de retard : sauf taux convenu, taux de refinancement de la BCE majoré de 10 points.',
  },
  {
    code: 'PMT',
    text:
      labels.recoveryFee ??
      'Indemnité forfaitaire pour frais de recouvrement en cas de retard de paiement : 40 €.',
  },
  {
    code: 'AAB',
    text:
      cashDiscounts.join(' ') ||
      (labels.noCashDiscount ?? 'Pas d’escompte pour paiement anticipé, sauf mention contraire.'),
  },
];

/** For the page, on which a cash discount already stands among the terms. */
export function listFrenchNotices(invoice: Invoice, payment: PaymentWords, labels: Labels): string[] {
  const [seller, customer] = [invoice.seller, invoice.customer].map(findSiren);
  return [
    seller && customer && `SIREN du vendeur : ${seller}. SIREN du client : ${customer}.`,
    invoice.supply && `Nature de l’opération : ${SUPPLIES[invoice.supply].words}.`,
    ...listFrenchNotes(payment, labels).map(({ code, text }) =>
      code === 'AAB' && payment.cashDiscounts.length ? '' : text,
    ),
  ].flatMap((notice) => notice || []);
}
